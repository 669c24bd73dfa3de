// Package report writes a copy of a source in which the bad cells are marked, and gathers the rows that a load rejects.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xlsx"
)

// mostLinks is about how many links Excel allows on a sheet.
const mostLinks = 65_000

// Check refuses a path that [Write] would: one that is not xlsx, or that holds anything but an earlier report.
func Check(ctx context.Context, path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".xlsx") {
		return fmt.Errorf("%s: a report is an .xlsx file", path)
	}
	return book.CheckReplaceable(ctx, path, "a report", func(s *grid.Sheet) bool { return s.Name == reserved.Problems })
}

// Write writes a sheet that lists the problems and, unless the source is nil, a copy of that with its bad cells marked.
func Write(ctx context.Context, source *book.Book, problems *row.Problems, path string) error {
	if err := Check(ctx, path); err != nil {
		return err
	}
	r := &report{problems: problems, book: new(grid.Book), marks: map[*grid.Sheet]xlsx.Marks{}, names: map[*grid.Sheet]string{}}
	if source != nil {
		// A file that cannot be read at all is itself the problem that is listed.
		if raw, err := source.Raw(ctx); err == nil {
			r.book = raw
		}
	}
	defer r.book.Close()
	r.place()
	staged, err := atomicfile.Create(path, true)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if r.book.Sheets != nil && strings.EqualFold(filepath.Ext(source.Files[0].Name), ".xlsx") {
		err = r.markCopy(ctx, source.Files[0].Input, staged)
	} else {
		err = r.writeAnew(ctx, staged)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return staged.Commit()
}

type report struct {
	problems *row.Problems
	book     *grid.Book
	marks    map[*grid.Sheet]xlsx.Marks
	// spots holds each problem's cell, and names each sheet's name in the report.
	spots []spot
	names map[*grid.Sheet]string
}

type spot struct {
	sheet *grid.Sheet
	cell  xlsx.Cell
}

// place finds each problem's cell. One that concerns a whole row has the first.
func (r *report) place() {
	r.spots = make([]spot, len(r.problems.List))
	for i, problem := range r.problems.List {
		at := slices.IndexFunc(r.book.Sheets, func(s *grid.Sheet) bool {
			return s.File == problem.File && (s.Name == problem.Sheet || s.Nameless)
		})
		cell := xlsx.ParseCell(problem.Cell)
		if cell.Line = cmp.Or(cell.Line, problem.Row); at < 0 || cell.Line == 0 {
			continue
		}
		s := r.book.Sheets[at]
		if s.Nameless {
			r.names[s] = problem.Table // the file's own name may not be the table's
		}
		if s.Shape == grid.Objects {
			cell.Line++
			cell.Column = 1 + slices.IndexFunc(s.Keys, func(key string) bool { return names.Fold(key) == names.Fold(problem.Column) })
		}
		cell.Column = max(cell.Column, 1)
		if r.marks[s] == nil {
			r.marks[s] = xlsx.Marks{}
		}
		r.marks[s][cell] = append(r.marks[s][cell], problem.Message)
		r.spots[i] = spot{s, cell}
	}
}

// markCopy keeps an xlsx file's formatting and formulas.
func (r *report) markCopy(ctx context.Context, in *input.Input, to io.Writer) error {
	editor, err := xlsx.Edit(ctx, in, to)
	if err != nil {
		return err
	}
	defer editor.Close()
	for _, s := range r.book.Sheets {
		r.names[s] = s.Name
		if s.Name != reserved.Problems {
			if err := editor.Mark(s.Name, r.marks[s]); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(editor.RemoveSheet(reserved.Problems), editor.WriteSheet(r.summary())); err != nil {
		return err
	}
	r.link(editor.Writer)
	return editor.Finish()
}

// writeAnew copies only the values.
func (r *report) writeAnew(ctx context.Context, to io.Writer) error {
	writer := xlsx.NewWriter(to)
	defer writer.Close()
	namer := output.NewNamer(xlsx.Format)
	sheets := slices.DeleteFunc(slices.Clone(r.book.Sheets), func(s *grid.Sheet) bool { return s.Name == reserved.Problems })
	for _, s := range sheets {
		if !strings.HasPrefix(s.Name, "__") || len(s.Name) > output.LongestSheet {
			r.names[s] = namer.Name(cmp.Or(r.names[s], s.Name))
		} else {
			r.names[s] = s.Name
		}
	}
	if err := writer.WriteSheet(r.summary()); err != nil {
		return err
	}
	for _, s := range sheets {
		if err := writer.WriteCopy(ctx, r.names[s], s, r.marks[s], reserved.Is(s.Name)); err != nil {
			return err
		}
	}
	r.link(writer)
	return writer.Finish()
}

func (r *report) summary() (*grid.Outline, row.Reader) {
	text := func(text string) row.Value {
		const longest = 1000
		if runes := []rune(names.Printable(text)); len(runes) > longest {
			return row.NewText(string(runes[:longest]) + "...")
		} else if len(runes) > 0 {
			return row.NewText(string(runes))
		}
		return row.Value{}
	}
	var rows [][]row.Value
	for i, problem := range r.problems.List {
		where := problem.Place
		if s := r.spots[i]; s.sheet != nil {
			where = row.Place{Sheet: r.names[s.sheet], Cell: s.cell.String()}
		}
		place := cmp.Or(where.String(), problem.Table)
		rows = append(rows, []row.Value{text(place), text(problem.Column), text(problem.Value), text(problem.Message)})
	}
	if more := r.problems.Total - int64(len(rows)); more > 0 {
		rows = append(rows, []row.Value{{}, {}, {}, text("... and " + names.Number(more) + " more")})
	} else if len(rows) == 0 {
		rows = append(rows, []row.Value{{}, {}, {}, text("No problems were found.")})
	}
	outline := &grid.Outline{Name: reserved.Problems, Columns: grid.TextColumns("cell", "column", "value", "problem")}
	outline.Columns[0].Link = true
	return outline, row.FromRows(nil, rows...)
}

func (r *report) link(writer *xlsx.Writer) {
	writer.OpenAt(reserved.Problems)
	for i, s := range r.spots[:min(len(r.spots), mostLinks)] {
		if s.sheet != nil {
			writer.Link(reserved.Problems, xlsx.Cell{Line: int64(i) + 2, Column: 1}, r.names[s.sheet], s.cell)
		}
	}
}
