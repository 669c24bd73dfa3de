package xlsx

import (
	"cmp"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
)

// A derivedStyle is one of a workbook's own styles with one change: another number format, or other colours.
type derivedStyle struct {
	base       int
	kind       row.Kind
	format     string
	ink, paper string
}

// styleFor returns a style like the base that can show a kind of value: a date needs a date's format, and only text may
// have the format of text.
func (e *Editor) styleFor(base int, kind row.Kind, format string) (int, error) {
	key := derivedStyle{base: base, kind: kind, format: format}
	if id, ok := e.derived[key]; ok {
		return id, nil
	}
	e.derived[key] = base
	style, err := e.file.GetStyle(base)
	if err != nil {
		return base, nil //nolint:nilerr // a workbook may have no styles at all
	}
	isGeneral := style.NumFmt == 0 && (style.CustomNumFmt == nil || strings.EqualFold(*style.CustomNumFmt, "general"))
	if isGeneral && kind >= row.Date || style.NumFmt == textFormatID && kind != row.Text {
		style.NumFmt = 0
		style.CustomNumFmt = nil
		if format != "" {
			style.CustomNumFmt = &format
		}
		e.derived[key], err = e.file.NewStyle(style)
	}
	return e.derived[key], err
}

// painted returns a style like the base in other colours. It keeps the format, which says what a number means.
func (e *Editor) painted(base int, ink, paper string) (int, error) {
	key := derivedStyle{base: base, ink: ink, paper: paper}
	if id, ok := e.derived[key]; ok {
		return id, nil
	}
	style, err := e.file.GetStyle(base)
	if err != nil {
		style = new(excelize.Style) // a workbook may have no styles at all
	}
	family, _ := e.file.GetDefaultFont() // with none, the spreadsheet chooses
	style.Font = cmp.Or(style.Font, &excelize.Font{Family: family})
	style.Font.Color = ink
	style.Font.ColorTheme = nil
	style.Font.ColorIndexed = 0
	style.Fill = excelize.Fill{}
	if paper != "" {
		style.Fill = solid(paper)
	}
	e.derived[key], err = e.file.NewStyle(style)
	return e.derived[key], err
}
