package csv

import (
	"bufio"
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
	ctx    context.Context
	old    *input.Input
	syntax Syntax
	to     io.WriteCloser
}

var _ grid.Editor = (*editor)(nil)

func edit(ctx context.Context, in *input.Input, syntax Syntax, to io.Writer) (grid.Editor, error) {
	sample, err := readSample(ctx, in)
	if err != nil {
		return nil, err
	}
	e := &editor{ctx: ctx, old: in}
	if e.syntax, err = detect(sample, len(sample) < sampleSize, syntax); err != nil {
		return nil, err
	}
	e.to, err = in.Encoder(ctx, to)
	return e, err
}

// A record is a row as it is written.
type record struct {
	line int64
	text string
	// end is its line end, which the last may lack.
	end   string
	cells []row.Value
}

func (e *editor) eachRecord(do func(r record)) (err error) {
	c := &cursor{parser: newParser(e.syntax)}
	if c.text, err = e.old.Text(e.ctx); err != nil {
		return err
	}
	defer c.Close()
	for err == nil && (c.rest != "" || !c.final) {
		r := record{line: c.line + 1}
		before := c.rest
		if err = c.fields(); errors.Is(err, errShort) {
			err = c.refill()
		} else if err == nil {
			whole := before[:len(before)-len(c.rest)]
			r.text = strings.TrimSuffix(strings.TrimSuffix(whole, "\n"), "\r")
			r.end = whole[len(r.text):]
			r.cells = c.cells
			do(r)
		}
	}
	return err
}

// width returns the last column that has anything in it, from the header down. It matters only to new columns.
func (e *editor) width(edit *grid.SheetEdit) (int, error) {
	width := slices.Max(edit.Cells)
	if !slices.Contains(edit.Cells, 0) {
		return width, nil
	}
	err := e.eachRecord(func(r record) {
		for at := len(r.cells); at > width && r.line >= edit.Header; at-- {
			if !r.cells[at-1].IsNull() {
				width = at
			}
		}
	})
	return width, err
}

// EditSheet implements [grid.Editor].
func (e *editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	width, err := e.width(edit)
	if err != nil {
		return "", err
	}
	s := &splicer{SheetEdit: edit, parser: newParser(e.syntax), width: width, cells: edit.PlaceColumns(width)}
	s.final = true
	changes := edit.Changes()
	added := edit.Added.Cursor()
	out := bufio.NewWriter(e.to)
	write := func(text, end string) { _, _ = out.WriteString(text + end) } // Flush reports any failure
	lineEnd := "\n"
	err = e.eachRecord(func(r record) {
		lineEnd = cmp.Or(r.end, lineEnd)
		addsBelow := r.line == edit.Last && edit.Added.Len() > 0
		if addsBelow {
			r.end = lineEnd
		}
		switch change, edited := changes.At(r.line); {
		case r.line == edit.Header:
			write(s.row(r.text, edit.HeaderRow()), r.end)
		case change != nil:
			write(s.row(r.text, change), r.end)
		case edited: // it is removed
		case edit.Dropped != nil && r.line > edit.Header && r.line <= edit.Last:
			write(s.join(s.split(r.text)), r.end)
		default:
			write(r.text, r.end)
		}
		if !addsBelow {
			return
		}
		// A new row has as many fields as the last, which may end in a delimiter.
		blank := strings.Repeat(e.syntax.Delimiter, max(len(r.cells), s.width)-1)
		for added.Next() {
			write(s.row(blank, &added.Row), lineEnd)
		}
	})
	return cmp.Or(edit.NewName, edit.Sheet), errors.Join(err, changes.Err, added.Err, out.Flush())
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
func (e *editor) Finish() error { return e.to.Close() }

// Close implements [grid.Writer].
func (*editor) Close() error { return nil }
