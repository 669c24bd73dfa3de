package parquet

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// nestedCell gives a list, a map or a struct as JSON.
func (c *column) nestedCell(leaves [][]parquet.Value) row.Value {
	if !c.field.Repeated() && c.isMissing(leaves) {
		return row.Value{}
	}
	var w jsonWriter
	w.field(c, leaves)
	if w.fault.Kind() == row.Invalid {
		return w.fault
	}
	return row.NewText(w.String())
}

// isMissing reports whether an optional field is NULL, or a repeated one empty. A value's definition level counts the optional and
// repeated fields above it that are there.
func (c *column) isMissing(leaves [][]parquet.Value) bool {
	return len(leaves) == 0 || leaves[0][0].DefinitionLevel() < c.field.MaxDefinitionLevel()
}

// repeats splits the values of a repeated field by the item that they belong to. One with a higher repetition level than the field's
// continues a list further down.
func (c *column) repeats(leaves [][]parquet.Value) (items [][][]parquet.Value) {
	if c.isMissing(leaves) {
		return nil
	}
	for rest := slices.Clone(leaves); len(rest[0]) > 0; {
		item := make([][]parquet.Value, len(rest))
		for i, values := range rest {
			end := 1
			for end < len(values) && values[end].RepetitionLevel() > c.field.MaxRepetitionLevel() {
				end++
			}
			item[i] = values[:end]
			rest[i] = values[end:]
		}
		items = append(items, item)
	}
	return items
}

// jsonWriter puts a nested value together from its leaves.
type jsonWriter struct {
	bytes.Buffer
	// fault is a part that could not be read, if there was one.
	fault row.Value
}

func (w *jsonWriter) field(c *column, leaves [][]parquet.Value) {
	switch {
	case c.field.Repeated():
		w.each("[]", c.repeats(leaves), func(item [][]parquet.Value) { w.value(c, item) })
	case c.isMissing(leaves):
		w.WriteString("null")
	default:
		w.value(c, leaves)
	}
}

func (w *jsonWriter) each(brackets string, items [][][]parquet.Value, write func(item [][]parquet.Value)) {
	w.WriteByte(brackets[0])
	for i, item := range items {
		if i > 0 {
			w.WriteByte(',')
		}
		write(item)
	}
	w.WriteByte(brackets[1])
}

// value writes a field that is there, or one item of a repeated one.
func (w *jsonWriter) value(c *column, leaves [][]parquet.Value) {
	if c.decode != nil {
		w.leaf(c, c.decode(&leaves[0][0]))
		return
	}
	inner := &c.children[0]
	wraps := len(c.children) == 1 && inner.field.Repeated()
	switch annotationOf(c.field.Type()).(type) {
	case *logical.VariantType:
		w.fault = row.NewInvalid("VARIANT", "is a type that is not read; write the column as JSON, or leave it out with --exclude")
		return
	case *logical.ListType:
		if wraps {
			w.list(c, leaves)
			return
		}
	case *logical.MapType:
		if wraps && len(inner.children) == 2 && !inner.children[0].nested {
			w.each("{}", inner.repeats(leaves), func(entry [][]parquet.Value) {
				w.key(inner.children[0].flatCell(&entry[0][0]).String())
				w.field(&inner.children[1], entry[1:])
			})
			return
		}
	}
	w.members(c, leaves)
}

// list also reads the older layouts, in which the repeated field is itself the element.
func (w *jsonWriter) list(c *column, leaves [][]parquet.Value) {
	inner := &c.children[0]
	if len(inner.children) != 1 || inner.children[0].field.Repeated() || inner.name == "array" || inner.name == c.name+"_tuple" {
		w.field(inner, leaves)
		return
	}
	w.each("[]", inner.repeats(leaves), func(item [][]parquet.Value) { w.field(&inner.children[0], item) })
}

func (w *jsonWriter) members(c *column, leaves [][]parquet.Value) {
	w.WriteByte('{')
	for i := range c.children {
		child := &c.children[i]
		if i > 0 {
			w.WriteByte(',')
		}
		w.key(child.name)
		w.field(child, leaves[:child.leaves])
		leaves = leaves[child.leaves:]
	}
	w.WriteByte('}')
}

func (w *jsonWriter) leaf(c *column, v row.Value) {
	switch {
	case v.Kind() == row.Invalid:
		w.fault = v
	case grid.IsLiteral(v), c.typ.Kind == schema.JSON && !c.field.Repeated() && json.Valid([]byte(v.Text())):
		w.WriteString(v.String())
	default:
		w.text(v.String())
	}
}

func (w *jsonWriter) key(name string) {
	w.text(name)
	w.WriteByte(':')
}

func (w *jsonWriter) text(text string) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // writing text to memory cannot fail
	w.Truncate(w.Len() - len("\n"))
}
