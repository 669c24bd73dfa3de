package reconcile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// convertRenamedValues gives a `using` expression to each enum column that has a renamed value due. One is due while the stored enum
// has the old value and the wanted one does not, so the declaration can stay once it is applied.
func convertRenamedValues(from, to *schema.Schema) error {
	stored := from.TablesByName()
	shared := renamesOfNamedEnums(to)
	var problems []error
	for t := range to.Tables {
		table := &to.Tables[t]
		for c := range table.Columns {
			column := &table.Columns[c]
			renames := column.RenamedValues
			if renames == nil && column.Type.Kind == schema.Enum {
				renames = shared[column.Type.Native]
			}
			if renames == nil || stored[table.ID()] == nil || stored[table.ID()].Column(column.Name) == nil {
				continue
			}
			if err := convertValues(stored[table.ID()].Column(column.Name), column, renames, sqltext.For(to.Engine)); err != nil {
				problems = append(problems, fmt.Errorf("%s.%s: %w", table.ID(), column.Name, err))
			}
		}
	}
	return errors.Join(problems...)
}

// renamesOfNamedEnums lets what one column declares serve all that share its type.
func renamesOfNamedEnums(s *schema.Schema) map[string]map[string]string {
	shared := map[string]map[string]string{}
	for t := range s.Tables {
		for _, column := range s.Tables[t].Columns {
			if column.RenamedValues != nil && column.Type.Native != "" {
				shared[column.Type.Native] = column.RenamedValues
			}
		}
	}
	return shared
}

func convertValues(before, column *schema.Column, renames map[string]string, lexicon *sqltext.Lexicon) error {
	var cases []string
	for _, old := range slices.Sorted(maps.Keys(renames)) {
		switch {
		case !slices.Contains(column.Type.Values, renames[old]):
			return fmt.Errorf("renamed_values names %q, which is not a value of the column's enum", renames[old])
		case slices.Contains(before.Type.Values, old) && !slices.Contains(column.Type.Values, old):
			cases = append(cases, "WHEN "+lexicon.QuoteText(old)+" THEN "+lexicon.QuoteText(renames[old]))
		}
	}
	if cases == nil {
		return nil
	}
	if column.Using != "" {
		return errors.New("it has both renamed_values and using; rename the values in the using expression")
	}
	value := lexicon.Quote(column.Name)
	if lexicon.Engine == schema.Postgres { // where an enum is not text
		value = "CAST(" + value + " AS text)"
	}
	column.Using = "CASE " + value + " " + strings.Join(cases, " ") + " ELSE " + value + " END"
	return nil
}
