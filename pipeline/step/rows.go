package step

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Spool runs the steps that are not pure, so that nothing is left to call out
// once the target is locked. If it is not called, Rows does it.
func (s *Source) Spool(ctx context.Context) error {
	for _, t := range s.tables {
		if err := s.spool(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// spooled is the finished rows of a table whose steps are not pure.
type spooled struct {
	row.Spool
	columns []string
	dropped int64
}

func (s *spooled) open(ctx context.Context) (row.Reader, error) { return s.Reader(), ctx.Err() }

func (s *Source) spool(ctx context.Context, t *Table) error {
	if t.pure || t.spool != nil {
		return nil
	}
	want := t.Definition()
	contents, err := s.source.Rows(ctx, &schema.Schema{Engine: s.schema.Engine, Tables: []schema.Table{t.request(want)}})
	if err != nil {
		return err
	}
	spool := new(spooled)
	s.closers = append(s.closers, spool.Close)
	if input := contents.Tables[t.input]; input != nil {
		rows, err := t.transformed(input, want, false)
		if err != nil {
			return err
		}
		if err := compose.Each(ctx, rows.Open, spool.Write); err != nil {
			return err
		}
		spool.columns = rows.Columns
		spool.dropped = rows.Dropped()
	}
	t.spool = spool
	return nil
}

// request returns what to ask the source for, so that the steps give want.
func (s *Source) request(ctx context.Context, want *schema.Schema) (*schema.Schema, error) {
	request := *want
	request.Tables = nil
	for i := range want.Tables {
		table := &want.Tables[i]
		if t := s.tableNamed(table.ID()); t != nil {
			if err := s.spool(ctx, t); err != nil {
				return nil, err
			}
			request.Tables = append(request.Tables, t.request(table))
		} else if !slices.ContainsFunc(s.tables, func(t *Table) bool { return t.input == table.ID() }) {
			request.Tables = append(request.Tables, *table)
		}
	}
	return &request, nil
}

// transform puts what the steps make of each table in the place of the source's rows.
func (s *Source) transform(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
	// All are taken out first, since one table may be renamed to what another was called.
	inputs := map[*Table]*dialect.Rows{}
	for _, t := range s.tables {
		inputs[t] = contents.Tables[t.input]
		delete(contents.Tables, t.input)
	}
	for i := range want.Tables {
		wanted := &want.Tables[i]
		t := s.tableNamed(wanted.ID())
		if inputs[t] == nil {
			continue
		}
		// A database's values are trusted to have their types, which a step's do not.
		rows, err := t.transformed(inputs[t], wanted, contents.Exact)
		if err != nil {
			return err
		}
		contents.Tables[wanted.ID()] = rows
		contents.Notes = slices.DeleteFunc(contents.Notes, t.outdates)
		for _, column := range t.Columns() {
			if names.FindColumn(wanted, column) == nil {
				contents.Skipped = append(contents.Skipped, wanted.ID().String()+"."+column)
			}
		}
	}
	return nil
}

// outdates reports whether a source's note is about a column that the steps have
// since rewritten or dropped.
func (t *Table) outdates(note schema.Note) bool {
	return slices.ContainsFunc(t.slots, func(s *slot) bool {
		return s.from != nil && (s.written || s.gone) &&
			note.Kind == schema.ReadAsText && note.Table == t.input && note.Column == s.from.Name
	})
}

// Repeats reports whether a column has the same values in every run over the same
// source. One that is written where a step is not pure may not.
func (s *Source) Repeats(table schema.Name, column string) bool {
	t := s.tableNamed(table)
	return t == nil || t.pure || t.find(column) == nil || !t.find(column).written
}

func (s *Source) tableNamed(name schema.Name) *Table {
	if other := s.schema.Table(name); other != nil && !slices.ContainsFunc(s.tables, func(t *Table) bool { return t.name == name }) {
		return nil
	}
	if found := names.Find(s.tables, name.String(), func(t *Table) string { return t.name.String() }); found != nil {
		return *found
	}
	return nil
}

// request returns the table to ask the source for, so that the steps give want.
// A column that no step touches is asked for in the type that it is headed for.
func (t *Table) request(want *schema.Table) schema.Table {
	input := t.source.input.Table(t.input)
	request := schema.Table{Namespace: t.input.Namespace, Name: t.input.Name, Unstated: input.Unstated}
	for _, s := range t.slots {
		if s.from == nil || !s.stored && !s.asked {
			continue
		}
		column := *s.from
		if headed := names.FindColumn(want, s.name); headed != nil && !s.asked && !s.gone {
			column = *headed
			column.Name = s.from.Name
		}
		request.Columns = append(request.Columns, column)
	}
	// With these, the source can tell that a stray header is a misspelling.
	for _, column := range want.Columns {
		if t.find(column.Name) == nil && input.Column(column.Name) != nil && names.FindColumn(&request, column.Name) == nil {
			request.Columns = append(request.Columns, column)
		}
	}
	return request
}

// transformed returns the rows that the steps make of the input, in the columns
// of want. With convert, what the steps wrote is converted to their types.
func (t *Table) transformed(input *dialect.Rows, want *schema.Table, convert bool) (*dialect.Rows, error) {
	inputs, err := t.inputSlots(input.Columns)
	if err != nil {
		return nil, err
	}
	rows := input.Clone()
	rows.Columns = nil
	rows.Counter = 0
	var picks []int
	var last stage
	for _, s := range t.live() {
		column := names.FindColumn(want, s.name)
		if column == nil || !s.stored || !s.written && !slices.Contains(inputs, s.index) {
			continue
		}
		rows.Columns = append(rows.Columns, column.Name)
		picks = append(picks, s.index)
		if convert && (s.written || s.asked) {
			last.conversions = append(last.conversions, conversion{Field{column.Name, column.Type, s.index}, row.To(column.Type)})
		}
		if column.AutoIncrement && s.from != nil && s.from.AutoIncrement {
			rows.Counter = input.Counter
		}
	}
	open := input.Open
	stages := append(slices.Clone(t.stages), last)
	droppedBefore := input.Dropped
	if spool := t.spool; spool != nil {
		open = spool.open
		stages = []stage{last}
		droppedBefore = func() int64 { return spool.dropped }
		inputs = nil
		for _, column := range spool.columns {
			inputs = append(inputs, t.find(column).index)
		}
	}
	dropped := new(atomic.Int64)
	rows.Dropped = func() int64 {
		if droppedBefore == nil {
			return dropped.Load()
		}
		return droppedBefore() + dropped.Load()
	}
	replay := t.spool != nil
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		p := &pass{table: t, replay: replay, problems: row.Problems{Limit: t.source.options.ProblemLimit}}
		flow := p.input(ctx, open, inputs)
		for _, s := range stages {
			if s.transform != nil || len(s.conversions) > 0 {
				flow = p.through(ctx, s, flow)
			}
		}
		next, stop := iter.Pull(p.batches(ctx, flow, picks))
		return &passReader{pass: p, next: next, stop: stop, dropped: dropped}, nil
	}
	return rows, nil
}

// inputSlots returns the slot of each column that the source gives.
func (t *Table) inputSlots(columns []string) ([]int, error) {
	slots := make([]int, len(columns))
	var problems []error
	for i, column := range columns {
		slots[i] = slices.IndexFunc(t.slots, func(s *slot) bool { return s.from != nil && s.from.Name == column })
		if slots[i] < 0 {
			problems = append(problems, fmt.Errorf("%s: the source gives a column %q that it did not list", t.input, column))
		}
	}
	for _, s := range t.slots {
		if s.needed && !slices.Contains(slots, s.index) {
			problems = append(problems,
				fmt.Errorf("%s: the source has no values for the column %q, which a step reads", t.input, s.from.Name))
		}
	}
	return slots, errors.Join(problems...)
}
