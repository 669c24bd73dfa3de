package normalize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// registry holds the names that are in use. Tables, indexes, sequences and types
// share one for their schema.
type registry map[schema.Name]bool

// claim takes the first free name of those that candidate gives for "", "1", "2"...
func (r registry) claim(namespace string, candidate func(count string) string) string {
	for count := 0; ; count++ {
		name := schema.Name{Namespace: namespace, Name: candidate(spell.When(count > 0, fmt.Sprint(count)))}
		if !r[name] {
			r[name] = true
			return name.Name
		}
	}
}

// name gives everything a name that fits and is distinct, the same way each time.
func (n *normalizer) name() {
	taken := registry{}
	for name := range n.wanted {
		taken[name] = true
	}
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; syntax.IsView(object) || syntax.IsType(object) || object.Kind == schema.Sequence ||
			object.Kind == schema.Partition || object.Kind == schema.OtherIndex {
			taken[object.ID().Name] = true
		}
	}
	// holders says which stored table has each index.
	holders := map[schema.Name]*schema.Table{}
	for _, table := range n.stored {
		holders[schema.Name{Namespace: table.Namespace, Name: table.PrimaryKeyName}] = table
		for _, index := range table.Indexes {
			holders[schema.Name{Namespace: table.Namespace, Name: index.Name}] = table
		}
	}
	tables := make([]*schema.Table, len(n.desired.Tables))
	for i := range tables {
		tables[i] = &n.desired.Tables[i]
	}
	slices.SortFunc(tables, func(a, b *schema.Table) int { return a.ID().Compare(b.ID()) })
	slots := spell.Each(tables, syntax.SlotsOf)
	settled := map[*string]bool{}
	// A name stays with the table that has it, then goes to the first that asks.
	for _, holdersOnly := range []bool{true, false} {
		for i, table := range tables {
			for _, s := range slots[i] {
				name := schema.Name{Namespace: table.Namespace, Name: names.Fit(*s.Name, syntax.MaxNameBytes)}
				holder := holders[name]
				if s.Shared && !settled[s.Name] && name.Name != "" && !taken[name] && (!holdersOnly || holder != nil && holder == n.storedFor(table)) {
					taken[name] = true
					settled[s.Name] = true
					*s.Name = name.Name
				}
			}
		}
	}
	for i, table := range tables {
		n.nameRest(table, slots[i], settled, taken, holders)
		n.nameSequences(table, taken)
	}
	n.nameEnums(taken)
}

func (n *normalizer) nameRest(table *schema.Table, slots []syntax.Slot, settled map[*string]bool, taken registry, holders map[schema.Name]*schema.Table) {
	stored := n.storedFor(table)
	local := registry{}
	for _, s := range slots {
		if name := (schema.Name{Name: names.Fit(*s.Name, syntax.MaxNameBytes)}); settled[s.Name] && s.Suffix != "idx" || !s.Shared && name.Name != "" && !local[name] {
			local[name] = true
			settled[s.Name] = true
			*s.Name = name.Name
		}
	}
	for _, s := range slots {
		if settled[s.Name] {
			continue
		}
		stated := *s.Name
		scope := taken
		namespace := table.Namespace
		if !s.Shared {
			scope = local
			namespace = ""
		}
		// A made-up name avoids what is stored, which would otherwise be replaced.
		for avoid := true; avoid; {
			*s.Name = scope.claim(namespace, func(count string) string {
				if stated != "" && s.Suffix != "pkey" {
					return names.Fit(table.Name+"_"+stated+count, syntax.MaxNameBytes)
				}
				return syntax.ServerName(table.Name, s.Stem, s.Suffix+count)
			})
			holder := holders[schema.Name{Namespace: namespace, Name: *s.Name}]
			if s.Shared {
				avoid = holder != nil && (holder != stored || stated == "" && s.Suffix != "pkey")
			} else {
				avoid = stored != nil && stated == "" && slices.ContainsFunc(syntax.SlotsOf(stored), func(other syntax.Slot) bool { return *other.Name == *s.Name })
			}
		}
	}
}

func (n *normalizer) nameSequences(table *schema.Table, taken registry) {
	for i := range table.Columns {
		column := &table.Columns[i]
		if !column.AutoIncrement {
			continue
		}
		c := column.Options.Postgres.Get()
		name := taken.claim(table.Namespace, func(count string) string {
			return cmp.Or(spell.When(count == "", c.Sequence.Name), syntax.ServerName(table.Name, column.Name, "seq"+count))
		})
		c.Sequence.Name = spell.When(name != syntax.ServerName(table.Name, column.Name, "seq"), name)
		column.Options.Postgres = schema.Pack(c)
	}
}

// nameEnums gives each enum column a type, and makes all that share one agree.
func (n *normalizer) nameEnums(taken registry) {
	stored := map[schema.Name][]string{}
	for _, object := range append(syntax.ImpliedObjects(n.current), n.current.Objects...) {
		if syntax.IsEnum(&object) {
			stored[object.ID().Name] = syntax.EnumValues(lexicon.Tokens(object.Definition))
		}
	}
	// Of two versions, the one that is not stored is the edit.
	values := map[schema.Name][]string{}
	state := func(name schema.Name, stated []string) {
		switch earlier, seen := values[name]; {
		case !seen || slices.Equal(earlier, stored[name]):
			values[name] = stated
			taken[name] = true
		case !slices.Equal(stated, earlier) && !slices.Equal(stated, stored[name]):
			n.refuse(name, "", "the enum is given both the values (%s) and (%s)", spell.List(earlier), spell.List(stated))
		}
	}
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; syntax.IsEnum(object) {
			state(object.ID().Name, syntax.EnumValues(lexicon.Tokens(object.Definition)))
		}
	}
	syntax.EachColumn(n.desired, func(_ *schema.Table, column *schema.Column) {
		if t := column.Type; t.Kind == schema.Enum && t.Native != "" {
			state(syntax.NamedType(t), t.Values)
		}
	})
	syntax.EachColumn(n.desired, func(table *schema.Table, column *schema.Column) {
		t := &column.Type
		if t.Kind == schema.Enum && t.Native == "" {
			if before := n.storedColumn(table, column); before != nil && before.Type.Kind == schema.Enum {
				if shared, seen := values[syntax.NamedType(before.Type)]; !seen || slices.Equal(shared, t.Values) {
					t.Native = before.Type.Native
				}
			}
			for t.Native == "" {
				name := schema.Name{Namespace: table.Namespace, Name: taken.claim(table.Namespace, func(count string) string {
					return names.Fit(table.Name+"_"+column.Name+spell.When(count != "", "_enum"+count), syntax.MaxNameBytes)
				})}
				t.Native = spell.When(stored[name] == nil && n.stored[name] == nil, lexicon.QuoteName(name))
			}
			state(syntax.NamedType(*t), t.Values)
		}
		if stated := values[syntax.NamedType(*t)]; len(stated) > 0 && (t.Kind == schema.Enum || t.Kind == schema.Other && !strings.HasSuffix(t.Native, "]")) {
			t.Kind = schema.Enum
			t.Values = stated
		}
	})
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; syntax.IsEnum(object) && !slices.Equal(values[object.ID().Name], syntax.EnumValues(lexicon.Tokens(object.Definition))) {
			object.Definition = syntax.EnumSQL(object.ID().Name, values[object.ID().Name])
		}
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
