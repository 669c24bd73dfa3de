package yaml

import (
	"io"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Writer is a [grid.Writer] for a map from sheet name to rows, in block style.
type Writer struct{ To io.Writer }

var _ grid.Writer = (*Writer)(nil)

// WriteSheet implements [grid.Writer].
func (w *Writer) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	const indent = "  "
	keys := headerKeys(outline)
	name := appendScalar(nil, outline.Name)
	count := 0
	err := grid.WriteLines(w.To, rows, func(to []byte, values []row.Value) []byte {
		if count == 0 {
			to = append(append(to, name...), ":\n"...)
		}
		if count < len(outline.Remarks) {
			to = appendRemark(to, indent, outline.Remarks[count])
		}
		count++
		return appendBlockRow(to, outline, indent, keys, values)
	})
	if err == nil && count == 0 {
		_, err = w.To.Write(append(name, ": []\n"...))
	}
	return err
}

func appendRemark(to []byte, indent, remark string) []byte {
	for line := range strings.Lines(remark) {
		if line = names.Printable(strings.TrimSpace(line)); line != "" {
			to = append(to, indent+"# "+line...)
		}
		to = append(to, '\n')
	}
	return to
}

func headerKeys(outline *grid.Outline) [][]byte {
	keys := make([][]byte, len(outline.Columns))
	for i := range keys {
		keys[i] = appendScalar(nil, outline.Text(outline.Columns[i].Name, grid.ForRecords))
	}
	return keys
}

// appendBlockRow appends an item of a list whose dashes have an indent.
func appendBlockRow(to []byte, outline *grid.Outline, indent string, keys [][]byte, values []row.Value) []byte {
	lead := "- "
	keyIndent := indent + "  "
	for i, v := range values {
		if v.IsNull() && outline.Columns[i].Nested {
			continue
		}
		to = append(append(append(append(to, indent...), lead...), keys[i]...), ':')
		to = append(appendBlockCell(to, outline, i, keyIndent, v), '\n')
		lead = "  "
	}
	return to
}

// writeFlowSheet writes a member of a map in flow style.
func writeFlowSheet(w io.Writer, outline *grid.Outline, rows row.Reader) error {
	keys := headerKeys(outline)
	before := string(appendScalar(nil, outline.Name)) + ": ["
	end := before + "]"
	err := grid.WriteLines(w, rows, func(to []byte, values []row.Value) []byte {
		to = append(append(to, before...), flowRow(outline, keys, values)...)
		before = ",\n  "
		end = "]"
		return to
	})
	if err == nil {
		_, err = io.WriteString(w, end)
	}
	return err
}

func flowRow(outline *grid.Outline, keys [][]byte, values []row.Value) string {
	text := []byte("{")
	for i, v := range values {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = appendFlowCell(append(append(text, keys[i]...), ": "...), outline, i, v)
	}
	return string(text) + "}"
}

// appendBlockCell appends what follows the colon of a key that has an indent.
func appendBlockCell(to []byte, outline *grid.Outline, column int, indent string, v row.Value) []byte {
	if outline.Columns[column].Nested && !v.IsNull() {
		return nestedOf(v.Text()).appendBlock(to, indent)
	}
	return appendFlowCell(append(to, ' '), outline, column, v)
}

func appendFlowCell(to []byte, outline *grid.Outline, column int, v row.Value) []byte {
	switch {
	case v.IsNull():
		return append(to, "null"...)
	case outline.Columns[column].Nested:
		return nestedOf(v.Text()).appendFlow(to)
	case v.Kind() == row.Float && grid.IsLiteral(v):
		return appendNumber(to, v.String())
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

// appendNumber gives 1e+21 a point, without which YAML 1.1 takes it for text.
func appendNumber(to []byte, number string) []byte {
	if at := strings.IndexByte(number, 'e'); at >= 0 && !strings.Contains(number, ".") {
		number = number[:at] + ".0" + number[at:]
	}
	return append(to, number...)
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
		if c := text[i]; !isLetter(c) && c-'0' > 9 && strings.IndexByte(" _-.@/()", c) < 0 {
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
