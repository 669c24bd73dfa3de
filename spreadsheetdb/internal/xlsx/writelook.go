package xlsx

import (
	"strconv"
	"strings"
	"unicode/utf8"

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

// columnSort is all that the styles of a column depend on.
type columnSort struct {
	kind               schema.Kind
	precision, scale   int
	key, ignored, link bool
}

func (w *Writer) columnWriters(outline *grid.Outline) []columnWriter {
	columns := make([]columnWriter, len(outline.Columns))
	for i := range columns {
		column := &outline.Columns[i]
		sort := columnSort{column.Type.Kind, column.Type.Precision, column.Type.Scale, column.Key, column.Ignored, column.Link}
		out, known := w.blanks[sort]
		if !known {
			out = w.blankWriter(column)
			w.blanks[sort] = out
		}
		out.reference = `<c r="` + row.ColumnLetters(i+1)
		out.widest = max(out.widest, textWidth(column.Name)+filterButton)
		columns[i] = out
	}
	return columns
}

// blankWriter returns the writer for a column, as far as its name and its place do not matter.
func (w *Writer) blankWriter(column *grid.Column) columnWriter {
	out := columnWriter{kind: column.Type.Kind, header: w.attributeFor(headerLook(column))}
	usual := usualKind(column.Type)
	for kind := row.Bool; kind <= row.Instant; kind++ {
		cell := lookOf(column.Type, kind)
		if column.Ignored {
			cell.ink = "9C0006"
		} else if column.Link {
			cell.ink = "0563C1"
		}
		out.styles[kind] = w.attributeFor(cell)
		if kind == usual {
			out.style = w.styles.style(0, cell)
		}
	}
	if usual >= row.Date {
		out.widest = len(formatCode(column.Type, usual))
	}
	return out
}

// attributeFor returns the style of a look, as a [columnWriter] keeps it.
func (w *Writer) attributeFor(l look) string {
	attribute := w.attributes[l]
	if attribute == "" {
		attribute = `" s="` + strconv.Itoa(w.styles.style(0, l)) + `"`
		w.attributes[l] = attribute
	}
	return attribute
}

func shownWidth(v row.Value) int {
	var buffer [40]byte
	switch v.Kind() {
	case row.Text, row.Bytes, row.Invalid:
		return textWidth(v.String())
	case row.Float:
		return min(len(v.Append(buffer[:0])), shownDigits)
	default:
		return min(len(v.Append(buffer[:0])), widest)
	}
}

// textWidth is about how many digits the text is as wide as.
func textWidth(text string) int {
	tenths := 0
	for _, r := range text {
		switch {
		case tenths >= widest*10:
			return widest
		case r >= utf8.RuneSelf && isWide(r):
			tenths += 20
		case r >= 'A' && r <= 'Z':
			tenths += 12
		default:
			tenths += 10
		}
	}
	return (tenths + 9) / 10
}

func isWide(r rune) bool {
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}
