// Package local reads numbers and dates as people in different countries write
// them. It gives every reading that a text allows, and leaves the choice to
// whoever knows the rest of the column.
package local

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/schemactl/schemactl/row"
)

// Style is a set of ways to write a number or a date.
type Style uint8

// The decimal marks, and the orders of a date's parts.
const (
	Point Style = 1 << iota
	Comma
	DayFirst
	MonthFirst
	YearFirst

	AnyMark  = Point | Comma
	AnyOrder = DayFirst | MonthFirst
)

// Number reads text with a decimal mark, [Point] or [Comma], as a Decimal. The
// other mark, spaces or apostrophes may group the thousands.
func Number(text string, mark Style) (row.Value, bool) {
	decimal := byte('.')
	other := ','
	if mark == Comma {
		decimal = ','
		other = '.'
	}
	var buffer [48]byte
	plain := buffer[:0]
	if strings.IndexByte(text, "０"[0]) >= 0 {
		text = width.Narrow.String(text)
	}
	text, negative := cutSign(text)
	if negative {
		plain = append(plain, '-')
	}
	var separator rune
	start := len(plain)
	group := 0
	for text != "" && text[0] != decimal && text[0]|0x20 != 'e' {
		r, size := utf8.DecodeRuneInString(text)
		switch text = text[size:]; {
		case r >= '0' && r <= '9':
			plain = append(plain, byte(r))
			group++
			continue
		case separator == 0 && (r == other || strings.ContainsRune(" \u00a0\u202f\u2009'\u2019", r)):
			if group < 1 || group > 3 || plain[start] == '0' {
				return row.Value{}, false
			}
		case r != separator || group != 3 && (group != 2 || r != ','): // India has 12,34,567
			return row.Value{}, false
		}
		separator = r
		group = 0
	}
	if separator != 0 && (group != 3 || strings.ContainsAny(text, "eE")) {
		return row.Value{}, false
	}
	if text != "" && text[0] == decimal {
		plain = append(plain, '.')
		text = text[1:]
	}
	if strings.IndexByte(text, byte(other)) >= 0 {
		return row.Value{}, false
	}
	return row.ParseDecimal(string(append(plain, text...)))
}

// cutSign removes a sign, which accountants write as (3.5) and some programs as 3.5-.
func cutSign(text string) (rest string, negative bool) {
	switch last := len(text) - 1; {
	case last < 1:
		return text, false
	case text[0] == '+' || text[0] == '-':
		return text[1:], text[0] == '-'
	case text[0] == '(' && text[last] == ')':
		return text[1:last], true
	case text[last] == '-':
		return text[:last], true
	default:
		return strings.CutPrefix(text, "\u2212") // the typographic minus
	}
}

// Marks returns the decimal marks under which text is a number, and that number
// under the first. If there are two, the readings differ unless same is set.
func Marks(text string) (marks Style, number row.Value, same bool) {
	return readings(func(mark Style) (row.Value, bool) { return Number(text, mark) }, Point, Comma)
}

// CutUnit removes a percent sign from the end of a number, or a currency sign from either end, outside or inside its sign.
func CutUnit(text string) (bare, unit string) {
	at := strings.IndexFunc(text, func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) })
	if at < 0 {
		return text, ""
	}
	_, size := utf8.DecodeRuneInString(text[at:])
	before := strings.TrimSpace(text[:at])
	after := strings.TrimSpace(text[at+size:])
	unit = text[at : at+size]
	isSign := func(side string) bool { return strings.Trim(side, "+-\u2212()") == "" }
	if isSign(after) || isSign(before) && unit != "%" {
		return before + after, unit
	}
	return text, ""
}
