package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/match"
	"github.com/schemactl/schemactl/schema"
)

// reversal works out how to take back the changes of one table.
type reversal struct {
	saved *savedTable
	table *schema.Table
	// raw is set if saved values go back as they are, with no regard to the column's type.
	raw bool

	// columns are the table's today, and inSaved the position of each in the file, or -1.
	columns  []string
	inSaved  []int
	key      match.Key
	converts []row.Converter

	// restored are the rows as they should be, and compared the stored rows that they replace.
	restored, compared row.Pile
	conflicts          *row.Problems
}

func (r *reversal) run(ctx context.Context, stored *dialect.Rows, conflicts *row.Problems, notes *schema.Notes) error {
	if stored == nil {
		return errors.New("its rows cannot be read")
	}
	r.columns, r.conflicts = stored.Columns, conflicts
	if err := r.matchColumns(notes); err != nil {
		return err
	}
	rows, err := stored.Open(ctx)
	if err != nil {
		return err
	}
	if len(r.saved.Key) == 0 {
		return r.runKeyless(ctx, rows)
	}
	width := len(r.columns)
	return match.Rows(ctx, rows, r.changes(nil), r.key, func(stored, change []row.Value) error {
		if change == nil {
			return nil
		}
		return r.reverse(stored, change[width:2*width], change[:width], change[2*width].Text(), change[2*width+1].Int())
	})
}

func (r *reversal) matchColumns(notes *schema.Notes) error {
	for at, name := range r.columns {
		t := r.table.Column(name).Type
		r.inSaved = append(r.inSaved, r.saved.position(name))
		r.key.Meanings = append(r.key.Meanings, match.MeaningOf(t))
		r.converts = append(r.converts, row.To(t))
		if slices.Contains(r.saved.Key, name) || len(r.saved.Key) == 0 && r.inSaved[at] >= 0 {
			r.key.Positions = append(r.key.Positions, at)
		}
	}
	for _, c := range r.saved.Columns {
		switch {
		case slices.Contains(r.columns, c.Name):
		case slices.Contains(r.saved.Key, c.Name):
			return fmt.Errorf("it no longer has its key column %s; to take back the rest, pass --exclude %q", c.Name, r.saved.Table)
		default:
			notes.Add(schema.NotCarried.OnColumn(r.table.ID(), c.Name, "the column is gone, so its old values stay only in the file"))
		}
	}
	return nil
}

// changes yields the changes with the wanted actions, or all, in the table's columns:
// the new cells, the old ones, the action and the line.
func (r *reversal) changes(wanted []string) row.Reader {
	savedWidth := len(r.saved.Columns)
	var arranged row.Batch
	return row.Map(r.saved.changes.Reader(), func(batch *row.Batch) error {
		arranged.Reset(2*len(r.columns)+2, batch.Origin)
		for i, line := range batch.Lines {
			change := batch.Row(i)
			action := change[2*savedWidth]
			if wanted != nil && !slices.Contains(wanted, action.Text()) {
				continue
			}
			values := arranged.Add(line)[:0]
			for _, half := range [][]row.Value{change[savedWidth:], change[:savedWidth]} {
				for at, from := range r.inSaved {
					values = append(values, r.typed(at, half, from))
				}
			}
			_ = append(values, action, row.NewInt(line))
		}
		*batch, arranged = arranged, *batch
		return nil
	})
}

func (r *reversal) typed(at int, half []row.Value, from int) row.Value {
	if from < 0 {
		return row.Absent()
	}
	if converted, err := r.converts[at].Convert(half[from]); err == nil && !r.raw {
		return converted
	}
	return half[from]
}

// reverse decides on one change. The stored row is nil if there is none. A row or a
// cell that is already as it was before the load is left alone.
func (r *reversal) reverse(stored, old, next []row.Value, action string, line int64) error {
	switch {
	case action == deleteAction && stored == nil:
		return r.restored.Add(nil, line, asStored(old))
	case action == deleteAction:
		r.refuseCells(stored, old, nil, "the load deleted the row, and it is there again")
		return nil
	case action == insertAction && stored == nil:
		return nil
	case action == insertAction:
		r.refuseCells(stored, next, nil, "the load inserted the row")
		return r.compared.Add(nil, line, asStored(stored))
	case stored == nil:
		r.conflict(next, -1, "the load updated the row, and it has been deleted")
		return nil
	}
	r.refuseCells(stored, next, old, "the load updated the row")
	restored := slices.Clone(stored)
	for at, value := range old {
		if !value.IsAbsent() && !slices.Contains(r.key.Positions, at) {
			restored[at] = value
		}
	}
	return errors.Join(r.restored.Add(nil, line, asStored(restored)), r.compared.Add(nil, line, asStored(stored)))
}

// refuseCells reports each stored cell that is neither the expected one nor, if it is given, the other.
func (r *reversal) refuseCells(stored, expected, other []row.Value, what string) {
	for at, meaning := range r.key.Meanings {
		if !expected[at].IsAbsent() && !meaning.Same(stored[at], expected[at]) && (other == nil || !meaning.Same(stored[at], other[at])) {
			r.conflict(stored, at, fmt.Sprintf("%s with %s, and now has %s", what, expected[at].Quoted(), stored[at].Quoted()))
		}
	}
}

func (r *reversal) conflict(values []row.Value, at int, message string) {
	problem := row.Problem{Table: r.saved.Table, Place: row.Place{Sheet: r.saved.Table}}
	if at >= 0 {
		problem.Column, problem.Value = r.columns[at], values[at].String()
	}
	var key []string
	for _, at := range r.key.Positions {
		key = append(key, r.columns[at]+"="+values[at].Quoted())
	}
	problem.Message = strings.Join(key, ", ") + ": " + message
	r.conflicts.Add(problem)
}

// runKeyless gives the whole table as it should be, since rows with no key are replaced all together.
func (r *reversal) runKeyless(ctx context.Context, stored row.Reader) error {
	width := len(r.columns)
	err := match.Rows(ctx, stored, r.changes([]string{insertAction}), r.key, func(stored, inserted []row.Value) error {
		if stored == nil {
			r.conflict(inserted, -1, "the load inserted the row, and it has been changed or deleted")
			return nil
		}
		if inserted == nil {
			if err := r.restored.Add(nil, 0, asStored(stored)); err != nil {
				return err
			}
		}
		return r.compared.Add(nil, 0, asStored(stored))
	})
	if err != nil {
		return err
	}
	return row.Each(r.changes([]string{deleteAction}), func(batch *row.Batch) error {
		for i, line := range batch.Lines {
			if err := r.restored.Add(nil, line, asStored(batch.Row(i)[width:2*width])); err != nil {
				return err
			}
		}
		return nil
	})
}

// asStored marks the values in place.
func asStored(values []row.Value) []row.Value {
	for i := range values {
		values[i] = values[i].AsStored()
	}
	return values
}

func (r *reversal) rows() *dialect.Rows {
	opener := func(pile *row.Pile) dialect.Opener {
		return func(context.Context) (row.Reader, error) { return pile.Reader(), nil }
	}
	return &dialect.Rows{Columns: slices.Clone(r.columns), Size: r.restored.Len(), Open: opener(&r.restored), Compared: opener(&r.compared)}
}
