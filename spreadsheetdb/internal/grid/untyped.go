package grid

import (
	"strings"

	"github.com/schemactl/schemactl/row"
)

// A column of SQLite may have no type, and hold both the number 5 and the text 5.
// An apostrophe tells them apart, in CSV and where a number is too long for a cell.

// MarkUntyped returns what to write in an escaped table for a value of such a
// column. Text is then escaped as usual.
func MarkUntyped(v row.Value) row.Value {
	if v.Kind() == row.Text && ReadUntyped(v) != v {
		return row.NewText("'" + v.Text())
	}
	return v
}

// ReadUntyped undoes [MarkUntyped], after [Unescape].
func ReadUntyped(v row.Value) row.Value {
	if v.Kind() != row.Text || v.Text() == "" {
		return v
	}
	if text, marked := strings.CutPrefix(v.Text(), "'"); marked {
		return row.NewText(text)
	}
	if number, ok := Double([]byte(v.Text())); ok && IsLiteral(number) && number.String() == v.Text() {
		return number
	}
	return v
}
