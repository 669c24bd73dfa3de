// Package schemasheet turns a schema into the rows of a `__schema` sheet and
// back. The format is Derafu ETL's, with further keys and row types for the rest
// of the model; docs/reference/schema-sheet.md describes it.
package schemasheet

import (
	"encoding/json"
	"maps"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// Name is the name of the sheet.
const Name = "__schema"

// The types of row, apart from those of objects.
const (
	metadataRow   = "metadata"
	tableRow      = "table"
	columnRow     = "column"
	indexRow      = "index"
	foreignKeyRow = "foreign_key"
	checkRow      = "check"
	unmanagedRow  = "unmanaged"
)

// The sheet's own columns. The property `type` has another name as a column.
const (
	typeHeader       = "type"
	nameHeader       = "name"
	propertiesHeader = "properties"
	dataTypeHeader   = "data_type"
)

// Document is all that a `__schema` sheet says.
type Document struct {
	Schema *schema.Schema
	// Layouts says how tables are stored. It may lack any of them.
	Layouts map[schema.Name]Layout
	// Sequences holds the last value that each sequence has handed out.
	Sequences map[schema.Name]int64
	// Export is what an export records about itself. It is only carried here.
	Export json.RawMessage
	// Read holds the options for reading every sheet.
	Read []reading.Option
	// Complete is set if the sheet is partial, so that Schema is not valid by itself. It returns the whole schema, given
	// the tables that the rows imply.
	Complete func(inferred []schema.Table) (*schema.Schema, error)
}

// IsPartial reports whether the sheet leaves what it does not state to be inferred.
func (d *Document) IsPartial() bool { return d.Complete != nil }

// Layout is how the rows of one table are stored in a workbook.
type Layout struct {
	// Sheets names the sheets that hold the rows, in order, unless that is one
	// sheet with the table's name.
	Sheets []string
	// Escapes is set if the cells were written with grid.Escape.
	Escapes bool
	// Counter is the highest auto-increment value that has been handed out.
	Counter int64
	// Group is where documentation puts the table.
	Group string
	// Read holds the options for reading the table's sheets.
	Read []reading.Option
	// Columns has the columns about which there is something to say.
	Columns map[string]ColumnLayout
}

// ColumnLayout is how one column is stored in a workbook.
type ColumnLayout struct {
	// Aliases lists the other headers that the column may have.
	Aliases []string
	Read    []reading.Option
}

// SetColumn changes what is said about a column, in this copy of the layout alone.
func (l *Layout) SetColumn(name string, column ColumnLayout) {
	if len(column.Aliases)+len(column.Read) == 0 {
		return
	}
	columns := map[string]ColumnLayout{}
	maps.Copy(columns, l.Columns)
	columns[name] = column
	l.Columns = columns
}

// Entry is one row of the sheet.
type Entry struct {
	Type, Name string
	Properties []Property
	// Table and Part say what the row defines: a table, or a column, an index or a key of it by its name or label.
	Table schema.Name
	Part  string
}

// Property is one key of an entry, with its value as JSON.
type Property struct {
	Key   string
	Value json.RawMessage
}

// JSON returns the properties as one object.
func (e Entry) JSON() string { return string(objectOf(e.Properties)) }
