package grid

import (
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Writer writes the sheets of one file, one after another.
type Writer interface {
	// WriteSheet writes a header and the rows, and closes the reader. Values
	// that the format cannot hold are returned as [*row.Problems].
	WriteSheet(outline *Outline, rows row.Reader) error
	// Finish completes the file. Without it, what was written is of no use.
	Finish() error
	io.Closer
}

// Outline describes a sheet to be written. A format uses what it can show.
type Outline struct {
	Name    string
	Columns []Column
	// Escapes asks for text to go through [Escape].
	Escapes bool
	Hidden  bool
	// Remarks holds a comment to go above each of the first rows. One that starts with a line end is set off by a blank line.
	Remarks []string
	// Continue names a further sheet for rows that do not fit.
	Continue func() string
}

// Column describes a column to be written.
type Column struct {
	Name string
	Type schema.Type
	// Note explains the column to whoever fills it.
	Note string
	// Key marks a column that identifies a row in messages.
	Key bool
	// Ignored marks a column whose cells are only for reading.
	Ignored bool
	// Link marks a column whose cells lead elsewhere.
	Link bool
	// Nested marks text that is JSON, and may be written as a map.
	Nested bool
	// Lookup is where the column's values come from, if anywhere.
	Lookup Lookup
}

// Lookup is a column, from 1, of a sheet.
type Lookup struct {
	Sheet  string
	Column int
}

// TextColumns returns columns of text with these names.
func TextColumns(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Type: schema.Type{Kind: schema.Text}}
	}
	return columns
}

// Text returns the cell for a text.
func (o *Outline) Text(text string, medium Medium) string {
	if o.Escapes {
		return Escape(text, medium)
	}
	return text
}

// NeedsMarker reports whether a row would be skipped as blank unless its first
// cell is the [NullMarker].
func (o *Outline) NeedsMarker(values []row.Value) bool {
	return o.Escapes && !slices.ContainsFunc(values, func(v row.Value) bool { return !v.IsNull() })
}

// WriteLines writes each row as appendRow gives it, and closes the reader.
func WriteLines(w io.Writer, rows row.Reader, appendRow func(to []byte, values []row.Value) []byte) error {
	var buffer []byte
	return row.Each(rows, func(batch *row.Batch) error {
		buffer = buffer[:0]
		for i := range batch.Len() {
			start := len(buffer)
			if buffer = appendRow(buffer, batch.Row(i)); len(buffer)-start > MaxCell {
				return fmt.Errorf("%s: the row takes more than the limit of %d MiB, so it could not be read back; export to .sql, or "+
					"leave the column out with --exclude",
					batch.Place(i, -1), MaxCell>>20)
			}
		}
		_, err := w.Write(buffer)
		return err
	})
}

// IsLiteral reports whether JSON and YAML write the value without quotes.
func IsLiteral(v row.Value) bool {
	switch v.Kind() {
	case row.Bool, row.Int, row.Decimal:
		return true
	case row.Float:
		return v.Float()*0 == 0 // finite
	default:
		return false
	}
}
