package syntax

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// AppendLiteral appends the value as SQL that stores the same as binding it.
func AppendLiteral(to []byte, _ *schema.Column, v row.Value) []byte {
	switch stored := ToDriver(v).(type) {
	case int64:
		return strconv.AppendInt(to, stored, 10)
	case float64:
		if math.IsInf(stored, 0) {
			return fmt.Appendf(to, "%.0fe999", math.Copysign(9, stored))
		}
		text := row.NewFloat(stored).String()
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return append(to, text...)
	case []byte:
		return fmt.Appendf(to, "X'%X'", stored)
	case string:
		return append(to, textLiteral(stored)...)
	default:
		return append(to, "NULL"...)
	}
}

// textLiteral spells out the text that the sqlite3 shell would not pass on whole.
func textLiteral(text string) string {
	if strings.ContainsAny(text, "\x00\r") || !utf8.ValidString(text) {
		return fmt.Sprintf("CAST(X'%X' AS TEXT)", text)
	}
	return QuoteText(text)
}
