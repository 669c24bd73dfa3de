package normalize

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// namer gives the parts of tables their names.
type namer struct {
	*normalizer
	// taken has the names of tables, indexes, sequences and types, which share one set in each schema.
	taken naming.Set
	// holders says which stored table has each index.
	holders map[schema.Name]*schema.Table
	// final marks the slots whose names will not change again.
	final map[*string]bool
}

// name gives everything a name that fits and is distinct, the same way each time.
func (n *normalizer) name() {
	m := &namer{normalizer: n, holders: map[schema.Name]*schema.Table{}, final: map[*string]bool{}}
	for name := range n.wanted {
		m.taken.In(name.Namespace).Add(name.Name)
	}
	relations := []schema.ObjectKind{schema.Sequence, schema.Partition, schema.OtherIndex}
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; syntax.IsView(object) || syntax.IsType(object) || slices.Contains(relations, object.Kind) {
			m.taken.In(object.Namespace).Add(object.Name)
		}
	}
	for _, table := range n.stored {
		m.holders[schema.Name{Namespace: table.Namespace, Name: table.PrimaryKeyName}] = table
		for _, index := range table.Indexes {
			m.holders[schema.Name{Namespace: table.Namespace, Name: index.Name}] = table
		}
	}
	tables := make([]*schema.Table, len(n.desired.Tables))
	for i := range tables {
		tables[i] = &n.desired.Tables[i]
	}
	slices.SortFunc(tables, func(a, b *schema.Table) int { return a.ID().Compare(b.ID()) })
	slots := spell.Each(tables, syntax.SlotsOf)
	// A name stays with the table that has it, then goes to the first that asks.
	for _, holdersOnly := range []bool{true, false} {
		for i, table := range tables {
			m.grantSharedNames(table, slots[i], holdersOnly)
		}
	}
	for i, table := range tables {
		m.nameRest(table, slots[i])
		m.nameSequences(table)
	}
	m.nameEnums()
}

func (m *namer) grantSharedNames(table *schema.Table, slots []syntax.Slot, holdersOnly bool) {
	for _, s := range slots {
		if !s.Shared || m.final[s.Name] || *s.Name == "" {
			continue
		}
		name := names.Fit(*s.Name, syntax.MaxNameBytes)
		holder := m.holders[schema.Name{Namespace: table.Namespace, Name: name}]
		if (!holdersOnly || holder != nil && holder == m.storedFor(table)) && m.taken.In(table.Namespace).Add(name) {
			*s.Name = name
			m.final[s.Name] = true
		}
	}
}

// nameRest grants the names that need only be distinct within the table, and makes up those that are left.
func (m *namer) nameRest(table *schema.Table, slots []syntax.Slot) {
	var constraints naming.Set
	for _, s := range slots {
		name := names.Fit(*s.Name, syntax.MaxNameBytes)
		if m.final[s.Name] && s.Suffix != "idx" {
			constraints.Add(name)
		} else if !s.Shared && name != "" && constraints.Add(name) {
			*s.Name = name
			m.final[s.Name] = true
		}
	}
	for _, s := range slots {
		if m.final[s.Name] {
			continue
		}
		scope := &constraints
		if s.Shared {
			scope = m.taken.In(table.Namespace)
		}
		candidate := func(attempt int) string {
			if *s.Name != "" && s.Suffix != "pkey" {
				return names.Fit(table.Name+"_"+*s.Name+syntax.Counted(attempt), syntax.MaxNameBytes)
			}
			return syntax.ServerName(table.Name, s.Stem, s.Suffix+syntax.Counted(attempt))
		}
		name := scope.ClaimFunc(candidate)
		for m.wouldReplace(table, s, name) {
			name = scope.ClaimFunc(candidate)
		}
		*s.Name = name
	}
}

// wouldReplace reports whether a name that is made up for a slot is that of something else which is stored.
func (m *namer) wouldReplace(table *schema.Table, s syntax.Slot, name string) bool {
	old := m.storedFor(table)
	if s.Shared {
		holder := m.holders[schema.Name{Namespace: table.Namespace, Name: name}]
		return holder != nil && (holder != old || *s.Name == "" && s.Suffix != "pkey")
	}
	hasName := func(other syntax.Slot) bool { return *other.Name == name }
	return old != nil && *s.Name == "" && slices.ContainsFunc(syntax.SlotsOf(old), hasName)
}

func (m *namer) nameSequences(table *schema.Table) {
	for i := range table.Columns {
		column := &table.Columns[i]
		if !column.AutoIncrement {
			continue
		}
		c := column.Options.Postgres.Get()
		name := m.taken.In(table.Namespace).ClaimFunc(func(attempt int) string {
			return cmp.Or(spell.When(attempt == 0, c.Sequence.Name),
				syntax.ServerName(table.Name, column.Name, "seq"+syntax.Counted(attempt)))
		})
		c.Sequence.Name = spell.When(name != syntax.ServerName(table.Name, column.Name, "seq"), name)
		column.Options.Postgres = schema.Pack(c)
	}
}

func (n *normalizer) storedFor(table *schema.Table) *schema.Table {
	if stored := n.stored[table.ID()]; stored != nil {
		return stored
	}
	return n.stored[schema.Name{Namespace: table.Namespace, Name: table.RenamedFrom}]
}

func (n *normalizer) storedColumn(table *schema.Table, column *schema.Column) *schema.Column {
	if stored := n.storedFor(table); stored != nil {
		return cmp.Or(stored.Column(column.Name), stored.Column(column.RenamedFrom))
	}
	return nil
}
