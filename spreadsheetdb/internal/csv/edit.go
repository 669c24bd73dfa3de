package csv

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// An editor copies delimited text, and spells anew only the fields that change.
type editor struct {
	to     io.Writer
	old    *input.Whole
	syntax Syntax
	text   []byte
}

var _ grid.Editor = (*editor)(nil)

func edit(ctx context.Context, in *input.Input, syntax Syntax, to io.Writer) (grid.Editor, error) {
	old, err := in.ReadWhole(ctx)
	if err != nil {
		return nil, err
	}
	syntax, err = detect(old.Text[:min(len(old.Text), sampleSize)], len(old.Text) < sampleSize, syntax)
	return &editor{to: to, old: old, syntax: syntax}, err
}

// A record is a row as it is written.
type record struct {
	line int64
	text string
	// end is its line end, which the last may lack.
	end string
}

// records splits the text, and also returns the last column that has anything in it below a line.
func (e *editor) records(header int64) (records []record, width int, err error) {
	p := newParser(e.syntax)
	p.rest = e.old.Text
	p.final = true
	for p.rest != "" {
		r := record{line: p.line + 1, text: p.rest}
		if err := p.fields(); err != nil {
			return nil, 0, err
		}
		whole := r.text[:len(r.text)-len(p.rest)]
		r.text = strings.TrimSuffix(strings.TrimSuffix(whole, "\n"), "\r")
		r.end = whole[len(r.text):]
		records = append(records, r)
		for at := len(p.cells); at > width && r.line >= header; at-- {
			if !p.cells[at-1].IsNull() {
				width = at
			}
		}
	}
	return records, width, nil
}

// EditSheet implements [grid.Editor].
func (e *editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	records, width, err := e.records(edit.Header)
	if err != nil {
		return "", err
	}
	s := &splicer{SheetEdit: edit, parser: newParser(e.syntax), width: max(width, slices.Max(edit.Cells))}
	s.final = true
	s.cells = edit.PlaceColumns(s.width)
	changes := edit.ChangesByLine()
	lineEnd := "\n"
	e.text = make([]byte, 0, len(e.old.Text))
	for _, r := range records {
		lineEnd = cmp.Or(r.end, lineEnd)
		change, edited := changes[r.line]
		switch {
		case r.line == edit.Header:
			e.text = append(e.text, s.row(r.text, edit.HeaderRow())+r.end...)
		case change != nil:
			e.text = append(e.text, s.row(r.text, change)+r.end...)
		case edited: // it is removed
		case edit.Dropped != nil && r.line > edit.Header && r.line <= edit.Last:
			e.text = append(e.text, s.join(s.split(r.text))+r.end...)
		default:
			e.text = append(append(e.text, r.text...), r.end...)
		}
		if r.line != edit.Last || len(edit.Added) == 0 {
			continue
		}
		if r.end == "" && (change != nil || !edited) {
			e.text = append(e.text, lineEnd...)
		}
		// A new row has as many fields as the last, which may end in a delimiter.
		blank := strings.Repeat(e.syntax.Delimiter, max(len(s.split(r.text)), s.width)-1)
		for _, values := range edit.Added {
			e.text = append(e.text, s.row(blank, grid.NewRow(0, values))+lineEnd...)
		}
	}
	return cmp.Or(edit.NewName, edit.Sheet), nil
}

// A splicer changes the fields of records.
type splicer struct {
	*grid.SheetEdit
	*parser
	// width is the number of old columns, and cells holds the column, from 1, for each of the outline's.
	width int
	cells []int
}

// split returns the fields of a record as they are written.
func (s *splicer) split(text string) []string {
	var fields []string
	for at := 0; at <= len(text); at += len(s.Delimiter) {
		start := at
		_, at, _ = s.field(text, start, 0) // the record has been parsed before
		fields = append(fields, text[start:at])
	}
	return fields
}

// widen splits a record, and makes room for the new columns.
func (s *splicer) widen(text string) []string {
	fields := s.split(text)
	fields = append(fields, make([]string, max(s.width-len(fields), 0))...)
	return slices.Insert(fields, s.width, make([]string, max(slices.Max(s.cells)-s.width, 0))...)
}

func (s *splicer) join(fields []string) string {
	var kept []string
	for i, field := range fields {
		if !slices.Contains(s.Dropped, i+1) {
			kept = append(kept, field)
		}
	}
	return strings.Join(kept, s.Delimiter)
}

func (s *splicer) set(fields []string, column int, v row.Value) {
	w := Writer{Punctuation: grid.Punctuation{Delimiter: s.Delimiter, DecimalComma: s.Commas[column]}, padded: s.padded}
	var text []byte
	if s.padded && s.cells[column] > 1 {
		text = []byte(" ")
	}
	fields[s.cells[column]-1] = string(w.appendValue(text, s.Outline, column, v))
}

func (s *splicer) row(text string, change *grid.RowEdit) string {
	fields := s.widen(text)
	for _, column := range change.Columns {
		s.set(fields, column, change.Values[column])
	}
	if s.Outline.NeedsMarker(change.Values) {
		fields[s.cells[0]-1] = grid.NullMarker
	}
	return s.join(fields)
}

// WriteSheet implements [grid.Writer].
func (e *editor) WriteSheet(_ *grid.Outline, rows row.Reader) error {
	return errors.Join(errors.ErrUnsupported, rows.Close())
}

// RemoveSheet implements [grid.Editor].
func (e *editor) RemoveSheet(string) error { return errors.ErrUnsupported }

// Finish implements [grid.Writer].
func (e *editor) Finish() error { return e.old.Write(e.to, e.text) }

// Close implements [grid.Writer].
func (*editor) Close() error { return nil }
