package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/mask"
	"github.com/schemactl/schemactl/schema"
)

// Options says what [Wrap] does to a source.
type Options struct {
	// Steps holds each table's steps. They follow those that its schema names.
	Steps map[string][]Step
	// Masks are applied before any step.
	Masks mask.Options
	// Schema, if set, gives the schema in place of the source.
	Schema dialect.Source
	// Registry holds the steps that a schema may name; it is [Builtin] if nil.
	Registry Registry
	// Now is the time of the run; it is the present if zero.
	Now time.Time
	// Open opens the location that a [Lookup] names.
	Open func(ctx context.Context, location string) (dialect.Source, error)
	// Wanted says which events are kept.
	Wanted func(event string) bool
	// Responses keeps the answers to [HTTP] steps. If it is nil, they are kept until the source is closed.
	Responses *Responses
	// ProblemLimit is the [row.Problems.Limit] of each table.
	ProblemLimit int
	// Memory is about how many bytes of rows each buffer of a dedupe, group or
	// lookup holds before it turns to the disk; it is 8 MB if 0.
	Memory int
}

// Source is a source whose schema and rows have been through steps.
type Source struct {
	*compose.Mapped
	source  dialect.Source
	sheets  dialect.Sheets
	options Options
	// input and schema are the schema before the steps and after them.
	input, schema *schema.Schema
	steps         map[schema.Name][]Step
	tables        []*Table
	closers       []func() error
	mutex         sync.Mutex // guards the tables' events
}

type planState int

const (
	unplanned planState = iota
	planning
	planned
)

// Wrap plans the steps, and reads no rows through them yet. The source must not
// change while the result is in use: see [dialect.Snapshot]. Closing the result
// leaves the source open.
func Wrap(ctx context.Context, source dialect.Source, options Options) (*Source, error) {
	input, err := cmp.Or(options.Schema, source).Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if options.Registry == nil {
		options.Registry = Builtin()
	}
	if source, input, err = options.applyMasks(ctx, source, input); err != nil {
		return nil, err
	}
	options.Now = cmp.Or(options.Now, time.Now())
	s := &Source{source: source, sheets: compose.SheetsOf(source), options: options, input: input, schema: input.Clone()}
	s.steps = map[schema.Name][]Step{}
	if options.Responses == nil {
		s.options.Responses = new(Responses)
		s.closers = append(s.closers, s.options.Responses.Close)
	}
	err = s.gather()
	s.Mapped = compose.Map(source, compose.Mapping{
		Schema:    func(context.Context, dialect.Source) (*schema.Schema, error) { return s.schema.Clone(), nil },
		Want:      s.request,
		Contents:  s.transform,
		Changes:   "with steps",
		OnlyDrops: s.onlyDrops(),
		Close:     s.close,
	})
	if err == nil {
		err = s.planAll(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Source) gather() error {
	var problems []error
	for i := range s.schema.Tables {
		table := &s.schema.Tables[i]
		steps, err := s.options.Registry.declared(table)
		problems = append(problems, err)
		s.steps[table.ID()] = steps
		table.Steps = nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.options.Steps)) {
		if table, err := tableOf(s.input, name); err != nil {
			problems = append(problems, err)
		} else {
			s.steps[table.ID()] = append(s.steps[table.ID()], s.options.Steps[name]...)
		}
	}
	for i := range s.input.Tables {
		if name := s.input.Tables[i].ID(); len(s.steps[name]) > 0 {
			s.tables = append(s.tables, &Table{source: s, input: name, name: name, pure: true})
		}
	}
	return errors.Join(problems...)
}

func tableOf(s *schema.Schema, name string) (*schema.Table, error) {
	if table := names.FindTable(s, name); table != nil {
		return table, nil
	}
	known := make([]string, len(s.Tables))
	for i := range s.Tables {
		known[i] = s.Tables[i].ID().String()
	}
	return nil, fmt.Errorf("the source has no table %q%s", name, names.Hint(name, known))
}

func (s *Source) planAll(ctx context.Context) error {
	var problems []error
	for _, t := range s.tables {
		problems = append(problems, s.plan(ctx, t))
	}
	if err := errors.Join(problems...); err != nil || len(s.tables) == 0 {
		return err
	}
	if err := s.schema.Validate(); err != nil {
		return fmt.Errorf("after the steps the schema does not hold together:\n%w", err)
	}
	return nil
}

func (s *Source) plan(ctx context.Context, t *Table) error {
	if t.state != unplanned {
		return nil
	}
	t.state = planning
	defer func() { t.state = planned }()
	if err := s.fillSlots(ctx, t); err != nil {
		return err
	}
	if err := Validate(t.input.String(), s.steps[t.input]...); err != nil {
		return err
	}
	for i, step := range s.steps[t.input] {
		t.label = labelOf(step, t.input.String(), i)
		transform, err := step.Plan(ctx, t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.label, err)
		}
		t.addStage(transform)
		t.pure = t.pure && isPure(step)
	}
	return nil
}

