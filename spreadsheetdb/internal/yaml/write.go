package yaml

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Writer is a [grid.Writer] for a map from sheet name to rows, in block style.
type Writer struct{ To io.Writer }

// WriteSheet implements [grid.Writer].
func (w *Writer) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	keys := make([][]byte, len(outline.Columns))
	lead := "  - "
	for i := range keys {
		keys[i] = append(appendScalar([]byte(lead), outline.Text(outline.Columns[i].Name, grid.ForRecords)), ": "...)
		lead = "    "
	}
	name, started := appendScalar(nil, outline.Name), false
	err := grid.WriteLines(w.To, rows, func(to []byte, values []row.Value) []byte {
		if !started {
			to, started = append(append(to, name...), ":\n"...), true
		}
		for i, v := range values {
			to = append(appendCell(append(to, keys[i]...), outline, &outline.Columns[i], v), '\n')
		}
		return to
	})
	if err == nil && !started {
		_, err = w.To.Write(append(name, ": []\n"...))
	}
	return err
}

func appendCell(to []byte, outline *grid.Outline, column *grid.Column, v row.Value) []byte {
	switch {
	case v.IsNull():
		return append(to, "null"...)
	case column.Nested && isFlowMap(v.Text()):
		return v.Append(to)
	case v.Kind() == row.Float && grid.IsLiteral(v):
		// YAML 1.1 takes 1e+21 for text: its floats need a point.
		start := len(to)
		to = v.Append(to)
		if at := bytes.IndexByte(to[start:], 'e'); at >= 0 && bytes.IndexByte(to[start:], '.') < 0 {
			return slices.Insert(to, start+at, '.', '0')
		}
		return to
	case grid.IsLiteral(v), v.Kind() == row.Date:
		return v.Append(to)
	case v.Kind() > row.Date && v.Kind() <= row.Instant:
		return append(v.Append(append(to, '"')), '"')
	case v.Kind() == row.Text:
		return appendScalar(to, outline.Text(v.Text(), grid.ForRecords))
	default:
		return appendScalar(to, v.String())
	}
}

// isFlowMap reports whether a JSON object is YAML as well. YAML refuses some
// raw characters, and reads JSON's surrogate pairs differently.
func isFlowMap(json string) bool {
	return !strings.Contains(strings.ToLower(json), `\ud`) && !strings.Contains(json, `\/`) &&
		!strings.ContainsFunc(json, func(r rune) bool { return !strconv.IsPrint(r) })
}

// appendScalar quotes text unless every version of YAML reads it as that text.
// Go's escapes are a subset of YAML's.
func appendScalar(to []byte, text string) []byte {
	if isPlain(text) {
		return append(to, text...)
	}
	return strconv.AppendQuote(to, text)
}

func isPlain(text string) bool {
	isLetter := func(c byte) bool { return c|0x20-'a' < 26 }
	if text == "" || !isLetter(text[0]) && !strings.HasPrefix(text, "__") || text[len(text)-1] == ' ' {
		return false
	}
	for i := range len(text) {
		if c := text[i]; !isLetter(c) && c-'0' > 9 && strings.IndexByte(" _-.@/", c) < 0 {
			return false
		}
	}
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
			return false
		}
	}
	return !strings.HasPrefix(text, "__") || strings.ContainsFunc(text, func(r rune) bool { return r >= 'a' })
}

// Finish implements [grid.Writer].
func (*Writer) Finish() error { return nil }

// Close implements [grid.Writer].
func (*Writer) Close() error { return nil }
