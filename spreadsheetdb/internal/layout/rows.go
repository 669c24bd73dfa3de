package layout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

// Rows is a pass over the rows of a table. It is a [grid.Cursor] whose cells keep their places in the sheet.
type Rows struct {
	grid.Cursor
	table *Table
	// ledger lists the columns of bookkeeping, which make no row filled.
	ledger []int
	// nulls holds the words for NULL in each column, or is nil if there are none.
	nulls [][]string
	// hasGaps is set if a column before the last has no name.
	hasGaps bool
	merger  merger
	watcher watcher
}

// Open starts a pass over the sheet.
func (t *Table) Open(ctx context.Context, pass grid.Pass) (*Rows, error) {
	cursor, err := t.Sheet.Open(ctx, pass)
	if err != nil {
		return nil, t.Sheet.Fail(err)
	}
	return t.Rows(cursor), nil
}

// Rows starts a pass over a cursor of the sheet.
func (t *Table) Rows(cursor grid.Cursor) *Rows {
	r := &Rows{Cursor: cursor, table: t, hasGaps: slices.Contains(t.Names, ""), merger: merger{table: t, ahead: t.merged}}
	r.watcher = newWatcher(t)
	for column, name := range t.Names {
		if reserved.Is(name) {
			r.ledger = append(r.ledger, column)
		}
		nulls := t.Columns[column].Nulls
		if t.Sheet.OwnNulls {
			nulls = slices.DeleteFunc(slices.Clone(nulls), func(word string) bool { return slices.Contains(t.Settings.Nulls, word) })
		}
		if len(nulls) > 0 {
			r.nulls = append(append(r.nulls, make([][]string, column-len(r.nulls))...), nulls)
		}
	}
	return r
}

// Next returns the next row of data. Its merged cells are filled in, its words for NULL applied and its escapes undone.
func (r *Rows) Next() (int64, []row.Value, error) {
	t := r.table
	for {
		line, values, err := r.Cursor.Next()
		if err != nil {
			return 0, nil, err
		}
		if t.isPastEnd(line) && t.Sheet.Shape == grid.Fields {
			return 0, nil, io.EOF // what follows may not even parse
		}
		if line <= t.Header.Last || line < t.block.Top || t.isPastEnd(line) {
			continue
		}
		values, beside := t.clip(values)
		filled := !t.Sheet.HasGrid() || r.isFilled(values)
		if r.watcher.active {
			r.watcher.see(line, values, filled, beside)
		}
		if _, isRepeat := slices.BinarySearch(t.repeats, line); !filled || isRepeat {
			continue
		}
		if t.merged != nil {
			values = r.merger.fill(line, values)
		}
		r.clean(values)
		return line, values, nil
	}
}

func (t *Table) isPastEnd(line int64) bool { return t.block.Bottom > 0 && line > t.block.Bottom }

// clip empties the cells to the left and the right of the table, and reports whether any was filled.
func (t *Table) clip(values []row.Value) (_ []row.Value, beside bool) {
	if t.block.Right > 0 && len(values) > t.block.Right {
		beside = slices.ContainsFunc(values[t.block.Right:], cells.IsFilled)
		values = values[:t.block.Right]
	}
	if t.block.Left > 1 {
		left := values[:min(t.block.Left-1, len(values))]
		beside = beside || slices.ContainsFunc(left, cells.IsFilled)
		clear(left)
	}
	return values, beside
}

func (r *Rows) isFilled(values []row.Value) bool {
	for column, cell := range values {
		if cells.IsFilled(cell) && !slices.Contains(r.ledger, column) {
			return true
		}
	}
	return false
}

func (r *Rows) clean(values []row.Value) {
	for column, nulls := range r.nulls[:min(len(r.nulls), len(values))] {
		if text := values[column].String(); slices.Contains(nulls, text) || slices.Contains(nulls, cells.Trim(text)) {
			values[column] = row.Value{}
		}
	}
	if !r.table.Escapes {
		return
	}
	for column, cell := range values {
		if text := cell.Text(); len(text) > 1 && (text[0] == '"' || text[0] == '\\') && cell.Kind() == row.Text {
			values[column] = grid.Unescape(text)
		}
	}
}

// Fault says what is wrong with the shape of a row, or returns "". It follows one of the row's values in a message.
func (r *Rows) Fault(line int64, values []row.Value) string {
	t := r.table
	if len(values) <= len(t.Names) && len(values) >= t.fewest && !r.hasGaps {
		return ""
	}
	stray := -1
	for column := len(values) - 1; column >= 0; column-- {
		if (column >= len(t.Names) || t.Names[column] == "") && cells.IsFilled(values[column]) {
			stray = column
			r.watcher.seeStray(line, column)
		}
	}
	counts := func() string {
		return fmt.Sprintf("is in a line of %s, where the header has %d", names.Count(len(values), "field"), len(t.Names))
	}
	switch {
	case len(values) < t.fewest:
		return counts() + "; is the line cut short? If the fields that it lacks are empty, use --short-rows pad"
	case stray >= 0 && !t.mayName(stray):
		return counts() + fmt.Sprintf(" (the next is %s); quote a field that has the delimiter in it, or check --delimiter",
			values[stray].Quoted())
	case len(values) > t.most && !t.Settings.PadRows:
		return counts() + "; quote a field that has the delimiter in it"
	case stray >= 0:
		return fmt.Sprintf("is in a row that has %s in column %s, which has no header; name it, or leave it out with --range",
			values[stray].Quoted(), row.ColumnLetters(stray+1))
	default:
		return ""
	}
}

// Each calls do with every row that has the right shape, until it returns false, and closes the pass.
func (r *Rows) Each(ctx context.Context, do func(line int64, values []row.Value) bool) error {
	err := grid.Each(ctx, r, func(line int64, values []row.Value) (bool, error) {
		return r.Fault(line, values) != "" || do(line, values), nil
	})
	return r.table.Sheet.Fail(errors.Join(err, r.Close()))
}

// A gapFinder tells which filled rows have a blank one above them.
type gapFinder struct {
	shape grid.Shape
	// line is that of the last filled row, and blank is set if a blank row has been seen since.
	line  int64
	blank bool
}

// see takes each row in turn. A spreadsheet leaves its blank rows out, whereas a row of CSV may take several lines.
func (g *gapFinder) see(line int64, filled bool) (afterGap bool) {
	if !filled {
		g.blank = true
		return false
	}
	afterGap = g.blank || g.shape == grid.Cells && line > g.line+1
	g.line = line
	g.blank = false
	return afterGap
}
