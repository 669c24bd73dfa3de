package json

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Writer is a [grid.Writer] for a map from sheet name to rows, one row a line.
type Writer struct {
	To io.Writer
	// Lines writes JSON Lines, which hold one sheet.
	Lines bool

	sheets int
}

var _ grid.Writer = (*Writer)(nil)

// WriteSheet implements [grid.Writer].
func (w *Writer) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	if w.Lines {
		appendObject := objectAppender(outline)
		return grid.WriteLines(w.To, rows, func(to []byte, values []row.Value) []byte {
			return append(appendObject(to, values), '\n')
		})
	}
	if _, err := io.WriteString(w.To, w.member(outline.Name)); err != nil {
		return errors.Join(err, rows.Close())
	}
	return writeList(w.To, outline, rows)
}

func objectAppender(outline *grid.Outline) func(to []byte, values []row.Value) []byte {
	keys := make([][]byte, len(outline.Columns))
	for i := range keys {
		keys[i] = append(appendString(nil, outline.Text(outline.Columns[i].Name, grid.ForRecords)), ": "...)
	}
	return func(to []byte, values []row.Value) []byte {
		to = append(to, '{')
		for i, v := range values {
			if i > 0 {
				to = append(to, ", "...)
			}
			to = appendValue(append(to, keys[i]...), outline, &outline.Columns[i], v)
		}
		return append(to, '}')
	}
}

// writeList writes the value of a sheet's member.
func writeList(w io.Writer, outline *grid.Outline, rows row.Reader) error {
	appendObject := objectAppender(outline)
	before := "[\n    "
	end := "[]"
	err := grid.WriteLines(w, rows, func(to []byte, values []row.Value) []byte {
		to = append(to, before...)
		before = ",\n    "
		end = "\n  ]"
		return appendObject(to, values)
	})
	if err == nil {
		_, err = io.WriteString(w, end)
	}
	return err
}

// member returns what comes before the value of the next member of the map.
func (w *Writer) member(name string) string {
	text := ",\n  "
	if w.sheets++; w.sheets == 1 {
		text = "{\n  "
	}
	return text + string(appendString(nil, name)) + ": "
}

// isCompact reports whether text is an object or a list as the reader gives one.
func isCompact(text string) bool {
	if text == "" || text[0] != '{' && text[0] != '[' {
		return false
	}
	value := jsontext.Value(text)
	return value.Compact() == nil && string(value) == text
}

func appendValue(to []byte, outline *grid.Outline, column *grid.Column, v row.Value) []byte {
	switch {
	case v.IsNull():
		return append(to, "null"...)
	case grid.IsLiteral(v), column.Nested:
		return v.Append(to)
	case v.Kind() >= row.Date && v.Kind() <= row.Instant:
		return append(v.Append(append(to, '"')), '"')
	case v.Kind() == row.Text:
		return appendString(to, outline.Text(v.Text(), grid.ForRecords))
	default:
		return appendString(to, v.String())
	}
}

func appendString(to []byte, text string) []byte {
	to, _ = jsontext.AppendQuote(to, text) // it fails only on invalid UTF-8, which Escape has spelled out
	return to
}

// Finish implements [grid.Writer].
func (w *Writer) Finish() (err error) {
	if !w.Lines {
		_, err = io.WriteString(w.To, "\n}\n")
	}
	return err
}

// Close implements [grid.Writer].
func (*Writer) Close() error { return nil }
