package dialect

import (
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// ChangeLog takes every change to the rows of a target, one table after another.
type ChangeLog interface {
	// Table starts the changes of a table.
	Table(table ChangedTable) error
	// Row takes a whole row as it was and as it is. The first is nil for an insert,
	// and the second for a delete. The slices are valid only during the call.
	Row(old, next []row.Value) error
}

// ChangedTable describes the rows that a [ChangeLog] is given.
type ChangedTable struct {
	Name    schema.Name
	Columns []*schema.Column
	// Key has the positions of the columns that identify a row, or none if only all do.
	Key []int
}

// NewChangedTable describes a table's rows, without the columns that it computes.
func NewChangedTable(table *schema.Table) ChangedTable {
	changed := ChangedTable{Name: table.ID()}
	positions := map[string]int{}
	for i := range table.Columns {
		if column := &table.Columns[i]; column.Generated == "" {
			positions[column.Name] = len(changed.Columns)
			changed.Columns = append(changed.Columns, column)
		}
	}
	for _, key := range table.UniqueKeys() {
		var found []int
		for _, name := range key {
			if at, stored := positions[name]; stored && !changed.Columns[at].Nullable {
				found = append(found, at)
			}
		}
		if len(found) == len(key) {
			changed.Key = found
			break
		}
	}
	return changed
}
