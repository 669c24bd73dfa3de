package relational

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// copyDirectly inserts the rows with no staging, and leaves it to the engine's
// constraints to reject a known key. Rows that need SQL to complete them, for a
// blank id or a computed default, are set aside and staged afterwards.
func (t *tableWork) copyDirectly(ctx context.Context) (err error) {
	var setAside row.Spool
	parents := t.newSample()
	defer func() { err = errors.Join(err, setAside.Close(), parents.rows.Close()) }()

	rows, columns, err := t.openNumbered(ctx)
	if err != nil {
		return err
	}
	rows = row.Map(rows, t.completer(columns, &setAside))
	if t.Fresh && t.auto != nil {
		rows = row.Map(rows, t.noteHighest)
	}
	if t.watchesParents() {
		rows = row.Map(rows, parents.take)
	}
	var sent int64
	rows = row.Map(rows, func(batch *row.Batch) error {
		sent += int64(batch.Len())
		return nil
	})
	copied, err := t.session.Copy(ctx, t.destination(columns), rows)
	if err == nil && copied != sent {
		return errSkipped("insert", sent-copied, sent)
	}
	t.gaveIDs = copied > 0 && !t.engineNumbered
	if err == nil && copied > 0 {
		err = t.useSample(ctx, parents, copied, setAside.Len() == 0)
	}
	if err != nil {
		return err
	}
	if setAside.Len() > 0 {
		t.Mode, t.highestCopied, t.engineNumbered = dialect.Append, unknownID, false
		if err := t.findChanges(ctx, setAside.Reader()); err != nil {
			return err
		}
		if t.known > 0 {
			return dialect.ErrRejected
		}
		if err := t.writeChanges(ctx); err != nil {
			return err
		}
	}
	t.counts.Inserted += copied
	return nil
}

// openNumbered returns the source's rows and their columns. If the source has no
// ids, it adds them or leaves them to the engine.
func (t *tableWork) openNumbered(ctx context.Context) (row.Reader, []*schema.Column, error) {
	complete := len(t.columns) == len(t.Columns)
	var err error
	if !complete {
		if complete, err = t.letEngineNumber(ctx, 0); err != nil {
			return nil, nil, err
		}
	}
	if complete {
		columns := t.columns[:len(t.Columns)]
		open := t.Open
		if unpacker, ok := t.session.(Unpacker); ok && t.OpenPacked != nil && !t.watchesParents() && unpacker.TakesPacked(columns) {
			open = t.OpenPacked
		}
		rows, err := open(ctx)
		return rows, columns, err
	}
	lastID, _, err := t.highestID(ctx)
	if err != nil {
		return nil, nil, err
	}
	rows, err := t.Open(ctx)
	if err != nil {
		return nil, nil, err
	}
	return widened(rows, len(t.columns), func(_ *row.Batch, _ int, values []row.Value) {
		lastID++
		values[len(t.Columns)] = row.NewInt(lastID)
	}), t.columns, nil
}

// noteHighest spares a search of a new table, which may have no key yet.
func (t *tableWork) noteHighest(batch *row.Batch) error {
	if batch.IsPacked() {
		t.highestCopied = unknownID
		return nil
	}
	at := slices.Index(t.columns, t.auto)
	for i := range batch.Len() {
		id := batch.Row(i)[at]
		if id.Kind() != row.Int {
			t.highestCopied = unknownID
		} else if t.highestCopied != unknownID {
			t.highestCopied = max(t.highestCopied, id.Int())
		}
	}
	return nil
}

const unknownID = -1

// completer fills in literal defaults, and moves other incomplete rows to the spool.
func (t *tableWork) completer(columns []*schema.Column, setAside *row.Spool) func(*row.Batch) error {
	var watched []int
	literals := make([]row.Value, len(t.columns))
	required := make([]bool, len(columns))
	for i, column := range columns {
		required[i] = column == t.auto || t.takesDefault(column)
		if !required[i] && column.Default.Kind == schema.NoDefault {
			continue
		}
		watched = append(watched, i)
		if column.Default.Kind == schema.Literal && (column.Type.Kind.IsText() || column.Type.Kind.IsInteger()) {
			if literal, err := row.To(column.Type)(row.NewText(column.Default.Value)); err == nil {
				literals[i] = literal
			}
		}
	}
	var incomplete row.Batch
	return func(batch *row.Batch) error {
		if len(watched) == 0 || batch.IsPacked() {
			return nil
		}
		incomplete.Reset(batch.Width, batch.Origin)
		batch.Keep(func(i int) bool {
			values := batch.Row(i)
			complete := !slices.ContainsFunc(watched, func(c int) bool {
				if !values[c].IsNull() || !required[c] && !values[c].IsAbsent() {
					return false
				}
				if !literals[c].IsNull() {
					values[c] = literals[c]
				}
				return values[c].IsNull()
			})
			if !complete {
				copy(incomplete.Add(batch.Lines[i]), values)
			}
			return complete
		})
		return setAside.Write(&incomplete)
	}
}

// widened pads each row to a width, for fill to complete.
func widened(rows row.Reader, width int, fill func(batch *row.Batch, i int, values []row.Value)) row.Reader {
	var wide row.Batch
	return row.Map(rows, func(batch *row.Batch) error {
		wide.Reset(width, batch.Origin)
		for i, line := range batch.Lines {
			values := wide.Add(line)
			copy(values, batch.Row(i))
			fill(batch, i, values)
		}
		*batch, wide = wide, *batch
		return nil
	})
}
