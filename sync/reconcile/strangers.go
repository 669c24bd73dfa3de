package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// findStrangers returns an error for each stored table that has none of the columns that were inferred for it.
// What was taken for the sheet's header is then most likely its first row.
func findStrangers(to, from *schema.Schema) (err error) {
	stored := from.TablesByName()
	for i := range to.Tables {
		table := &to.Tables[i]
		before := stored[table.ID()]
		if before == nil || len(before.Columns) == 0 || len(table.Columns) == 0 {
			continue
		}
		belongs := func(c schema.Column) bool { return !c.Unstated.Has(schema.DataType) || before.Column(c.Name) != nil }
		if !slices.ContainsFunc(table.Columns, belongs) {
			err = errors.Join(err, fmt.Errorf("%s: the header (%s) names none of the table's columns (%s); if the sheet has no header, "+
				"pass --no-header --no-sync to fill the columns in order, or else add the new columns with sync first",
				table.ID(), firstNames(table), firstNames(before)))
		}
	}
	return err
}

func firstNames(table *schema.Table) string {
	const most = 5
	names := table.ColumnNames()
	if len(names) > most {
		names = append(names[:most:most], "...")
	}
	return strings.Join(names, ", ")
}
