package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Prepared is a source and options as the steps leave them, for any function of
// the sync package. With no steps they are the very ones that were given.
type Prepared struct {
	Source  dialect.Source
	Options schemasync.Options

	steps   *step.Source
	release func() error
}

// Prepare plans the steps, for a diff or a check in place of the load. It needs
// no target, and reads no rows through the steps.
func (p *Pipeline) Prepare(ctx context.Context, options schemasync.Options) (*Prepared, error) {
	if err := p.validate(&options); err != nil {
		return nil, err
	}
	settings := p.settings
	settings.Schema = options.Schema
	settings.ProblemLimit = options.ProblemLimit
	settings.Steps = maps.Clone(p.steps)
	for table, steps := range p.settings.Steps {
		settings.Steps[table] = slices.Concat(steps, settings.Steps[table])
	}
	settings.Wanted = func(event string) bool {
		return p.handlers[event] != nil || p.settings.Wanted != nil && p.settings.Wanted(event)
	}
	prepared := &Prepared{Source: p.source, Options: options}
	settings.TakeMasks()
	if len(settings.Steps) == 0 && !settings.Masks.Any() {
		if found, err := declaresSteps(ctx, cmp.Or(options.Schema, p.source)); !found {
			return prepared, err
		}
	}
	snapshot, release, err := dialect.Snapshot(ctx, p.source)
	if err != nil {
		return nil, err
	}
	prepared.release = release
	if err = spreadOverTables(ctx, settings.Steps, cmp.Or(options.Schema, snapshot), options); err == nil {
		prepared.steps, err = step.Wrap(ctx, snapshot, settings)
	}
	if err != nil {
		prepared.Close()
		return nil, err
	}
	prepared.Source = prepared.steps
	if options.Schema != nil {
		prepared.Options.Schema = prepared.steps
	}
	prepared.applyMatches(ctx)
	return prepared, nil
}

// spreadOverTables puts the steps for [EveryTable] before the own steps of each table that the options choose.
func spreadOverTables(ctx context.Context, steps map[string][]Step, source dialect.Source, options schemasync.Options) error {
	shared, ok := steps[EveryTable]
	if !ok {
		return nil
	}
	delete(steps, EveryTable)
	// A glob that matches nothing gives a schema and an error, which is for the load to report.
	chosen, err := schemasync.Select(source, options.Include, options.Exclude).Inspect(ctx)
	if chosen == nil {
		return err
	}
	keys := map[schema.Name]string{}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(steps))) {
		if table := names.FindTable(chosen, key); table != nil {
			keys[table.ID()] = key
		}
	}
	for _, table := range chosen.Tables {
		key := cmp.Or(keys[table.ID()], table.ID().String())
		steps[key] = slices.Concat(shared, steps[key])
	}
	return nil
}

func declaresSteps(ctx context.Context, source dialect.Source) (bool, error) {
	if _, isDatabase := source.(dialect.Transactor); isDatabase { // it has nowhere to keep steps
		return false, nil
	}
	declared, err := compose.Declared(ctx, source)
	return declared != nil && slices.ContainsFunc(declared.Tables, func(t schema.Table) bool { return len(t.Steps) > 0 }), err
}

// applyMatches adds the keys and modes of the steps, where the options have none.
func (p *Prepared) applyMatches(ctx context.Context) {
	o := &p.Options
	keys := map[string][]string{}
	modes := map[string]dialect.Mode{}
	// A glob that matches nothing is for the load to report.
	selected, _ := schemasync.Select(p.steps, o.Include, o.Exclude).Inspect(ctx)
	for _, table := range p.steps.Tables() {
		if selected != nil && selected.Table(table.Name()) == nil {
			continue
		}
		name := table.Name().String()
		key, mode := table.Match()
		if len(key) > 0 && !mentions(o.Keys, name) {
			keys[name] = key
		}
		if mode != "" && o.Mode == "" && !mentions(o.Modes, name) {
			modes[name] = mode
		}
	}
	maps.Copy(keys, o.Keys)
	maps.Copy(modes, o.Modes)
	o.Keys = keys
	o.Modes = modes
}

func mentions[T any](byTable map[string]T, table string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(byTable)), func(name string) bool { return names.Fold(name) == names.Fold(table) })
}

// Spool finishes the steps that are not pure, so that no target waits on them.
func (p *Prepared) Spool(ctx context.Context) error {
	if p.steps == nil {
		return nil
	}
	return p.steps.Spool(ctx)
}

// Load loads the source into a target.
func (p *Prepared) Load(ctx context.Context, target dialect.Backend) (*schemasync.Result, error) {
	if err := p.Spool(ctx); err != nil {
		return nil, err
	}
	return schemasync.Load(ctx, p.Source, target, p.Options)
}

// Events returns the events that the steps have sent and somebody wants.
func (p *Prepared) Events() []step.Event {
	if p.steps == nil {
		return nil
	}
	return p.steps.Events()
}

// Close deletes the spooled rows and ends the snapshot of the source, which stays
// open. It has only read, so there is no failure to report.
func (p *Prepared) Close() {
	if p.steps != nil {
		_ = p.steps.Close()
	}
	if p.release != nil {
		_ = p.release()
		p.release = nil
	}
}

// Diff returns what a sync of the schema, as the steps leave it, would do. The
// steps are planned while the target is inspected, and no rows pass through them.
func (p *Pipeline) Diff(ctx context.Context, target dialect.Backend, options schemasync.Options) (*schemasync.Plan, error) {
	given := options
	afterSteps := func(ctx context.Context, _ dialect.Source) (*schema.Schema, error) {
		prepared, err := p.Prepare(ctx, given)
		if err != nil {
			return nil, err
		}
		defer prepared.Close()
		return cmp.Or(prepared.Options.Schema, prepared.Source).Inspect(ctx)
	}
	options.Schema = compose.Map(dialect.Static{}, compose.Mapping{Schema: afterSteps})
	return schemasync.Diff(ctx, p.source, target, options)
}
