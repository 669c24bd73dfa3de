package schemasheet

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Encode returns the rows that [Decode] reads back as the same document.
func Encode(d *Document) []Entry {
	var entries []Entry
	one := newScratch(&d.Schema.Engine)
	add := func(rowType, name string, fields []field) {
		entries = append(entries, Entry{Type: rowType, Name: name, Properties: getAll(fields)})
	}
	add(metadataRow, "schema", metadataFields(d, &metadata{version: version, complete: true}))
	for i := range d.Schema.Tables {
		table := &d.Schema.Tables[i]
		id := table.ID()
		one.table, one.layout = *table, d.Layouts[id]
		one.keyText = native.PrimaryKeyText(d.Schema.Engine, table)
		add(tableRow, joinPath(id), one.tableFields)
		for _, one.column = range table.Columns {
			add(columnRow, joinPath(id, one.column.Name), one.columnFields)
		}
		for _, one.index = range table.Indexes {
			add(indexRow, joinPath(id, one.index.Name), one.indexFields)
		}
		for _, one.key = range table.ForeignKeys {
			add(foreignKeyRow, joinPath(id, one.key.Name), one.keyFields)
		}
		for i := range table.Checks {
			add(checkRow, joinPath(id, table.Checks[i].Name), checkFields(&table.Checks[i], &d.Schema.Engine))
		}
	}
	for i := range d.Schema.Objects {
		object := &d.Schema.Objects[i]
		var counter int64
		if object.Kind == schema.Sequence {
			counter = d.Sequences[object.ID().Name]
		}
		add(objectRow(object.Kind), joinPath(object.ID().Name), objectFields(object, &counter))
	}
	for _, unmanaged := range d.Schema.Unmanaged {
		name := ""
		if unmanaged.Table != (schema.Name{}) {
			name = joinPath(unmanaged.Table)
		}
		add(unmanagedRow, name, unmanagedFields(&unmanaged))
	}
	return entries
}

// Cells lays entries out as a header and rows. Each key in spread gets a column
// of its own, after the other three; a value that would not read back from a
// cell stays in the JSON.
func Cells(entries []Entry, spread ...string) [][]row.Value {
	header := []row.Value{row.NewText(typeHeader), row.NewText(nameHeader), row.NewText(propertiesHeader)}
	fixed := len(header)
	for _, key := range spread {
		if key == typeHeader {
			key = dataTypeHeader
		}
		header = append(header, row.NewText(key))
	}
	rows := [][]row.Value{header}
	for _, entry := range entries {
		cells := make([]row.Value, len(header))
		var rest []Property
		for _, property := range entry.Properties {
			at := slices.Index(spread, property.Key)
			// In a cell, a comma is part of a sheet's name.
			if cell, ok := cellOf(property.Value); ok && at >= 0 && (property.Key != "sheet" || property.Value[0] == '"') {
				cells[fixed+at] = cell
			} else {
				rest = append(rest, property)
			}
		}
		cells[0] = row.NewText(entry.Type)
		if entry.Name != "" {
			cells[1] = row.NewText(entry.Name)
		}
		if rest != nil {
			cells[2] = row.NewText(string(objectOf(rest)))
		}
		rows = append(rows, cells)
	}
	return rows
}

func cellOf(value json.RawMessage) (row.Value, bool) {
	switch value[0] {
	case 't', 'f':
		return row.NewBool(value[0] == 't'), true
	case '"':
		s, _ := scalar(value)
		return row.NewText(s), grid.Escape(s, grid.ForCSV) == s
	case '[':
		var items []string
		if json.Unmarshal(value, &items) != nil || len(items) == 0 {
			return row.Value{}, false
		}
		joined := strings.Join(items, ", ")
		back, err := splitList(quote(joined))
		same := slices.EqualFunc(back, items, func(a json.RawMessage, b string) bool { return string(a) == string(quote(b)) })
		return row.NewText(joined), err == nil && same && grid.Escape(joined, grid.ForCSV) == joined
	default:
		n, ok := grid.Integer(string(value))
		return row.NewInt(n), ok && n >= 0 && n < 1e15
	}
}
