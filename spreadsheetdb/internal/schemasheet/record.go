package schemasheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Headers lists the columns by which the sheet's header row is known.
func Headers() []string { return []string{typeHeader, nameHeader, propertiesHeader, dataTypeHeader} }

// Sheet is the cells of one `__schema` sheet.
type Sheet struct {
	// Header names the columns of Rows, and HeaderLine is its row.
	Header     []string
	HeaderLine int64
	Rows       *row.Batch
}

// A record is a row of the sheet, with the place of each thing in it.
type record struct {
	origin *row.Origin
	line   int64
	// rowType and name have their columns in typeAt and nameAt.
	rowType, name  string
	typeAt, nameAt int
	properties     []placed
}

type placed struct {
	Property
	column int
}

func (d *decoder) readRecords(sheet Sheet) []*record {
	origin := sheet.Rows.Origin
	keys := make([]string, len(sheet.Header))
	known := append(Headers(), allKeys()...)
	for i, header := range sheet.Header {
		if keys[i] = keyword(header); !slices.Contains(known, keys[i]) {
			d.report(origin.Place(sheet.HeaderLine, i), fmt.Errorf("unknown column %q%s", header, names.Hint(header, known)))
		}
	}
	typeAt := slices.Index(keys, typeHeader)
	nameAt := slices.Index(keys, nameHeader)
	if typeAt < 0 || nameAt < 0 {
		d.report(origin.Place(sheet.HeaderLine, -1),
			errors.New("the header needs the columns type and name, and then properties or one column for each"))
	}
	if d.problems.Total > 0 {
		return nil
	}
	records := make([]*record, 0, sheet.Rows.Len())
	var spare []placed
	for i, line := range sheet.Rows.Lines {
		cells := sheet.Rows.Row(i)
		if cap(spare) < 16 {
			spare = make([]placed, 0, 512)
		}
		r := &record{origin: origin, line: line, typeAt: typeAt, nameAt: nameAt, properties: spare}
		r.rowType = keyword(cells[typeAt].String())
		r.name = strings.TrimSpace(cells[nameAt].String())
		if r.rowType == typeHeader && keyword(r.name) == nameHeader {
			continue // Derafu repeats the header
		}
		for column, cell := range cells {
			if cell.Kind() == row.Invalid {
				_, err := row.Converter(row.Unchanged).Convert(cell)
				d.report(r.place(column), fmt.Errorf("%s %w", cell.Quoted(), err))
			} else if column != typeAt && column != nameAt && !cell.IsNull() {
				if err := d.addCell(r, keys[column], column, cell); err != nil {
					d.report(r.place(column), err)
				}
			}
		}
		// The properties of all the rows share a few arrays.
		count := len(r.properties)
		spare = r.properties[count:]
		r.properties = r.properties[:count:count]
		records = append(records, r)
	}
	return records
}

func (d *decoder) addCell(r *record, key string, column int, cell row.Value) (err error) {
	if key == dataTypeHeader {
		key = typeHeader
	}
	properties := []Property{{Key: key}}
	switch content := strings.TrimSpace(cell.Text()); {
	case cell.Kind() == row.Text && content == "":
		return nil
	case key != propertiesHeader:
		properties[0].Value = quote(cell.String())
	case strings.HasPrefix(content, "{"):
		properties, err = parseObjectWith(&d.json, json.RawMessage(content))
	default:
		properties, err = parseObject(quote(cell.String()))
	}
	for _, property := range properties {
		if slices.ContainsFunc(r.properties, func(p placed) bool { return p.Key == property.Key }) {
			return fmt.Errorf("the key %q is given both in properties and in a column of its own", property.Key)
		}
		r.properties = append(r.properties, placed{property, column})
	}
	return err
}

func (r *record) place(column int) row.Place { return r.origin.Place(r.line, column) }

func (r *record) prefix() string { return r.name[:strings.LastIndexByte(r.name, '.')+1] }

func (r *record) has(key string) bool {
	return slices.ContainsFunc(r.properties, func(p placed) bool { return p.Key == key })
}

func allKeys() []string {
	return keysOf(slices.Concat(
		tableFields(new(schema.Table), new(Layout), new(string)), columnFields(new(schema.Column), new(bool), nil),
		storedFields(new(ColumnLayout)),
		indexFields(new(schema.Index), nil), foreignKeyFields(new(schema.ForeignKey), nil), checkFields(new(schema.Check), nil),
		objectFields(new(schema.Object), new(int64)), unmanagedFields(new(schema.Unmanaged)),
		metadataFields(&Document{Schema: new(schema.Schema)}, new(metadata))))
}
