package grid

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
)

// NullMarker is an explicit NULL, which keeps a row of NULLs from being blank.
const NullMarker = `\N`

// Medium is the sort of file that text is escaped for.
type Medium uint8

// The media. Each escapes all that the one before it does.
const (
	// ForRecords is JSON and YAML, which hold any Unicode text.
	ForRecords Medium = iota
	// ForCells is a spreadsheet, which loses empty text and control characters.
	ForCells
	// ForCSV is delimited text, where a spreadsheet would also run a formula.
	ForCSV
)

// Escape returns the cell that [Unescape] turns back into the text. That is the
// text itself unless the medium would change it, and else the text in quotes.
func Escape(text string, medium Medium) string {
	if needsQuotes(text, medium) {
		return strings.ReplaceAll(strconv.Quote(text), "_x", `\x5fx`)
	}
	return text
}

// Unescape returns the value of a cell in a table that is marked as escaped.
// Quotes come off only text that needed them, so what a person types stays.
func Unescape(cell string) row.Value {
	if v, ok := marker(cell); ok {
		return v
	}
	return row.NewText(cell)
}

func marker(cell string) (row.Value, bool) {
	switch {
	case len(cell) < 2:
	case cell == NullMarker:
		return row.Value{}, true
	case cell[0] == '\\' && cell[1] == 'x':
		data, err := hex.DecodeString(cell[2:])
		return row.NewBytes(data), err == nil
	case cell[0] == '"':
		text, err := strconv.Unquote(cell)
		return row.NewText(text), err == nil && (needsQuotes(text, ForCells) || startsLikeFormula(text))
	}
	return row.Value{}, false
}

// isOrdinary reports whether text starts with a letter or a digit, and has only printable ASCII but for the underscore.
func isOrdinary(text string) bool {
	for i := range len(text) {
		if c := text[i]; c-' ' > '~'-' ' || c == '_' {
			return false
		}
	}
	return text != "" && ((text[0]|0x20)-'a' < 26 || text[0]-'0' <= 9)
}

func needsQuotes(text string, medium Medium) bool {
	if isOrdinary(text) {
		return false
	}
	if medium >= ForCells && (strings.TrimSpace(text) == "" || lostInCell(text)) ||
		medium == ForCSV && startsLikeFormula(text) && !isHarmless(text) {
		return true
	}
	_, isMarker := marker(text)
	return isMarker || !utf8.ValidString(text)
}

func startsLikeFormula(text string) bool {
	return text != "" && strings.IndexByte("=+-@\t", text[0]) >= 0
}

// harmless is a telephone number, or a dash before plain words. With no name before a bracket, and no sign that joins a
// program or a sheet to a cell, a spreadsheet finds nothing in it to call.
var harmless = Pattern(`^(\+\d[\d ()./-]*|-[\pL\pN .,?-]*)$`)

func isHarmless(text string) bool { return harmless().MatchString(text) }

// lostInCell reports whether XML cannot hold the text, or LibreOffice changes
// it on saving, as it does a tab in a cell of several lines.
func lostInCell(text string) bool {
	for _, r := range text {
		if r < ' ' && r != '\n' && (r != '\t' || strings.Contains(text, "\n")) || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF {
			return true
		}
	}
	return strings.Contains(text, "_x") && chainedCodes().MatchString(text)
}

// chainedCodes is two of xlsx's character codes with one underscore between them,
// of which LibreOffice protects only the first.
var chainedCodes = Pattern(`_x[[:xdigit:]]{4}_x[[:xdigit:]]{4}_`)
