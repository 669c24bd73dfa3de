package syntax

import (
	"cmp"
	"slices"
	"strconv"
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

// Counted is what the server adds to a name to make it distinct: nothing, then 1, 2 and so on.
func Counted(attempt int) string { return spell.When(attempt > 0, strconv.Itoa(attempt)) }

// IndexNameSetting starts the name of the table setting that renames a partition's index.
const IndexNameSetting = "name of "

// RowsElsewhere is the unmanaged part of a table that has children which are not in the model.
const RowsElsewhere = "the child tables in which an extension or a foreign server keeps its rows"

// CollationName is how the model names a collation: by its bare name if the search
// path finds it, and otherwise as SQL with its schema, such as "app"."natural".
func CollationName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return lexicon.QuoteName(schema.Name{Namespace: namespace, Name: name})
}

// ParseCollation reads what CollationName gives.
func ParseCollation(collation string) schema.Name {
	if strings.HasPrefix(collation, `"`) {
		if name, rest := LeadingName(lexicon.Tokens(collation)); name.Namespace != "" && len(rest) == 0 {
			return name
		}
	}
	return schema.Name{Name: collation}
}
