package xlsx

import (
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	narrowest = 9
	widest    = 60
	// filterButton is the room that a header leaves for its arrow.
	filterButton = 3
	padding      = 4
	textFormat   = "@"
	author       = "schemactl"
)

// lookOf returns how a column of a type shows a kind of value. The indent keeps
// a number apart from the text in the next column.
func lookOf(t schema.Type, kind row.Kind) look {
	l := look{format: formatCode(t, kind), align: "left", indent: 1}
	if t.Kind.IsNumber() || kind >= row.Int && kind <= row.Decimal {
		l.align = "right"
	}
	return l
}

// formatCode returns the number format. That of text keeps a spreadsheet from
// turning 0042 or a long number into something else when the cell is edited.
func formatCode(t schema.Type, kind row.Kind) string {
	switch kind {
	case row.Bool:
		return `"TRUE";"TRUE";"FALSE"` // without it, LibreOffice shows some as 1 and 0
	case row.Int, row.Decimal, row.Float:
		if t.Kind == schema.Decimal && t.Scale > 0 {
			return "0." + strings.Repeat("0", min(t.Scale, savedDecimals))
		}
		if t.Kind.IsInteger() || t.Kind == schema.Decimal && t.Precision > 0 {
			return "0"
		}
		return ""
	case row.Date:
		return "yyyy-mm-dd"
	case row.Time:
		return "hh:mm:ss"
	case row.DateTime, row.Instant:
		return "yyyy-mm-dd hh:mm:ss"
	default:
		return textFormat
	}
}

// usualKind is the kind of value that a person types into a column.
func usualKind(t schema.Type) row.Kind {
	switch {
	case t.Kind == schema.Boolean:
		return row.Bool
	case t.Kind.IsNumber(), t.Kind == schema.Other:
		return row.Float
	case t.Kind == schema.Date:
		return row.Date
	case t.Kind == schema.Time:
		return row.Time
	case t.Kind.IsTemporal():
		return row.DateTime
	default:
		return row.Text
	}
}

func headerLook(column *grid.Column) look {
	header := look{format: textFormat, align: "left", indent: 1, ink: "FFFFFF", paper: "2F5079", bold: true}
	if column.Type.Kind.IsNumber() {
		header.align = "right" // clear of the filter's button
		header.indent = 2
	}
	if column.Ignored {
		header.paper = "6B7280"
	} else if column.Key {
		header.paper = "1B2F4A"
	}
	return header
}

func (w *Writer) columnWriters(outline *grid.Outline) []columnWriter {
	columns := make([]columnWriter, len(outline.Columns))
	for i := range columns {
		column := &outline.Columns[i]
		out := &columns[i]
		out.reference = `<c r="` + row.ColumnLetters(i+1)
		out.kind = column.Type.Kind
		out.header = styleAttribute(w.styles.style(0, headerLook(column)))
		for kind := row.Bool; kind <= row.Instant; kind++ {
			cell := lookOf(column.Type, kind)
			if column.Ignored {
				cell.ink = "9C0006"
			} else if column.Link {
				cell.ink = "0563C1"
			}
			id := w.styles.style(0, cell)
			out.styles[kind] = styleAttribute(id)
			if kind == usualKind(column.Type) {
				out.style = id
			}
		}
		out.widest = textWidth(column.Name) + filterButton
		if kind := usualKind(column.Type); kind >= row.Date {
			out.widest = max(out.widest, len(formatCode(column.Type, kind)))
		}
	}
	return columns
}

func styleAttribute(id int) string { return `" s="` + strconv.Itoa(id) + `"` }

func shownWidth(v row.Value) int {
	if v.Kind() == row.Float {
		return min(len(v.String()), shownDigits)
	}
	return textWidth(v.String())
}

// textWidth is about how many digits the text is as wide as.
func textWidth(text string) int {
	tenths := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case tenths >= widest*10:
			return widest
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			tenths += 20
		case r >= 'A' && r <= 'Z':
			tenths += 12
		default:
			tenths += 10
		}
	}
	return (tenths + 9) / 10
}
