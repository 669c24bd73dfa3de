package step

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
	"github.com/schemactl/schemactl/schema"
)

// join is a planned [Lookup]. While the other table fits the budget it is kept in
// a map and the rows stream; past that, both sides' keys are sorted on the disk.
//
// A match is the values to copy, and then whether other rows with the same key
// have other values.
type join struct {
	source        dialect.Source
	other         *schema.Table
	keys, outputs []Field
	// theirs is the other table's keys, then the columns that are copied.
	theirs  []Field
	missing string
	budget  int
}

func (j *join) run(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
	sorted := spill.Sorter{Budget: j.budget}
	defer sorted.Close()
	matches := map[string][]row.Value{}
	size := 0
	var key []byte
	var match []row.Value
	err := j.readOther(ctx, func(values []row.Value) error {
		key = appendKey(key[:0], values, j.theirs[:len(j.keys)])
		match = append(append(match[:0], values[len(j.keys):]...), row.NewBool(false))
		if size >= j.budget {
			return sorted.Add(ctx, key, 0, match...)
		}
		matches[string(key)] = merged(matches[string(key)], match)
		size += len(key) + spill.Size(match) + 64
		return nil
	})
	if err != nil {
		return err
	}
	if size >= j.budget {
		for key, match := range matches {
			if err := sorted.Add(ctx, []byte(key), 0, match...); err != nil {
				return err
			}
		}
		return j.runSorted(ctx, &sorted, rows, out)
	}
	for r := range rows {
		key = appendKey(key[:0], r.values, j.keys)
		if !j.emit(r, matches[string(key)], out) {
			break
		}
	}
	return nil
}

// merged returns the match for a key once another row with that key is seen.
func merged(known, next []row.Value) []row.Value {
	last := len(next) - 1
	if known == nil {
		known = make([]row.Value, len(next))
		for i, v := range next {
			known[i] = spill.Own(v)
		}
	} else if next[last].Bool() || !slices.Equal(known[:last], next[:last]) {
		known[last] = row.NewBool(true)
	}
	return known
}

func (j *join) runSorted(ctx context.Context, theirs *spill.Sorter, rows iter.Seq[*Row], out *Output) error {
	var held heldRows
	ours := spill.Sorter{Budget: j.budget}
	found := spill.Sorter{Budget: j.budget}
	defer held.spool.Close()
	defer ours.Close()
	defer found.Close()
	var key []byte
	for r := range rows {
		key = appendKey(key[:0], r.values, j.keys)
		number, err := held.add(r)
		if err = cmp.Or(err, ours.Add(ctx, key, number)); err != nil {
			return err
		}
	}
	if out.Stopped() {
		return nil
	}
	if err := mergeJoin(ctx, ours.Sorted(ctx), theirs.Sorted(ctx), &found); err != nil {
		return err
	}
	return held.replay(found.Sorted(ctx), func(r *Row, match []row.Value, ok bool) bool {
		if !ok {
			match = nil
		}
		return j.emit(r, match, out)
	})
}

func mergeJoin(ctx context.Context, ours, theirs *spill.Cursor, found *spill.Sorter) error {
	var match []row.Value
	key := ""
	more := theirs.Next()
	for ours.Next() {
		if ours.Key != key {
			for key, match = ours.Key, nil; more && theirs.Key <= key; more = theirs.Next() {
				if theirs.Key == key {
					match = merged(match, theirs.Values)
				}
			}
		}
		if match != nil {
			if err := found.Add(ctx, nil, ours.Number, match...); err != nil {
				return err
			}
		}
	}
	return cmp.Or(ours.Err, theirs.Err)
}

// emit reports whether more rows are wanted.
func (j *join) emit(r *Row, match []row.Value, out *Output) bool {
	switch {
	case match == nil && j.missing == "drop":
		return true
	case match == nil && j.missing != "null" && countNulls(r.values, j.keys) == 0:
		out.Reject(r, j.keys[0], fmt.Sprintf("no row in %s has %s", j.other.ID(), j.describe(r)))
		return true
	case match != nil && match[len(j.outputs)].Bool():
		out.Reject(r, j.keys[0], fmt.Sprintf("several rows in %s have %s, and they differ", j.other.ID(), j.describe(r)))
		return true
	}
	for i, f := range j.outputs {
		r.Set(f, row.Value{})
		if match != nil {
			r.Set(f, match[i])
		}
	}
	return out.Emit(r)
}

func (j *join) describe(r *Row) string {
	parts := make([]string, len(j.keys))
	for i, f := range j.keys {
		parts[i] = j.theirs[i].Name + " " + r.Get(f).Quoted()
	}
	return strings.Join(parts, " and ")
}
