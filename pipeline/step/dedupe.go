package step

import (
	"context"
	"iter"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
)

// Dedupe keeps one of the rows that have the same key, and keeps their order.
// A row whose key is blank is like no other. With no key, whole rows are compared.
type Dedupe struct {
	Key  []string `setting:"short" help:"The columns to compare; all of them if omitted."`
	Keep string   `enum:"first,last" help:"Which of the rows stays; the first if omitted."`
}

// Pure implements the optional method of [Step].
func (Dedupe) Pure() bool { return true }

// Plan implements [Step].
func (d Dedupe) Plan(_ context.Context, t *Table) (Transform, error) {
	columns := d.Key
	if len(columns) == 0 {
		columns = t.Columns()
	}
	fields, err := t.readAll(columns, t.Read)
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		var held heldRows
		keys := spill.Sorter{Budget: t.budget()}
		dropped := spill.Sorter{Budget: t.budget()}
		defer held.spool.Close()
		defer keys.Close()
		defer dropped.Close()
		var key []byte
		for r := range rows {
			number, err := held.add(r)
			if err == nil && (len(d.Key) == 0 || countNulls(r.values, fields) < len(fields)) {
				key = appendKey(key[:0], r.values, fields)
				err = keys.Add(ctx, key, number)
			}
			if err != nil {
				return err
			}
		}
		if out.Stopped() {
			return nil
		}
		if err := d.findRepeats(ctx, keys.Sorted(ctx), &dropped); err != nil {
			return err
		}
		return held.replay(dropped.Sorted(ctx), func(r *Row, _ []row.Value, drop bool) bool { return drop || out.Emit(r) })
	}, err
}

func (d Dedupe) findRepeats(ctx context.Context, keys *spill.Cursor, dropped *spill.Sorter) error {
	previousKey := ""
	previous := int64(0)
	for keys.Next() {
		if keys.Key == previousKey {
			if d.Keep != "last" {
				previous = keys.Number
			}
			if err := dropped.Add(ctx, nil, previous); err != nil {
				return err
			}
		}
		previousKey = keys.Key
		previous = keys.Number
	}
	return keys.Err
}
