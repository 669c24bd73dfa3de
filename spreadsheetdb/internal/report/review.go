package report

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xlsx"
)

const (
	summarySheet = "Summary"
	// reviewMark is a hidden sheet by which a review is known.
	reviewMark = "__schemactl_changes"
	// shownNull tells NULL from empty text, and from a cell that has not changed.
	shownNull = "∅"
	// longestShown is how many characters surely fit in a cell.
	longestShown = 16_000
)

// Review writes changes as a workbook with a sheet for each table, and old beside new.
type Review struct {
	writer *xlsx.Writer
	namer  *output.Namer
	dryRun bool

	table dialect.ChangedTable
	// sheet is nil until the table has a change.
	sheet   *xlsx.ColoredSheet
	tallies []tally
	// cells and colors hold the row that is being made.
	cells  []row.Value
	colors []xlsx.Colors
}

var _ dialect.ChangeLog = (*Review)(nil)

// tally counts the changes on a sheet.
type tally struct {
	table, sheet               string
	inserted, updated, deleted int64
}

// NewReview starts a workbook. dryRun marks changes that are not made.
func NewReview(to io.Writer, dryRun bool) *Review {
	return &Review{writer: xlsx.NewWriter(to), namer: output.NewNamer(xlsx.Format), dryRun: dryRun}
}

// IsReview reports whether a file is one.
func IsReview(ctx context.Context, path string) bool {
	return book.HasSheet(ctx, path, func(s *grid.Sheet) bool { return s.Name == reviewMark })
}

// Table implements [dialect.ChangeLog].
func (r *Review) Table(table dialect.ChangedTable) error {
	r.table = table
	return r.endSheet()
}

func (r *Review) endSheet() error {
	sheet := r.sheet
	r.sheet = nil
	if sheet == nil {
		return nil
	}
	return sheet.End()
}

// startSheet numbers the sheets, so that those of one table stay apart.
func (r *Review) startSheet() (err error) {
	name := r.namer.Name(fmt.Sprint(len(r.tallies)+1, " ", r.table.Name))
	r.tallies = append(r.tallies, tally{table: r.table.Name.String(), sheet: name})
	titles := []string{"change"}
	for _, at := range r.table.Key {
		titles = append(titles, r.table.Columns[at].Name)
	}
	for at, c := range r.table.Columns {
		if !slices.Contains(r.table.Key, at) {
			titles = append(titles, c.Name+" (old)", c.Name+" (new)")
		}
	}
	r.sheet, err = r.writer.StartColored(&grid.Outline{Name: name, Columns: grid.TextColumns(titles...)}, 1+len(r.table.Key))
	return err
}

// Row implements [dialect.ChangeLog].
func (r *Review) Row(old, next []row.Value) error {
	if r.sheet == nil || r.sheet.IsFull() {
		if err := r.endSheet(); err != nil {
			return err
		}
		if err := r.startSheet(); err != nil {
			return err
		}
	}
	r.startRow(old, next)
	for at := range r.table.Columns {
		switch {
		case slices.Contains(r.table.Key, at):
		case old != nil && next != nil && old[at] == next[at]:
			r.addCell(old, at, xlsx.Grey)
			r.addCell(nil, at, xlsx.Grey)
		default:
			r.addCell(old, at, xlsx.Red)
			r.addCell(next, at, xlsx.Green)
		}
	}
	return r.sheet.Add(r.cells, r.colors)
}

// startRow counts a change, and adds the cells that say what it is and to which row.
func (r *Review) startRow(old, next []row.Value) {
	counts := &r.tallies[len(r.tallies)-1]
	var action string
	var colors xlsx.Colors
	whole := next
	switch {
	case old == nil:
		counts.inserted++
		action = "insert"
		colors = xlsx.Green
	case next == nil:
		counts.deleted++
		action = "delete"
		colors = xlsx.Red
		whole = old
	default:
		counts.updated++
		action = "update"
	}
	r.cells = append(r.cells[:0], row.NewText(action))
	r.colors = append(r.colors[:0], colors)
	for _, at := range r.table.Key {
		r.addCell(whole, at, colors)
	}
}

// addCell adds an empty one for a row or a value that is not there.
func (r *Review) addCell(values []row.Value, at int, colors xlsx.Colors) {
	var shown row.Value
	switch {
	case values == nil || values[at].IsAbsent():
		colors = xlsx.Colors{}
	case values[at].IsNull():
		shown = row.NewText(shownNull)
	case values[at].Kind() == row.Int:
		shown = values[at]
	default: // as text, every digit shows
		shown = row.NewText(names.Abridge(values[at].String(), longestShown))
	}
	r.cells = append(r.cells, shown)
	r.colors = append(r.colors, colors)
}

// Finish writes the workbook, which opens on a summary.
func (r *Review) Finish() error {
	if err := r.endSheet(); err != nil {
		return err
	}
	if err := r.writeSummary(); err != nil {
		return err
	}
	mark := &grid.Outline{Name: reviewMark, Columns: grid.TextColumns("changes"), Hidden: true}
	if err := r.writer.WriteSheet(mark, row.FromRows(nil)); err != nil {
		return err
	}
	r.writer.OpenAt(summarySheet)
	return r.writer.Finish()
}

func (r *Review) writeSummary() error {
	outline := &grid.Outline{Name: summarySheet, Columns: grid.TextColumns("Table", "Sheet")}
	titles := []string{"Inserted", "Updated", "Deleted"}
	if r.dryRun {
		titles = []string{"To insert", "To update", "To delete"}
	}
	for _, title := range titles {
		outline.Columns = append(outline.Columns, grid.Column{Name: title, Type: schema.Type{Kind: schema.BigInt}})
	}
	var rows [][]row.Value
	for _, t := range r.tallies {
		rows = append(rows,
			[]row.Value{row.NewText(t.table), row.NewText(t.sheet), row.NewInt(t.inserted), row.NewInt(t.updated), row.NewInt(t.deleted)})
	}
	legend := make([]row.Value, len(outline.Columns))
	legend[0] = row.NewText("Red is the old value and green the new. Grey has not changed. " + shownNull + " is NULL.")
	return r.writer.WriteSheet(outline, row.FromRows(nil, append(rows, make([]row.Value, len(legend)), legend)...))
}

// Close deletes the temporary files.
func (r *Review) Close() error { return r.writer.Close() }
