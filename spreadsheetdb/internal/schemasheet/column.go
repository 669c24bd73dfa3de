package schemasheet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func (d *decoder) readColumn(r *record, table schema.Name, name string) *schema.Column {
	column := &d.one.column
	*column = schema.Column{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true}
	d.one.inKey = false
	d.one.stored = ColumnLayout{}
	unstated := d.apply(r, d.one.columnFields, columnAspects)
	if err := checkSizes(r); err != nil {
		d.report(r.place(r.nameAt), err)
	}
	if r.has("length") || r.has("values") {
		unstated &^= schema.DataType
	}
	column.Unstated |= unstated
	if stored := d.one.stored; stored.Aliases != nil || stored.Read != nil {
		layout := d.document.Layouts[table]
		layout.SetColumn(name, stored)
		d.document.Layouts[table] = layout
	}
	if d.one.inKey {
		d.keyColumns[table] = append(d.keyColumns[table], name)
	}
	if !r.has("type") && r.has("values") {
		column.Type.Kind = schema.Enum
	}
	if !d.metadata.complete {
		dropIdleSizes(&column.Type)
		interpretDefault(column)
	}
	return column
}

// checkSizes refuses a size that is in the type's name and in a key as well,
// unless they agree.
func checkSizes(r *record) error {
	at := slices.IndexFunc(r.properties, func(p placed) bool { return p.Key == typeHeader && bytes.IndexByte(p.Value, '(') >= 0 })
	if at < 0 {
		return nil
	}
	var named schema.Column
	fields := columnFields(&named, new(bool), new(string))
	_, _ = set(fields, r.properties[at].Property) // any fault has been reported
	for _, property := range r.properties {
		before := named.Type
		if slices.Contains([]string{"length", "precision", "scale", "values"}, property.Key) {
			_, _ = set(fields, property.Property)
		}
		dropIdleSizes(&named.Type)
		if !named.Type.Equal(before) && (property.Key != "scale" || before.Scale != 0) {
			return fmt.Errorf("column %s: the type %s disagrees with the %s %s", r.name,
				r.properties[at].Value, property.Key, property.Value)
		}
	}
	return nil
}

// interpretDefault reads a default as Doctrine and people mean it.
func interpretDefault(c *schema.Column) {
	if c.Default.Kind == schema.NoDefault {
		return
	}
	function := portableDefault(c.Default.Value)
	switch literal := c.Default.Kind == schema.Literal; {
	case function != schema.NoDefault && (!literal || c.Type.Kind.IsTemporal() && function != schema.RandomUUID):
		c.Default = schema.Default{Kind: function}
	case literal && c.Type.Kind == schema.Boolean:
		if value, err := parseBool(quote(c.Default.Value)); err == nil {
			c.Default.Value = row.NewBool(value).String()
		}
	}
}

// dropIdleSizes removes the sizes that Doctrine reports for types that have none.
func dropIdleSizes(t *schema.Type) {
	if t.Kind != schema.String && t.Kind != schema.Binary {
		t.Length = 0
		t.Fixed = false
	}
	if t.Kind != schema.Decimal {
		t.Precision, t.Scale = 0, 0
	}
}

// portableDefault returns the function that a piece of SQL commonly stands for.
func portableDefault(sql string) schema.DefaultKind {
	switch strings.TrimSuffix(names.Fold(sql), "()") {
	case "now", "current_timestamp":
		return schema.Now
	case "current_date":
		return schema.CurrentDate
	case "current_time":
		return schema.CurrentTime
	case "uuid", "gen_random_uuid":
		return schema.RandomUUID
	default:
		return schema.NoDefault
	}
}
