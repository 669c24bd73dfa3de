package step

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

type opener = func(context.Context) (row.Reader, error)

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
		reader, err := rows.Open(ctx)
		if err != nil {
			return err
		}
		if err := row.Each(reader, spool.Write); err != nil {
			return err
		}
		spool.columns = rows.Columns
	}
	t.spool = spool
	return nil
}

// Rows implements [dialect.Source].
func (s *Source) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	request, wanted := *want, map[*Table]*schema.Table{}
	request.Tables = nil
	for i := range want.Tables {
		table := &want.Tables[i]
		if t := s.tableNamed(table.ID()); t != nil {
			if err := s.spool(ctx, t); err != nil {
				return nil, err
			}
			request.Tables, wanted[t] = append(request.Tables, t.request(table)), table
		} else if !slices.ContainsFunc(s.tables, func(t *Table) bool { return t.input == table.ID() }) {
			request.Tables = append(request.Tables, *table)
		}
	}
	contents, err := s.source.Rows(ctx, &request)
	if err != nil {
		return nil, err
	}
	result := new(*contents)
	result.Tables = map[schema.Name]*dialect.Rows{}
	for name, rows := range contents.Tables {
		if at := slices.IndexFunc(s.tables, func(t *Table) bool { return t.input == name }); at >= 0 {
			t := s.tables[at]
			if wanted[t] == nil {
				continue
			}
			// A database's values are trusted to have their types, which a step's do not.
			if rows, err = t.transformed(rows, wanted[t], contents.Engine != ""); err != nil {
				return nil, err
			}
			name, result.Notes = wanted[t].ID(), slices.DeleteFunc(slices.Clone(result.Notes), t.outdates)
			for _, column := range t.Columns() {
				if names.FindColumn(wanted[t], column) == nil {
					result.Skipped = append(result.Skipped, name.String()+"."+column)
				}
			}
		}
		result.Tables[name] = rows
	}
	return result, nil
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
	rows := &dialect.Rows{Size: input.Size}
	var picks []int
	var last stage
	for _, s := range t.live() {
		column := names.FindColumn(want, s.name)
		if column == nil || !s.stored || !s.written && !slices.Contains(inputs, s.index) {
			continue
		}
		rows.Columns, picks = append(rows.Columns, column.Name), append(picks, s.index)
		if convert && (s.written || s.asked) {
			last.conversions = append(last.conversions, conversion{Field{column.Name, column.Type, s.index}, row.To(column.Type)})
		}
		if column.AutoIncrement && s.from != nil && s.from.AutoIncrement {
			rows.Counter = input.Counter
		}
	}
	open, stages := input.Open, append(slices.Clone(t.stages), last)
	if spool := t.spool; spool != nil {
		inputs, stages = nil, []stage{last}
		for _, column := range spool.columns {
			inputs = append(inputs, t.find(column).index)
		}
		open = spool.open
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
		return &passReader{p, next, stop}, nil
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
			problems = append(problems, fmt.Errorf("%s: the source has no values for the column %q, which a step reads", t.input, s.from.Name))
		}
	}
	return slots, errors.Join(problems...)
}