func (t *Table) addStage(transform Transform) {
	t.stages = append(t.stages, stage{t.label, t.pending, transform})
	t.pending = nil
}

func (s *Source) fillSlots(ctx context.Context, t *Table) error {
	headers, err := s.sheets.Headers(ctx, t.input)
	t.sheetless = headers == nil
	for _, header := range headers {
		if defined := t.defined(header); defined == nil || defined.Generated == "" {
			t.addInput(header)
		}
	}
	inferred := sync.OnceValues(func() (*schema.Table, error) { return s.sheets.Infer(ctx, t.input) })
	t.infer = func(header string) (schema.Type, error) {
		if t.sheetless {
			return schema.Type{Kind: schema.Other}, nil
		}
		table, err := inferred()
		if err != nil || names.FindColumn(table, header) == nil {
			return schema.Type{Kind: schema.Text}, err
		}
		return names.FindColumn(table, header).Type, nil
	}
	return err
}

// Tables returns the tables that have steps.
func (s *Source) Tables() []*Table { return s.tables }

// Declared implements [dialect.Declarer]. Under another's schema it still has the source's own
// tables, and the columns that no step has dealt with, so that a load can account for them.
func (s *Source) Declared(ctx context.Context) (*schema.Schema, error) {
	if s.options.Schema == nil {
		return s.Mapped.Declared(ctx)
	}
	own, err := compose.Declared(ctx, s.source)
	if own == nil {
		return nil, err
	}
	for _, t := range s.tables {
		table := names.FindTable(own, t.input.String())
		if table == nil {
			continue
		}
		after := t.Definition().Clone()
		after.Columns = slices.DeleteFunc(after.Columns, func(c schema.Column) bool { return t.find(c.Name) == nil })
		for _, slot := range t.live() {
			if !slot.stored && !slot.asked && slot.from != nil {
				after.Columns = append(after.Columns, *slot.from)
			}
		}
		*table = after
	}
	return own, nil
}

// Snapshot implements [dialect.Snapshotter]. The source within holds still already.
func (s *Source) Snapshot(context.Context) (dialect.Source, func() error, error) {
	return s, func() error { return nil }, nil
}

// Events returns the wanted events of each table's last complete pass.
func (s *Source) Events() (events []Event) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, t := range s.tables {
		events = append(events, t.events...)
	}
	return events
}

func (s *Source) keepEvents(t *Table, events []Event) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t.events = events
}

// close deletes the spooled rows, and closes what lookups opened.
func (s *Source) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}

// onlyDrops reports whether the steps leave every row that they keep as it was.
func (s *Source) onlyDrops() bool {
	for _, steps := range s.steps {
		for _, step := range steps {
			switch bare(step).(type) {
			case Filter, Assert, Dedupe:
			default:
				return false
			}
		}
	}
	return true
}
