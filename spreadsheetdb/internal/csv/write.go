package csv

import (
	"bytes"
	"io"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Writer is a [grid.Writer] for the one sheet of a delimited file.
type Writer struct {
	To io.Writer
	grid.Punctuation
	// padded is set for a file in which the spaces that start a field are no part of it.
	padded bool
}

var _ grid.Writer = (*Writer)(nil)

// WriteSheet implements [grid.Writer].
func (w *Writer) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	header := make([]row.Value, len(outline.Columns))
	for i := range header {
		header[i] = row.NewText(outline.Columns[i].Name)
	}
	if _, err := w.To.Write(w.appendRow(nil, outline, header)); err != nil {
		_ = rows.Close() // the first error is the one to report
		return err
	}
	return grid.WriteLines(w.To, rows, func(to []byte, values []row.Value) []byte { return w.appendRow(to, outline, values) })
}

func (w *Writer) appendRow(to []byte, outline *grid.Outline, values []row.Value) []byte {
	start := len(to)
	if outline.NeedsMarker(values) {
		to = append(to, grid.NullMarker...)
	}
	for i, v := range values {
		if i > 0 && len(w.Delimiter) == 1 {
			to = append(to, w.Delimiter[0]) // which takes no call
		} else if i > 0 {
			to = append(to, w.Delimiter...)
		}
		to = w.appendValue(to, outline, i, v)
	}
	if len(to) == start {
		to = append(to, `""`...) // other programs pass over an empty line
	}
	return append(to, '\n')
}

func (w *Writer) appendValue(to []byte, outline *grid.Outline, column int, v row.Value) []byte {
	if outline.Escapes && outline.Columns[column].Type.Kind == schema.Other {
		v = grid.MarkUntyped(v)
	}
	kind := v.Kind()
	if kind == row.Text || kind == row.Invalid || kind == row.Float && !grid.IsLiteral(v) {
		return w.appendField(to, outline.Text(v.String(), grid.ForCSV))
	}
	start := len(to)
	to = v.Append(to)
	if w.Delimiter == "," && !w.DecimalComma {
		return to
	}
	if kind == row.Float || kind == row.Decimal {
		to = w.localize(to, start)
	}
	if bytes.Contains(to[start:], []byte(w.Delimiter)) {
		return w.appendField(to[:start], string(to[start:]))
	}
	return to
}

// localize gives the number at the end of the text the file's decimal mark. Where
// either mark is usual, a zero keeps three decimals from passing for thousands.
func (w *Writer) localize(text []byte, start int) []byte {
	point := bytes.IndexByte(text[start:], '.')
	if point < 0 || !w.DecimalComma && !w.Semicolons() {
		return text
	}
	if w.DecimalComma {
		text[start+point] = ','
	}
	if decimals := text[start+point+1:]; len(decimals) == 3 && bytes.IndexByte(decimals, 'e') < 0 {
		return append(text, '0')
	}
	return text
}

// needsQuote also marks the other usual delimiters, at which a spreadsheet set for another country would split the text.
var needsQuote = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c < ' ' || strings.IndexByte(`",;|`, byte(c)) >= 0
	}
	return marks
}()

func (w *Writer) appendField(to []byte, text string) []byte {
	plain := !w.padded || !strings.HasPrefix(text, " ")
	for i := 0; plain && i < len(text); i++ {
		plain = !needsQuote[text[i]] && text[i] != w.Delimiter[0]
	}
	if plain {
		return append(to, text...)
	}
	to = append(to, '"')
	for {
		before, after, found := strings.Cut(text, `"`)
		to = append(append(to, before...), '"')
		if !found {
			return to
		}
		to = append(to, '"')
		text = after
	}
}

// Finish implements [grid.Writer].
func (*Writer) Finish() error { return nil }

// Close implements [grid.Writer].
func (*Writer) Close() error { return nil }
