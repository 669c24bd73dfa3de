package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Plan is what it takes to give a target the schema of a source.
type Plan struct {
	// Engine is the target's, or empty for a backend that has no SQL.
	Engine string
	// From is the target's schema with the renames applied, and To what it will be.
	From, To   *schema.Schema
	Changes    []schema.Change
	Statements []dialect.Statement
	// Violations are the stored rows for which the plan would be refused now.
	Violations []*dialect.Violation
	// Extras are what only the target has. They are kept.
	Extras []Extra
	// Mismatches are found by [Diff], between two databases of one engine.
	Mismatches []Mismatch
	// Suggestions are the renames that may be meant.
	Suggestions []Rename
	// Notes name what was left out or not compared.
	Notes schema.Notes
	// Down is the way back, if [Options.Reversible] asked for it.
	Down *Plan

	planner    dialect.Planner
	stored     *schema.Schema
	storedHash string
	// carriedViews is [reconcile.Result.CarriedViews].
	carriedViews map[schema.Name]schema.Name
	// version is that of the file which the plan was read from.
	version int
	// online and timeZone are those of the [dialect.Migration] that the statements were planned for.
	online   bool
	timeZone string
	// causes holds the positions in Changes for each statement of a saved plan.
	causes [][]int
}

// Extra is something that only the target has.
type Extra = reconcile.Extra

// InSync reports whether nothing would change, and nothing unmanaged differs.
// Unless extras are allowed, the target must also have nothing that the source
// could have stated and did not.
func (p *Plan) InSync(allowExtra bool) bool {
	return len(p.Changes) == 0 &&
		!slices.ContainsFunc(p.Mismatches, func(m Mismatch) bool { return m.InSource || !allowExtra }) &&
		!slices.ContainsFunc(p.Extras, func(e Extra) bool { return e.Drift && !allowExtra })
}

// Alters reports whether the plan changes or drops anything that exists.
func (p *Plan) Alters() bool {
	return slices.ContainsFunc(p.Changes, func(change schema.Change) bool {
		switch change.(type) {
		case schema.AddTable, schema.AddColumn, schema.AddIndex, schema.AddForeignKey, schema.AddCheck, schema.AddObject:
			return false
		default:
			return true
		}
	})
}

// Atomic reports whether a failure would leave the target as it was.
func (p *Plan) Atomic() bool { return !slices.ContainsFunc(p.Statements, outlastsRollback) }

func outlastsRollback(s dialect.Statement) bool {
	return s.Has(dialect.NotAtomic) || s.Phase == dialect.Finish
}

// SQL returns the plan as a script for the engine's own client. The checks on
// the stored rows are in it, as statements that fail.
func (p *Plan) SQL() (string, error) {
	if p.planner == nil {
		return "", errors.New("the target is not a database, so its plan has no SQL")
	}
	if len(p.Statements) == 0 {
		return "", nil
	}
	return p.planner.Script(p.Statements), nil
}

// Steps returns the plan's SQL for a program that sends it, a statement at a time.
func (p *Plan) Steps() ([]string, error) {
	if _, err := p.SQL(); err != nil || len(p.Statements) == 0 {
		return nil, err
	}
	if stepper, ok := p.planner.(dialect.Stepper); ok {
		return stepper.Steps(p.Statements), nil
	}
	steps := make([]string, len(p.Statements))
	for i := range p.Statements {
		steps[i] = p.Statements[i].SQL
	}
	return steps, nil
}

// Parts returns the steps in groups that each need a transaction of their own, or none. Only an online plan has several.
func (p *Plan) Parts() ([]dialect.Part, error) {
	isOutside := func(s dialect.Statement) bool { return s.Phase.IsOutside() }
	if splitter, ok := p.planner.(dialect.Splitter); ok && slices.ContainsFunc(p.Statements, isOutside) {
		return splitter.Parts(p.Statements), nil
	}
	steps, err := p.Steps()
	return []dialect.Part{{Steps: steps}}, err
}

