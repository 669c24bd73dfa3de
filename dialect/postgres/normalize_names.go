package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/spell"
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

// slot is something of a table that needs a name.
type slot struct {
	name *string
	// stem and suffix make the name if it has none, or cannot have its own.
	stem, suffix string
	// shared is set if the name must be unique in the schema, not only the table.
	shared bool
}

func slotsOf(table *schema.Table) (slots []slot) {
	if len(table.PrimaryKey) > 0 {
		slots = append(slots, slot{&table.PrimaryKeyName, "", "pkey", true})
	}
	for i := range table.Indexes {
		index := &table.Indexes[i]
		stem := strings.Join(spell.Each(index.Parts, func(part schema.IndexPart) string { return cmp.Or(part.Column, "expr") }), "_")
		slots = append(slots, slot{&index.Name, stem, cmp.Or(spell.When(index.Constraint, "key"), "idx"), true})
	}
	for i := range table.ForeignKeys {
		slots = append(slots, slot{&table.ForeignKeys[i].Name, strings.Join(table.ForeignKeys[i].Columns, "_"), "fkey", false})
	}
	for i := range table.Checks {
		check := &table.Checks[i]
		var stem string
		if check.Name == "" {
			columns := slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return !mentions(check.Expression, name) })
			stem = spell.When(len(columns) == 1, strings.Join(columns, ""))
		}
		slots = append(slots, slot{&check.Name, stem, "check", false})
	}
	return slots
}

// name gives everything a name that fits and is distinct, the same way each time.
func (n *normalizer) name() {
	taken := registry{}
	for name := range n.wanted {
		taken[name] = true
	}
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; isView(object) || isType(object) || object.Kind == schema.Sequence ||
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
	slots, settled := spell.Each(tables, slotsOf), map[*string]bool{}
	// A name stays with the table that has it, then goes to the first that asks.
	for _, holdersOnly := range []bool{true, false} {
		for i, table := range tables {
			for _, s := range slots[i] {
				name := schema.Name{Namespace: table.Namespace, Name: names.Fit(*s.name, maxNameBytes)}
				holder := holders[name]
				if s.shared && !settled[s.name] && name.Name != "" && !taken[name] && (!holdersOnly || holder != nil && holder == n.storedFor(table)) {
					*s.name, taken[name], settled[s.name] = name.Name, true, true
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

func (n *normalizer) nameRest(table *schema.Table, slots []slot, settled map[*string]bool, taken registry, holders map[schema.Name]*schema.Table) {
	stored, local := n.storedFor(table), registry{}
	for _, s := range slots {
		if name := (schema.Name{Name: names.Fit(*s.name, maxNameBytes)}); settled[s.name] && s.suffix != "idx" || !s.shared && name.Name != "" && !local[name] {
			*s.name, local[name], settled[s.name] = name.Name, true, true
		}
	}
	for _, s := range slots {
		if settled[s.name] {
			continue
		}
		stated, scope, namespace := *s.name, taken, table.Namespace
		if !s.shared {
			scope, namespace = local, ""
		}
		// A made-up name avoids what is stored, which would otherwise be replaced.
		for avoid := true; avoid; {
			*s.name = scope.claim(namespace, func(count string) string {
				if stated != "" && s.suffix != "pkey" {
					return names.Fit(table.Name+"_"+stated+count, maxNameBytes)
				}
				return serverName(table.Name, s.stem, s.suffix+count)
			})
			holder := holders[schema.Name{Namespace: namespace, Name: *s.name}]
			if s.shared {
				avoid = holder != nil && (holder != stored || stated == "" && s.suffix != "pkey")
			} else {
				avoid = stored != nil && stated == "" && slices.ContainsFunc(slotsOf(stored), func(other slot) bool { return *other.name == *s.name })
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
			return cmp.Or(spell.When(count == "", c.Sequence.Name), serverName(table.Name, column.Name, "seq"+count))
		})
		c.Sequence.Name = spell.When(name != serverName(table.Name, column.Name, "seq"), name)
		column.Options.Postgres = schema.Pack(c)
	}
}

// nameEnums gives each enum column a type, and makes all that share one agree.
func (n *normalizer) nameEnums(taken registry) {
	stored := map[schema.Name][]string{}
	for _, object := range append(impliedObjects(n.current), n.current.Objects...) {
		if isEnum(&object) {
			stored[object.ID().Name] = enumValues(tokenize(object.Definition))
		}
	}
	// Of two versions, the one that is not stored is the edit.
	values := map[schema.Name][]string{}
	state := func(name schema.Name, stated []string) {
		switch earlier, seen := values[name]; {
		case !seen || slices.Equal(earlier, stored[name]):
			values[name], taken[name] = stated, true
		case !slices.Equal(stated, earlier) && !slices.Equal(stated, stored[name]):
			n.refuse(name, "", "the enum is given both the values (%s) and (%s)", spell.List(earlier), spell.List(stated))
		}
	}
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; isEnum(object) {
			state(object.ID().Name, enumValues(tokenize(object.Definition)))
		}
	}
	eachColumn(n.desired, func(_ *schema.Table, column *schema.Column) {
		if t := column.Type; t.Kind == schema.Enum && t.Native != "" {
			state(namedType(t), t.Values)
		}
	})
	eachColumn(n.desired, func(table *schema.Table, column *schema.Column) {
		t := &column.Type
		if t.Kind == schema.Enum && t.Native == "" {
			if before := n.storedColumn(table, column); before != nil && before.Type.Kind == schema.Enum {
				if shared, seen := values[namedType(before.Type)]; !seen || slices.Equal(shared, t.Values) {
					t.Native = before.Type.Native
				}
			}
			for t.Native == "" {
				name := schema.Name{Namespace: table.Namespace, Name: taken.claim(table.Namespace, func(count string) string {
					return names.Fit(table.Name+"_"+column.Name+spell.When(count != "", "_enum"+count), maxNameBytes)
				})}
				t.Native = spell.When(stored[name] == nil && n.stored[name] == nil, qualified(name))
			}
			state(namedType(*t), t.Values)
		}
		if stated := values[namedType(*t)]; len(stated) > 0 && (t.Kind == schema.Enum || t.Kind == schema.Other && !strings.HasSuffix(t.Native, "]")) {
			t.Kind, t.Values = schema.Enum, stated
		}
	})
	for i := range n.desired.Objects {
		if object := &n.desired.Objects[i]; isEnum(object) && !slices.Equal(values[object.ID().Name], enumValues(tokenize(object.Definition))) {
			object.Definition = enumSQL(object.ID().Name, values[object.ID().Name])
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
