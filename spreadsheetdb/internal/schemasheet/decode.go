package schemasheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// What a row leaves unstated unless it has the keys.
const (
	columnAspects = schema.DataType | schema.Nullability | schema.DefaultValue | schema.AutoIncrement |
		schema.Generation | schema.Collation | schema.Comment | schema.EngineOptions
	tableAspects = schema.PrimaryKey | schema.Comment | schema.EngineOptions
)

type decoder struct {
	document Document
	metadata metadata
	tables   map[schema.Name]*schema.Table
	order    []schema.Name
	// columnCounts estimates, by the prefix of their names, each table's columns.
	columnCounts map[string]int
	// keyColumns holds, by table, the columns that say they are in its key.
	keyColumns map[schema.Name][]string
	keyTexts   map[schema.Name]string
	// places is where each table, object and part of a table is defined.
	places   []definition
	problems row.Problems
	one      *scratch
	json     jsontext.Decoder
}

// A definition is the row that defines a table, an object or a part of a table.
type definition struct {
	table schema.Name
	part  string
	row   *record
}

// place returns the last cell to define a part or else its table.
func (d *decoder) place(table schema.Name, part string) row.Place {
	for _, name := range []string{part, ""} {
		for _, found := range slices.Backward(d.places) {
			if found.table == table && found.part == name {
				return found.row.place(found.row.nameAt)
			}
		}
	}
	return row.Place{}
}

// Decode reads the rows of one or more sheets, in any order, as one document.
// Its error is [*row.Problems], with the cell of each fault.
func Decode(sheets ...Sheet) (*Document, error) {
	d := decoder{
		document:     Document{Schema: new(schema.Schema), Layouts: make(map[schema.Name]Layout), Sequences: make(map[schema.Name]int64)},
		tables:       make(map[schema.Name]*schema.Table),
		columnCounts: make(map[string]int),
		keyColumns:   make(map[schema.Name][]string),
		keyTexts:     make(map[schema.Name]string),
	}
	d.one = newScratch(&d.document.Schema.Engine)
	var records []*record
	for _, sheet := range sheets {
		records = append(records, d.readRecords(sheet)...)
	}
	d.places = make([]definition, 0, len(records))
	for _, r := range records {
		if r.rowType == metadataRow && !d.readMetadata(r) {
			return nil, d.problems.Err()
		}
	}
	if len(sheets) > 1 {
		d.document.Export = nil // each was an export of its own
	}
	for _, r := range records {
		switch r.rowType {
		case tableRow:
			d.readTable(r)
		case columnRow:
			d.columnCounts[r.prefix()]++
		}
	}
	implied := len(d.tables) == 0 || d.metadata.partial
	for _, r := range records {
		if r.rowType == columnRow {
			d.readPart(r, implied)
		}
	}
	for _, r := range records {
		switch r.rowType {
		case metadataRow, tableRow, columnRow:
		case indexRow, foreignKeyRow, checkRow:
			d.readPart(r, d.metadata.partial)
		default:
			d.readObject(r)
		}
	}
	if d.metadata.partial {
		d.document.Complete = d.complete
		for _, name := range d.order {
			d.document.Schema.Tables = append(d.document.Schema.Tables, *d.tables[name])
		}
	} else {
		d.finish()
	}
	if err := d.problems.Err(); err != nil {
		return nil, err
	}
	return &d.document, nil
}

func (d *decoder) report(place row.Place, err error) {
	if err != nil {
		d.problems.Add(row.Problem{Place: place, Message: strings.ReplaceAll(err.Error(), "\n", "; ")})
	}
}

// apply stores a record's properties, and returns which of the given aspects
// they leave unstated.
func (d *decoder) apply(r *record, fields []field, aspects schema.Aspect) schema.Aspect {
	for _, property := range r.properties {
		stated, err := set(fields, property.Property)
		aspects &^= stated
		if err != nil {
			d.report(r.place(property.column), fmt.Errorf("%s %s: %w", r.rowType, r.name, err))
		}
	}
	if d.metadata.complete {
		return 0
	}
	return aspects
}

// readMetadata reports whether the rest of the sheet can be understood.
func (d *decoder) readMetadata(r *record) bool {
	// The version comes first, since a newer one may have keys that we lack.
	for _, property := range r.properties {
		var written int
		if property.Key == "version" && number(&written).set(property.Value) == nil && written > version {
			d.report(r.place(property.column),
				fmt.Errorf("the schema is in format version %d, and this schemactl reads up to %d; upgrade it", written, version))
			return false
		}
	}
	d.apply(r, metadataFields(&d.document, &d.metadata), 0)
	if d.metadata.complete && d.metadata.partial {
		d.report(r.place(r.nameAt), errors.New("a schema is either complete or partial; remove one of the two keys"))
	}
	return true
}