// outline is the plan without its statements. It comes after the filter's last use.
func outline(r *reconcile.Result, planner dialect.Planner, filter *reconcile.Filter, options *Options) (*Plan, error) {
	plan := &Plan{
		From: r.From, To: r.To, Changes: r.Changes, Extras: r.Extras, Suggestions: r.SuggestRenames(), planner: planner, stored: r.Stored,
	}
	plan.carriedViews = r.CarriedViews
	if planner != nil {
		plan.Engine = r.Engine.Name
	}
	notCompared := func(side string, unmanaged schema.Unmanaged) {
		plan.Notes = append(plan.Notes,
			schema.NotCompared.OnTable(unmanaged.Table, "in the %s, and not compared: %s", side, unmanaged.What))
	}
	for _, unmanaged := range r.Unmanaged {
		notCompared("source", unmanaged)
	}
	plan.Notes = append(plan.Notes, r.Notes...)
	for _, unmanaged := range r.From.Unmanaged {
		if filter.HasUnmanaged(unmanaged) {
			notCompared("target", unmanaged)
		}
	}
	if options.Prune && slices.ContainsFunc(r.Extras, func(e Extra) bool { return !e.Drift }) {
		plan.Notes.Add(schema.Remark.Note("--prune keeps what the source has no way to list; a __schema sheet or a database lists it"))
	}
	unused, err := filter.Unused()
	plan.Notes = append(plan.Notes, unused...)
	return plan, err
}

// makePlan compares a declared schema with a target's, and plans the statements.
func makePlan(
	ctx context.Context, source *snapshot, target reconcile.Target, filter *reconcile.Filter, options *Options,
) (*Plan, *reconcile.Result, error) {
	reconciled, err := source.compare(ctx, source.declared, target, options.forReconciling(filter))
	if err == nil && source.maySurvey(reconciled.Engine.Name) && takesBackAChoice(reconciled) {
		if _, err = source.survey(ctx, filter, options); err == nil {
			reconciled, err = source.compare(ctx, source.declared, target, options.forReconciling(filter))
		}
	}
	if err != nil {
		return nil, nil, err
	}
	plan, err := outline(reconciled, target.Planner, filter, options)
	if err != nil {
		return nil, nil, err
	}
	m := options.adjust(reconciled.Migration())
	plan.online = m.Online
	plan.timeZone = m.TimeZone
	if plan.Statements, err = statementsFor(ctx, target.Planner, m); err != nil {
		return nil, nil, err
	}
	return plan, reconciled, nil
}

// statementsFor asks the planner, or without one gives a statement for each change.
func statementsFor(ctx context.Context, planner dialect.Planner, m *dialect.Migration) ([]dialect.Statement, error) {
	if len(m.Changes) == 0 {
		return nil, nil
	}
	if planner != nil {
		return planner.Plan(ctx, m)
	}
	return m.PlainStatements(), nil
}

// reverse plans the way back to the stored schema, renames included.
func (p *Plan) reverse(ctx context.Context, engine dialect.Engine, options *Options) (*Plan, error) {
	back := p.stored.Clone()
	forward := &dialect.Migration{Changes: p.Changes}
	for _, change := range p.Changes {
		switch rename := change.(type) {
		case schema.RenameTable:
			if table := back.Table(rename.From); table != nil {
				table.RenamedFrom = rename.To.Name
			} else {
				back.Partition(rename.From).RenamedFrom = rename.To.Name
			}
		case schema.RenameColumn:
			back.Table(forward.StoredTable(rename.Table)).Column(rename.From).RenamedFrom = rename.To
		}
	}
	m := options.adjust(reconcile.Between(p.To, back, engine))
	m.Online = false
	statements, err := statementsFor(ctx, p.planner, m)
	return &Plan{Engine: p.Engine, From: m.From, To: back, Changes: m.Changes,
		Statements: statements, planner: p.planner, stored: p.To}, err
}
