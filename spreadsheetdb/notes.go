package spreadsheetdb

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// notes explains the inferred columns that are text although they look like
// numbers or dates, since a user would otherwise find out from a wrong sum.
func (b *binding) notes(table schema.Name, kinds []schema.Kind) schema.Notes {
	s := b.sheet
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var notes schema.Notes
	for i, kind := range kinds {
		if column := b.cells[i] - 1; s.guessed != nil && kind.IsText() && s.surveyed.kind(column) == schema.Text {
			if why := s.surveyed.whyText(column); why != "" {
				notes = append(notes, schema.ReadAsText.OnColumn(table, b.columns[i], "read as text: %s", why))
			}
		}
	}
	return notes
}

func (v *survey) whyText(column int) string {
	c := &v.columns[column]
	has := func(t traits) bool { return c.traits&t != 0 }
	where := v.sheet.place(c.wordLine, column)
	where.File = ""
	switch seen := c.traits & sorts; {
	case has(code):
		return ""
	case c.words > 0 && c.typed > c.words:
		return fmt.Sprintf("%s in %s is not a number or a date like most of the column; correct it or, if it means no value, use --null", c.word.Quoted(), where)
	case c.words > 0 && isAmount(c.word.Text()):
		return fmt.Sprintf("%s in %s has a currency or percent sign", c.word.Quoted(), where)
	case seen&^numeric == 0 && has(spelled) && !v.sheet.hasGrid():
		return "its numbers are in quotes"
	case seen&^numeric == 0 && c.proven&local.AnyMark == local.AnyMark:
		return "it has both decimal points and decimal commas"
	case seen&^numeric == 0 && has(eitherPoint|eitherComma) && !has(doubtful):
		return "no value shows which is the decimal mark; use --decimal point or --decimal comma"
	case seen&^(day|dayAndClock) == 0 && c.proven&local.AnyOrder == local.AnyOrder:
		return "some dates have the day first, and some the month"
	case seen&^(day|dayAndClock) == 0 && has(eitherOrder|shortYear):
		return "no date shows the order of day, month and year; use --date-order dmy, mdy or ymd"
	case has(instant) && seen&^(day|dayAndClock|instant) == 0:
		return "only some of its times have a zone"
	default:
		return ""
	}
}

func isAmount(text string) bool {
	isSign := func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) }
	bare := strings.Join(strings.FieldsFunc(text, isSign), "")
	return bare != text && traitsOf(row.NewText(bare))&numeric != 0
}
