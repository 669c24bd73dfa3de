// Package schemasheet turns a schema into the rows of a `__schema` sheet and
// back. The format is Derafu ETL's, with further keys and row types for the rest
// of the model; docs/schema-sheet.md describes it.
package schemasheet

import (
	"encoding/json"

	"github.com/schemactl/schemactl/schema"
)

// Name is the name of the sheet.
const Name = "__schema"

// version is the format that this package writes, and the newest that it reads.
const version = 1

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
}

// Layout is how the rows of one table are stored in a workbook.
type Layout struct {
	// Sheets names the sheets that hold the rows, in order, unless that is one
	// sheet with the table's name.
	Sheets []string
	// Escapes is set if the cells were written with grid.Escape.
	Escapes bool
	// Counter is the highest auto-increment value that has been handed out.
	Counter int64
}

// Entry is one row of the sheet.
type Entry struct {
	Type, Name string
	Properties []Property
}

// Property is one key of an entry, with its value as JSON.
type Property struct {
	Key   string
	Value json.RawMessage
}

// JSON returns the properties as one object.
func (e Entry) JSON() string { return string(objectOf(e.Properties)) }
