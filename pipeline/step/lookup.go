package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Lookup copies columns from the row of another table that has the same key. A
// row with NULL in its key is not looked up, and gets NULL.
//
// A table of the same source is seen after its own steps; a table sees itself
// before them.
type Lookup struct {
	Table string `setting:"required" help:"The table to look in."`
	// From is a location for [Options.Open], and Source one that is open already.
	// With either, the step is not pure.
	From    string         `help:"The location that has the table; the source if omitted."`
	Source  dialect.Source `setting:"-"`
	Match   []Pair         `setting:"required" help:"Each column of this table, with the column of the other that it must equal."`
	Columns []Pair         `help:"Each column to set, with the column of the other table that it comes from."`
	Missing string         `enum:"error,null,drop" help:"What becomes of a row with no match; it is an error if omitted."`
}

// Pair is a column of this table and one of another.
type Pair struct {
	Column string `setting:"key"`
	Other  string `setting:"short,required"`
}

// Pure implements the optional method of [Step].
func (l Lookup) Pure() bool { return l.From == "" && l.Source == nil }

// Validate implements the optional method of [Step].
func (l Lookup) Validate() error {
	if l.Table == "" || len(l.Match) == 0 {
		return errors.New("give a table, and the columns to match")
	}
	return nil
}

// Plan implements [Step].
func (l Lookup) Plan(ctx context.Context, t *Table) (Transform, error) {
	source, other, err := l.locate(ctx, t)
	if err != nil {
		return nil, err
	}
	j := &join{source: source, other: other, missing: l.Missing, budget: t.budget()}
	for i, pair := range slices.Concat(l.Match, l.Columns) {
		column := names.FindColumn(other, pair.Other)
		if column == nil {
			return nil, fmt.Errorf("%s has no column %q%s", other.ID(), pair.Other, names.Hint(pair.Other, other.ColumnNames()))
		}
		var own Field
		if i < len(l.Match) {
			own, err = t.Read(pair.Column)
			j.keys = append(j.keys, own)
		} else {
			portable := column.Type
			portable.Native = ""
			if portable.Kind == schema.Other {
				portable.Kind = schema.Text
			}
			own, err = t.Write(pair.Column, portable)
			j.outputs = append(j.outputs, own)
		}
		if err != nil {
			return nil, err
		}
		j.theirs = append(j.theirs, Field{column.Name, column.Type, i})
	}
	return j.run, nil
}

func (l Lookup) locate(ctx context.Context, t *Table) (dialect.Source, *schema.Table, error) {
	s := t.source
	if !l.Pure() {
		return l.locateOutside(ctx, s)
	}
	input, missing := tableOf(s.input, l.Table)
	if missing != nil {
		if headers, err := s.sheets.Headers(ctx, schema.Name{Name: l.Table}); err != nil || headers == nil {
			return nil, nil, cmp.Or(err, missing)
		}
		undeclared, err := s.sheets.Infer(ctx, schema.Name{Name: l.Table})
		return s.source, undeclared, err
	}
	at := slices.IndexFunc(s.tables, func(other *Table) bool { return other.input == input.ID() })
	if at < 0 {
		return s.source, input, nil
	}
	other := s.tables[at]
	if other == t {
		inferred, err := s.sheets.Infer(ctx, input.ID())
		return s.source, cmp.Or(inferred, input), err
	}
	if other.state == planning {
		return nil, nil, fmt.Errorf("%s and %s look each other up", t.input, other.input)
	}
	if err := s.plan(ctx, other); err != nil {
		return nil, nil, err
	}
	t.pure = t.pure && other.pure // so that the other is spooled before any lock
	return s, new(other.Definition().Clone()), nil
}

func (l Lookup) locateOutside(ctx context.Context, s *Source) (_ dialect.Source, _ *schema.Table, err error) {
	source := l.Source
	if source == nil {
		if s.options.Open == nil {
			return nil, nil, errors.New("locations cannot be opened here; give the lookup a Source")
		}
		if source, err = s.options.Open(ctx, l.From); err != nil {
			return nil, nil, err
		}
		if closer, ok := source.(io.Closer); ok {
			s.closers = append(s.closers, closer.Close)
		}
	}
	inspected, err := source.Inspect(ctx)
	if err != nil {
		return nil, nil, err
	}
	table, err := tableOf(inspected, l.Table)
	return source, table, err
}

// readOther gives each row of the other table that has a whole key, as the values
// of j.theirs.
func (j *join) readOther(ctx context.Context, do func(values []row.Value) error) error {
	want := schema.Table{Namespace: j.other.Namespace, Name: j.other.Name}
	for _, f := range j.theirs {
		if want.Column(f.Name) == nil {
			want.Columns = append(want.Columns, *j.other.Column(f.Name))
		}
	}
	contents, err := j.source.Rows(ctx, &schema.Schema{Tables: []schema.Table{want}})
	if err != nil {
		return err
	}
	rows := cmp.Or(contents.Tables[want.ID()], &dialect.Rows{})
	picks := make([]int, len(j.theirs))
	converters := make([]row.Converter, len(j.theirs))
	for i, f := range j.theirs {
		if picks[i], converters[i] = slices.Index(rows.Columns, f.Name), roomy(f.Type); picks[i] < 0 {
			return fmt.Errorf("the source has no values for the column %q of %s", f.Name, want.ID())
		}
	}
	reader, err := rows.Open(ctx)
	if err != nil {
		return err
	}
	values := make([]row.Value, len(picks))
	keys := j.theirs[:len(j.keys)]
	return row.Each(reader, func(batch *row.Batch) error {
		for i := range batch.Len() {
			for at, pick := range picks {
				v := batch.Row(i)[pick]
				if values[at], err = converters[at].Convert(v); err != nil {
					return row.Problem{Place: batch.Place(i, pick), Column: j.theirs[at].Name, Message: v.Quoted() + " " + err.Error()}
				}
			}
			if countNulls(values, keys) == 0 {
				if err := do(values); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
}
