package xlsx

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	// shownDigits is how many digits of a number a spreadsheet shows, and how
	// many LibreOffice saves.
	shownDigits = 15
	// savedDecimals is how many decimal places LibreOffice saves in an ODS file.
	savedDecimals = 20
	// longestCell is how many UTF-16 units a cell holds.
	longestCell = 32_767
	// measuredRows is how many rows decide the width of a column.
	measuredRows = 1000
)

// calendar is a date system: the serial numbers of 1970-01-01 and of the first
// day that is written as a number.
type calendar struct{ unix, first int64 }

var (
	// Excel and LibreOffice disagree on the days before 1900-03-01.
	calendar1900 = calendar{unix: 25_569, first: 61}
	calendar1904 = calendar{unix: 24_107, first: 1}
)

// endOfDates is 10000-01-01, in days since 1970.
const endOfDates = 2_932_897

// columnWriter holds what is the same for all the cells of a column. A style is
// kept as the end of a cell's reference and the attribute after it.
type columnWriter struct {
	reference string // `<c r="B`
	header    string
	styles    [row.Invalid + 1]string
	style     int // of the cells below the rows
	kind      schema.Kind
	widest    int
}

func (c *columnWriter) open(to, line []byte, style string) []byte {
	return append(append(append(to, c.reference...), line...), style...)
}

// appendRow returns the column of a value that no cell can hold.
func (w *Writer) appendRow(sheet *writtenSheet, values []row.Value) (int, error) {
	var digits [20]byte
	line := strconv.AppendInt(digits[:0], sheet.lines, 10)
	to := append(append(append(w.xml, `<row r="`...), line...), `">`...)
	if sheet.outline.NeedsMarker(values) {
		to = appendStringCell(sheet.columns[0].open(to, line, sheet.columns[0].styles[row.Text]), grid.NullMarker)
	}
	for i, v := range values {
		if v.IsNull() {
			continue
		}
		column := &sheet.columns[i]
		if sheet.lines <= measuredRows {
			column.widest = max(column.widest, shownWidth(v))
		}
		if w.calendar.isNative(v, column.kind) {
			to = column.open(to, line, column.styles[v.Kind()])
			start := len(to) + len("><v></v></c>")
			// A number that is too wide shows as ####, so every row counts.
			to = w.calendar.appendCell(to, v)
			if v.Kind() == row.Int || v.Kind() == row.Decimal {
				column.widest = max(column.widest, len(to)-start)
			}
			continue
		}
		text, err := cellText(sheet.outline, column.kind, v)
		if err != nil {
			return i, err
		}
		to = appendStringCell(column.open(to, line, column.styles[row.Text]), text)
	}
	to = append(to, "</row>"...)
	w.xml = to
	return 0, nil
}

// isNative reports whether a cell holds the value as a number, and gives it
// back after a spreadsheet program has saved the file.
func (c calendar) isNative(v row.Value, column schema.Kind) bool {
	const tooManyDigits = 1e15
	if v.Kind() < row.Text && column.IsTemporal() {
		return false // a stray number, which SQLite allows, would read back as a date
	}
	switch v.Kind() {
	case row.Bool:
		return true
	case row.Int:
		return -tooManyDigits < v.Int() && v.Int() < tooManyDigits
	case row.Decimal:
		if unscaled, _, short := v.Unscaled(); short && -tooManyDigits < unscaled && unscaled < tooManyDigits {
			return true
		}
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(v.String(), "-"), ".")
		fraction = strings.TrimRight(fraction, "0")
		return len(fraction) <= savedDecimals && len(strings.TrimLeft(whole+fraction, "0")) <= shownDigits
	case row.Float:
		switch size := math.Abs(v.Float()); {
		case size == 0:
			return !math.Signbit(v.Float())
		case size < 1e-6:
			return len(strconv.FormatFloat(size, 'f', -1, 64)) <= len("0.")+savedDecimals
		default:
			return size < tooManyDigits || column.IsFloat() && size < 1e307
		}
	case row.Time:
		return v.Micros()%1e6 == 0
	case row.Date, row.DateTime, row.Instant:
		return v.Micros()%1e6 == 0 && v.Micros() >= (c.first-c.unix)*row.MicrosPerDay && v.Micros() < endOfDates*row.MicrosPerDay
	default:
		return false
	}
}

func (c calendar) appendCell(to []byte, v row.Value) []byte {
	if v.Kind() == row.Bool {
		to = append(to, ` t="b"`...)
	}
	return append(c.appendNumber(append(to, "><v>"...), v), "</v></c>"...)
}

// appendNumber appends the number that a native value is stored as.
func (c calendar) appendNumber(to []byte, v row.Value) []byte {
	const day = 86_400
	switch kind := v.Kind(); {
	case kind == row.Bool:
		return append(to, '0'+byte(v.Int()))
	case kind == row.Float && math.Abs(v.Float()) >= 1e15:
		return strconv.AppendFloat(to, v.Float(), 'E', -1, 64) // in full it would read as an integer
	case kind == row.Time:
		return strconv.AppendFloat(to, float64(v.Micros()/1e6)/day, 'f', -1, 64)
	case kind >= row.Date:
		return strconv.AppendFloat(to, float64(v.Micros()/1e6+c.unix*day)/day, 'f', -1, 64)
	default:
		return v.Append(to)
	}
}

// cellText returns the text that stands for a value that is not native.
func cellText(outline *grid.Outline, column schema.Kind, v row.Value) (string, error) {
	if outline.Escapes && column == schema.Other {
		v = grid.MarkUntyped(v)
	}
	text := v.String()
	if v.Kind() == row.Text {
		text = outline.Text(text, grid.ForCells)
	}
	if len(text) <= longestCell {
		return text, nil
	}
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	if length > longestCell {
		return "", fmt.Errorf("needs %s, and a cell holds %s", names.Count(length, "character"), names.Number(longestCell))
	}
	return text, nil
}

// appendStringCell writes the text in the cell, so that no table of strings grows
// with the rows. A string cell is never a formula.
func appendStringCell(to []byte, text string) []byte {
	to = append(to, ` t="inlineStr"><is><t`...)
	if text != "" && (text[0] <= ' ' || text[len(text)-1] <= ' ' || strings.IndexByte(text, '\n') >= 0) {
		to = append(to, ` xml:space="preserve"`...)
	}
	to = append(to, '>')
	start := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c > '>' && c != '_' && c != 0xEF || c >= ' ' && c < '<' && c != '&' {
			continue
		}
		if escape, size := xmlEscape(text[i:]); size > 0 {
			to = append(append(to, text[start:i]...), escape...)
			start = i + size
			i = start - 1
		}
	}
	return append(append(to, text[start:]...), "</t></is></c>"...)
}

// xmlEscape returns what replaces the first so many bytes of text, if any.
func xmlEscape(text string) (string, int) {
	switch r, size := utf8.DecodeRuneInString(text); {
	case r == '&':
		return "&amp;", 1
	case r == '<':
		return "&lt;", 1
	case r == '>':
		return "&gt;", 1
	case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, r == '_' && looksEscaped(text):
		return fmt.Sprintf("_x%04X_", r), size
	default:
		return "", 0
	}
}

// looksEscaped reports whether text starts like `_x000D_`. LibreOffice reads
// fewer digits as an escape too.
func looksEscaped(text string) bool {
	digits, ok := strings.CutPrefix(text, "_x")
	if !ok {
		return false
	}
	rest := strings.TrimLeft(digits[:min(len(digits), 5)], "0123456789abcdefABCDEF")
	return strings.HasPrefix(rest, "_") && digits[0] != '_'
}
