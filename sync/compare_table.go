package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/match"
	"github.com/schemactl/schemactl/schema"
)

// shownDifferences is how many rows of each kind a comparison shows for a table.
const shownDifferences = 10

// tableComparer compares the rows of one table.
type tableComparer struct {
	*dialect.TableLoad
	comparer *comparer
	key      []string
	counts   *dialect.Counts

	logged   dialect.ChangedTable
	meanings []match.Meaning
}

// run takes the target's rows, which are nil if it has no sheet for the table.
func (t *tableComparer) run(ctx context.Context, stored *dialect.Rows) error {
	t.logged.Name = t.Table.ID()
	for at, name := range t.Columns {
		column := t.Table.Column(name)
		t.logged.Columns = append(t.logged.Columns, column)
		t.meanings = append(t.meanings, match.MeaningOf(column.Type))
		if slices.Contains(t.key, name) {
			t.logged.Key = append(t.logged.Key, at)
		}
	}
	if log := t.comparer.options.Log; log != nil {
		if err := log.Table(t.logged); err != nil {
			return err
		}
	}
	old, err := t.openStored(ctx, stored)
	if err != nil {
		return err
	}
	next, err := t.Open(ctx)
	if err != nil {
		return errors.Join(err, old.Close())
	}
	key := match.Key{Positions: t.logged.Key, Meanings: t.meanings}
	if t.key == nil {
		key.Positions = match.Whole(len(t.Columns))
	}
	return match.Rows(ctx, old, next, key, t.pair)
}

// openStored yields the target's rows in the source's columns, without those that checksums find equal.
func (t *tableComparer) openStored(ctx context.Context, stored *dialect.Rows) (rows row.Reader, err error) {
	if stored == nil {
		return row.FromRows(nil), nil
	}
	condition := ""
	if t.Narrow != nil {
		if condition, _, err = t.Narrow(ctx); err != nil {
			return nil, err
		}
	}
	if condition == "" {
		rows, err = stored.Open(ctx)
	} else {
		rows, err = t.comparer.target.(query.Runner).Picker(t.comparer.stored, t.Table).Open(ctx, stored, condition)
	}
	if err != nil {
		return nil, err
	}
	if !slices.Equal(stored.Columns, t.Columns) {
		positions := make([]int, len(t.Columns))
		for i, name := range t.Columns {
			positions[i] = slices.Index(stored.Columns, name)
		}
		rows = row.Map(rows, row.Arranger(positions))
	}
	return row.Prefetch(rows), nil
}

func (t *tableComparer) pair(old, next []row.Value) error {
	count, action := &t.counts.Updated, "update"
	switch {
	case old == nil:
		count, action = &t.counts.Inserted, "insert"
	case next == nil:
		count, action = &t.counts.Deleted, "delete"
	case t.makeAlike(old, next):
		t.counts.Unchanged++
		return nil
	}
	if *count++; *count <= shownDifferences {
		t.counts.Samples = append(t.counts.Samples, t.sample(action, old, next))
	}
	if log := t.comparer.options.Log; log != nil {
		return log.Row(old, next)
	}
	return nil
}

// makeAlike gives next the old value wherever that means the same, and reports whether it then equals it.
func (t *tableComparer) makeAlike(old, next []row.Value) (equal bool) {
	equal = true
	for at := range next {
		switch {
		case old[at] == next[at]:
		case next[at].IsAbsent() || t.meanings[at].Same(old[at], next[at]):
			next[at] = old[at]
		default:
			equal = false
		}
	}
	return equal
}

func (t *tableComparer) sample(action string, old, next []row.Value) dialect.Sample {
	sample, whole := dialect.Sample{Action: action}, next
	if next == nil {
		whole = old
	}
	var key []string
	for at, column := range t.logged.Columns {
		switch {
		case slices.Contains(t.logged.Key, at):
			key = append(key, column.Name+"="+whole[at].Quoted())
		case old == nil || next == nil:
			sample.Cells = append(sample.Cells, dialect.Cell{Column: column.Name, New: whole[at].Quoted()})
		case old[at] != next[at]:
			sample.Cells = append(sample.Cells, differingCell(column, old[at], next[at]))
		}
	}
	sample.Key = strings.Join(key, ", ")
	return sample
}

// differingCell shows long values from near where they part.
func differingCell(column *schema.Column, old, next row.Value) dialect.Cell {
	const context = 20
	if old.Kind() == row.Text && next.Kind() == row.Text {
		a, b := []rune(old.Text()), []rune(next.Text())
		shared := 0
		for shared < min(len(a), len(b)) && a[shared] == b[shared] {
			shared++
		}
		if from := shared - context; from > context {
			old, next = row.NewText("…"+string(a[from:])), row.NewText("…"+string(b[from:]))
		}
	}
	return dialect.Cell{Column: column.Name, Old: old.Quoted(), New: next.Quoted()}
}
