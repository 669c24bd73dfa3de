// Package survey takes a pass over the rows of a table, to learn how its values are written and to infer its types.
package survey

import (
	"context"
	"math"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/layout"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

// All is the limit of a survey of every row.
const All = math.MaxInt64

// Survey is what a pass saw in each column of a table.
type Survey struct {
	Table *layout.Table
	// Columns goes by the sheet's columns, from 0.
	Columns []cells.Column
	cells.Surroundings
	// Partial is set if the pass stopped before the end.
	Partial bool
	// Stored holds the sheet's rows, if reading them again is quicker from there.
	Stored *grid.Stored

	rows int64
}

// Run looks at up to so many rows.
func Run(ctx context.Context, t *layout.Table, limit int64) (*Survey, error) {
	pass, err := t.Open(ctx, grid.Pass{})
	if err != nil {
		return nil, err
	}
	return run(ctx, t, pass, limit, false)
}

func isTiny(t *layout.Table) bool { return t.Sheet.Size > 0 && t.Sheet.Size <= 32<<10 }

// Scan is [layout.Table.Scan]. For a tiny sheet it may also return a survey, which then costs less than another pass would.
func Scan(ctx context.Context, t *layout.Table) (*layout.Table, *Survey, error) {
	if !isTiny(t) || t.Sheet.Shape != grid.Fields {
		scanned, err := t.Scan(ctx)
		return scanned, nil, err
	}
	pass, err := t.Open(ctx, grid.Pass{})
	if err != nil {
		return nil, nil, err
	}
	s, err := run(ctx, t, pass, All, false)
	if err != nil {
		return nil, nil, err
	}
	scanned, differs, err := pass.Scanned(ctx)
	if differs || err != nil {
		return scanned, nil, err
	}
	s.Table = scanned
	return scanned, s, nil
}

func run(ctx context.Context, t *layout.Table, pass *layout.Rows, limit int64, findKey bool) (*Survey, error) {
	s := &Survey{Table: t, Columns: make([]cells.Column, len(t.Names))}
	for column, name := range t.Names {
		s.Columns[column].Settings = t.Columns[column]
		if findKey && names.Fold(name) == "id" {
			s.Columns[column].Keys = cells.NewKeySet()
		}
	}
	source := &batcher{ctx: ctx, pass: pass, width: len(s.Columns), limit: limit, singly: isTiny(t)}
	rows := row.Reader(source)
	// Parsing takes about as long as looking at the cells, so each has a goroutine.
	if !source.singly {
		rows = row.Prefetch(source)
	}
	err := row.Each(rows, func(batch *row.Batch) error {
		for i, line := range batch.Lines {
			for column, cell := range batch.Row(i) {
				if !cell.IsNull() {
					s.Columns[column].Add(line, cell)
				}
			}
		}
		return nil
	})
	s.rows = source.count
	s.Partial = source.partial
	s.Surroundings = cells.SurroundingsOf(t.Sheet, s.Columns)
	return s, t.Sheet.Fail(err)
}

// ForInference surveys every row, and completes the table's layout on the way. It fails with all that stands in the way
// of inferring the table.
func ForInference(ctx context.Context, t *layout.Table, store *grid.Store) (*Survey, error) {
	if t.Sheet.Types != nil {
		return &Survey{Table: t}, nil
	}
	// Only a spreadsheet may have more in the way, and text may come from a program that never ends.
	if t.Doubt != nil && t.Sheet.Shape != grid.Cells {
		return nil, t.Doubt
	}
	cursor, err := t.Sheet.Open(ctx, grid.Pass{})
	if err != nil {
		return nil, t.Sheet.Fail(err)
	}
	var stored *grid.Stored
	if t.Sheet.Costly {
		stored = store.NewSheet()
		cursor = stored.Copy(cursor)
	}
	pass := t.Rows(cursor)
	s, err := run(ctx, t, pass, All, true)
	if err != nil {
		return nil, err
	}
	var problems row.Problems
	_ = grid.Collect(&problems, t.Doubt)
	scanned, differs, err := pass.Scanned(ctx)
	if err := grid.Collect(&problems, err); err != nil {
		return nil, err
	}
	if differs {
		if s, err = runAgain(ctx, scanned, stored); grid.Collect(&problems, err) != nil {
			return nil, err
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	s.Table = scanned
	s.Stored = stored
	return s, nil
}

func runAgain(ctx context.Context, t *layout.Table, stored *grid.Stored) (*Survey, error) {
	open := t.Sheet.Open
	if stored != nil {
		open = stored.Open
	}
	cursor, err := open(ctx, grid.Pass{})
	if err != nil {
		return nil, t.Sheet.Fail(err)
	}
	pass := t.Rows(cursor)
	s, err := run(ctx, t, pass, All, true)
	if err != nil {
		return nil, err
	}
	return s, pass.Check(ctx, nil)
}

// Infer returns the table that a survey from [ForInference] implies, with no name, or nil if it has no columns.
func (s *Survey) Infer() *schema.Table {
	table := &schema.Table{Unstated: schema.Everything}
	for at, name := range s.Table.Names {
		if name == "" || reserved.Is(name) {
			continue
		}
		column := schema.Column{Name: Tidy(name), Type: s.typeOf(at), Nullable: true, Unstated: schema.Everything}
		if s.isKey(at, column.Type.Kind) {
			table.PrimaryKey = []string{column.Name}
			column.Nullable = false
		}
		table.Columns = append(table.Columns, column)
	}
	if table.Columns == nil {
		return nil
	}
	return table
}

func (s *Survey) typeOf(column int) schema.Type {
	if types := s.Table.Sheet.Types; types != nil {
		return types[column]
	}
	return schema.Type{Kind: s.Columns[column].Kind(s.Surroundings)}
}

func (s *Survey) isKey(column int, kind schema.Kind) bool {
	if s.Columns == nil || s.Columns[column].Keys == nil {
		return false
	}
	return (kind == schema.BigInt || kind == schema.Text || kind == schema.UUID) && s.Columns[column].Keys.Identifies(s.rows)
}

// WhyText explains an inferred column that is text although it looks like numbers or dates, or returns "".
func (s *Survey) WhyText(column int) string {
	if s.Columns == nil || s.typeOf(column).Kind != schema.Text {
		return ""
	}
	return s.Columns[column].WhyText(s.Surroundings, column)
}

// Tidy returns the name of a table or a column for that of a sheet or a header.
func Tidy(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }
