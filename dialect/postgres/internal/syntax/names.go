package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// ServerName joins the parts as the server does when it names something itself:
// it shortens the longer one until the name fits.
func ServerName(first, second, suffix string) string {
	room := MaxNameBytes - len(suffix) - len(spell.When(second != "", "_")) - 1
	a, b := len(first), len(second)
	for a+b > room {
		if a > b {
			a--
		} else {
			b--
		}
	}
	return strings.ToValidUTF8(first[:a], "") + spell.Around("_", strings.ToValidUTF8(second[:b], ""), "") + "_" + suffix
}

func NameIn(home, namespace, name string) schema.Name {
	return schema.Name{Namespace: spell.When(namespace != home, namespace), Name: name}
}

// InvalidIndex is what an interrupted concurrent build leaves. It counts as
// missing, so a plan that wants the index builds it again.
func InvalidIndex(name string) string { return "invalid index " + lexicon.Quote(name) }

// Slot is something of a table that needs a name.
type Slot struct {
	Name *string
	// Stem and suffix make the name if it has none, or cannot have its own.
	Stem, Suffix string
	// Shared is set if the name must be unique in the schema, not only the table.
	Shared bool
}

func SlotsOf(table *schema.Table) (slots []Slot) {
	if len(table.PrimaryKey) > 0 {
		slots = append(slots, Slot{&table.PrimaryKeyName, "", "pkey", true})
	}
	for i := range table.Indexes {
		index := &table.Indexes[i]
		stem := naming.Stem(index)
		slots = append(slots, Slot{&index.Name, stem, cmp.Or(spell.When(index.Constraint, "key"), "idx"), true})
	}
	for i := range table.ForeignKeys {
		slots = append(slots, Slot{&table.ForeignKeys[i].Name, strings.Join(table.ForeignKeys[i].Columns, "_"), "fkey", false})
	}
	for i := range table.Checks {
		check := &table.Checks[i]
		var stem string
		if check.Name == "" {
			columns := slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return !lexicon.Mentions(check.Expression, name) })
			stem = spell.When(len(columns) == 1, strings.Join(columns, ""))
		}
		slots = append(slots, Slot{&check.Name, stem, "check", false})
	}
	return slots
}