func (d *decoder) readTable(r *record) {
	name, err := ParseName(r.name)
	if err == nil && d.tables[name] != nil {
		err = fmt.Errorf("table %s is already defined in row %d", name, d.place(name, "").Row)
	}
	if err != nil {
		d.report(r.place(r.nameAt), err)
		return
	}
	table := d.addTable(name, r)
	d.one.table = *table
	d.one.layout = Layout{}
	d.one.keyText = ""
	unstated := d.apply(r, d.one.tableFields, tableAspects)
	*table = d.one.table
	table.Unstated |= unstated
	d.keyTexts[name] = d.one.keyText
	if layout := d.one.layout; layout.Sheets != nil || layout.Escapes || layout.Counter != 0 || layout.Read != nil || layout.Group != "" {
		d.document.Layouts[name] = layout
	}
}

func (d *decoder) addTable(name schema.Name, r *record) *schema.Table {
	d.tables[name] = &schema.Table{Namespace: name.Namespace, Name: name.Name}
	d.order = append(d.order, name)
	d.places = append(d.places, definition{name, "", r})
	return d.tables[name]
}

// owner finds the table of a name such as `orders.total`, and the rest of the
// name. A sheet with no table rows at all implies its tables.
func (d *decoder) owner(r *record, implied bool) (*schema.Table, string, error) {
	parts, err := splitPath(r.name)
	if err != nil {
		return nil, "", err
	}
	if len(parts) > 1 {
		if table := d.tables[schema.Name{Namespace: parts[0], Name: parts[1]}]; table != nil &&
			(len(parts) > 2 || d.tables[schema.Name{Name: parts[0]}] == nil) {
			return table, strings.Join(parts[2:], "."), nil
		}
	}
	name := schema.Name{Name: parts[0]}
	rest := strings.Join(parts[1:], ".")
	switch {
	case r.rowType == columnRow && rest == "":
		return nil, "", fmt.Errorf("the name of a column is table.column, not %q", r.name)
	case d.tables[name] != nil:
	case implied:
		d.addTable(name, r).Unstated = d.apply(new(record), nil, tableAspects)
	default:
		return nil, "", fmt.Errorf("%s %s: no row of type table defines %q%s", r.rowType,
			r.name, name.Name, names.Hint(name.Name, d.tableNames()))
	}
	return d.tables[name], rest, nil
}

func (d *decoder) tableNames() []string {
	known := make([]string, len(d.order))
	for i, name := range d.order {
		known[i] = name.String()
	}
	return known
}

func (d *decoder) readPart(r *record, implied bool) {
	table, name, err := d.owner(r, implied)
	if err != nil {
		d.report(r.place(r.nameAt), err)
		return
	}
	switch r.rowType {
	case columnRow:
		if table.Columns == nil {
			table.Columns = make([]schema.Column, 0, d.columnCounts[r.prefix()])
		}
		table.Columns = append(table.Columns, *d.readColumn(r, table.ID(), name))
	case indexRow:
		d.one.index = schema.Index{Name: name}
		d.apply(r, d.one.indexFields, 0)
		table.Indexes = append(table.Indexes, d.one.index)
		name = d.one.index.Label()
	case foreignKeyRow:
		d.one.key = schema.ForeignKey{Name: name}
		unstated := d.apply(r, d.one.keyFields, schema.DeleteAction|schema.UpdateAction)
		d.one.key.Unstated |= unstated
		table.ForeignKeys = append(table.ForeignKeys, d.one.key)
		name = d.one.key.Label()
	default:
		check := schema.Check{Name: name}
		d.apply(r, checkFields(&check, &d.document.Schema.Engine), 0)
		table.Checks = append(table.Checks, check)
	}
	if name != "" {
		d.places = append(d.places, definition{table.ID(), name, r})
	}
}

func (d *decoder) readObject(r *record) {
	s := d.document.Schema
	kinds := schema.ObjectKinds()
	at := slices.IndexFunc(kinds, func(kind schema.ObjectKind) bool { return objectRow(kind) == r.rowType })
	name, err := ParseName(r.name)
	switch {
	case at < 0 && r.rowType != unmanagedRow:
		known := []string{metadataRow, tableRow, columnRow, indexRow, foreignKeyRow, checkRow}
		for _, kind := range kinds {
			known = append(known, objectRow(kind))
		}
		d.report(r.place(r.typeAt), fmt.Errorf("unknown row type %q%s", r.rowType, hintOrList(r.rowType, known)))
	case err != nil:
		d.report(r.place(r.nameAt), err)
	case at < 0:
		unmanaged := schema.Unmanaged{Table: name}
		d.apply(r, unmanagedFields(&unmanaged), 0)
		s.Unmanaged = append(s.Unmanaged, unmanaged)
	default:
		object := schema.Object{Kind: kinds[at], Namespace: name.Namespace, Name: name.Name}
		var counter int64
		d.apply(r, objectFields(&object, &counter), 0)
		if counter != 0 {
			d.document.Sequences[name] = counter
		}
		s.Objects = append(s.Objects, object)
		if d.tables[name] == nil {
			d.places = append(d.places, definition{name, "", r})
		}
	}
}
