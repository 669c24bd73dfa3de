package schemasheet

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Encode returns the rows that [Decode] reads back as the same document.
func Encode(d *Document) []Entry { return encode(d, true) }

// EncodeToEdit returns the rows as a person would write them, in which a key that is left out says nothing.
func EncodeToEdit(d *Document) []Entry { return encode(d, false) }

func encode(d *Document, complete bool) []Entry {
	var entries []Entry
	one := newScratch(&d.Schema.Engine)
	add := func(rowType, name string, fields []field) {
		entries = append(entries, Entry{Type: rowType, Name: name, Properties: getAll(fields)})
	}
	about := metadata{complete: complete}
	add(metadataRow, "schema", metadataFields(d, &about))
	for i := range d.Schema.Tables {
		table := &d.Schema.Tables[i]
		id := table.ID()
		addPart := func(rowType, name, label string, fields []field) {
			entries = append(entries, Entry{Type: rowType, Name: name, Properties: getAll(fields), Table: id, Part: label})
		}
		one.table = *table
		one.layout = d.Layouts[id]
		one.keyText = native.PrimaryKeyText(d.Schema.Engine, table)
		addPart(tableRow, joinPath(id), "", one.tableFields)
		for _, one.column = range table.Columns {
			one.stored = one.layout.Columns[one.column.Name]
			addPart(columnRow, joinPath(id, one.column.Name), one.column.Name, one.columnFields)
		}
		for _, one.index = range table.Indexes {
			addPart(indexRow, joinPath(id, one.index.Name), one.index.Label(), one.indexFields)
		}
		for _, one.key = range table.ForeignKeys {
			addPart(foreignKeyRow, joinPath(id, one.key.Name), one.key.Label(), one.keyFields)
		}
		for i := range table.Checks {
			check := &table.Checks[i]
			addPart(checkRow, joinPath(id, check.Name), cmp.Or(check.Name, check.Expression), checkFields(check, &d.Schema.Engine))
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
	about.version = neededVersion(entries)
	entries[0].Properties = getAll(metadataFields(d, &about))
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
