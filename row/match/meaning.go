package match

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Meaning compares the values of a column by what they mean, so that 1.50 equals
// 1.5 whichever engine or file each came from. NULL equals only NULL.
type Meaning struct {
	kind    schema.Kind
	padded  bool
	convert row.Converter
}

// MeaningOf returns the meaning that values have in a column of the type.
func MeaningOf(t schema.Type) Meaning {
	m := Meaning{kind: t.Kind, padded: t.Fixed && t.Kind == schema.String}
	switch {
	case t.Kind.IsInteger():
		m.convert = row.To(schema.Type{Kind: schema.Decimal})
	case t.Kind.IsNumber(), t.Kind.IsTemporal(), t.Kind.IsBytes(), t.Kind == schema.Boolean:
		m.convert = row.To(schema.Type{Kind: t.Kind})
	}
	return m
}

// Same reports whether two values mean the same.
func (m Meaning) Same(a, b row.Value) bool { return a == b || m.of(a) == m.of(b) }

// of returns one value for all that mean the same.
func (m Meaning) of(v row.Value) row.Value {
	switch {
	case v.IsNull():
		return row.Value{}
	case v.Kind() == row.Int && m.kind.IsInteger():
		return v
	case m.convert == nil:
		return m.ofText(v)
	}
	converted, err := m.convert.Convert(v)
	switch {
	case err != nil:
		return row.NewText(v.String())
	case m.kind.IsInteger():
		if whole, err := toInt(converted); err == nil {
			return whole
		}
		return row.NewText(shortest(converted.String()))
	case m.kind == schema.Decimal:
		return row.NewText(shortest(converted.String()))
	case converted.Kind() == row.Float:
		return row.NewText(converted.String()) // NaN has many patterns of bits
	default:
		return converted
	}
}

var toInt = row.To(schema.Type{Kind: schema.BigInt})

func (m Meaning) ofText(v row.Value) row.Value {
	text := v.String()
	switch {
	case m.padded:
		text = strings.TrimRight(text, " ")
	case m.kind == schema.UUID:
		text = strings.ReplaceAll(strings.ToLower(text), "-", "")
	case m.kind == schema.JSON || m.kind == schema.JSONB:
		text = sortedJSON(text)
	}
	return row.NewText(text)
}

// shortest removes the zeros that end a fraction.
func shortest(number string) string {
	if !strings.Contains(number, ".") || strings.ContainsAny(number, "eE") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// sortedJSON removes the spaces and orders the keys, as some engines do when they store it.
func sortedJSON(text string) string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || decoder.More() {
		return text
	}
	sorted, err := json.Marshal(value)
	if err != nil {
		return text
	}
	return string(bytes.TrimSpace(sorted))
}
