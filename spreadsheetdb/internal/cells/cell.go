package cells

import (
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// IsFilled reports whether a cell shows anything.
func IsFilled(v row.Value) bool {
	if v.Kind() != row.Text {
		return !v.IsNull()
	}
	return Trim(v.Text()) != ""
}

// Trim is strings.TrimSpace, quick for text that needs none.
func Trim(text string) string {
	if text != "" && isGraphic(text[0]) && isGraphic(text[len(text)-1]) {
		return text
	}
	return strings.TrimSpace(text)
}

func isGraphic(c byte) bool { return c > ' ' && c <= '~' }

// IsWord reports whether a cell is text that is no number, amount, date or the like.
func IsWord(cell row.Value) bool { return traitsOf(cell)&word != 0 && !isAmount(cell.Text()) }

// IsDate reports whether a cell is a date, with or without a time.
func IsDate(cell row.Value) bool { return traitsOf(cell)&(day|dayAndClock|instant) != 0 }

// Number returns the number in a cell, whatever its currency.
func Number(cell row.Value, s *reading.Settings) (float64, bool) {
	if bare, sign := local.CutUnit(cell.Text()); sign != "" {
		cell = row.NewText(bare)
	}
	r := readCell(cell, s)
	switch {
	case r.traits&numeric == 0:
		return 0, false
	case r.isInteger:
		return float64(r.integer), true
	case cell.Kind() == row.Text:
		cell, _ = parseNumber(Trim(cell.Text()), s.Mark)
	}
	return cell.Float(), true
}

func isAmount(text string) bool {
	bare, sign := local.CutUnit(text)
	return sign != "" && traitsOf(row.NewText(bare))&numeric != 0
}
