package syntax

import (
	"github.com/schemactl/schemactl/schema"
)

// RowIDName is a name for the rowid that no column hides, or "".
func RowIDName(table *schema.Table) string {
	for _, name := range RowIDNames {
		if !table.Options.WithoutRowID && FindColumn(table, name) == nil {
			return name
		}
	}
	return ""
}

// RowIDAlias returns the column that is another name for the rowid, or nil.
func RowIDAlias(table *schema.Table) *schema.Column {
	if len(table.PrimaryKey) != 1 || table.Options.WithoutRowID || table.PrimaryKeyDetail.Options.SQLite.NotRowID {
		return nil
	}
	if column := table.Column(table.PrimaryKey[0]); column != nil && Declaration(column.Type) == "INTEGER" {
		return column
	}
	return nil
}

// RowIDNames are the names of the rowid, unless a column has them.
var RowIDNames = []string{"rowid", "_rowid_", "oid"}

// HiddenRowID names the rowid of a table in which no column stands for it, and is otherwise empty.
func HiddenRowID(table *schema.Table) string {
	if RowIDAlias(table) != nil {
		return ""
	}
	return RowIDName(table)
}
