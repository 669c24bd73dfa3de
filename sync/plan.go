package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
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
	// Suggestions are the renames that may be meant.
	Suggestions []Rename
	// Notes name what was left out or not compared.
	Notes schema.Notes
	// Down is the way back, if [Options.Reversible] asked for it.
	Down *Plan

	planner    dialect.Planner
	stored     *schema.Schema
	storedHash string
	// version is that of the file which the plan was read from.
	version int
	// causes holds the positions in Changes for each statement of a saved plan.
	causes [][]int
}

// Extra is something that only the target has.
type Extra struct {
	// Drop is the change that would remove it.
	Drop schema.Change
	// Drift is set if the source could have stated it. Only that is ever pruned.
	Drift bool
}

// String names it: `column orders.note`.
func (e Extra) String() string {
	what := strings.TrimPrefix(e.Drop.String(), "drop ")
	switch drop := e.Drop.(type) {
	case schema.DropColumn:
		return "column " + drop.Subject().String() + "." + drop.Column.Name
	case schema.TableChange:
		return what + " on " + drop.Subject().String()
	default:
		return what
	}
}

// InSync reports whether nothing would change and, unless extras are allowed,
// whether the target has nothing that the source could have stated and did not.
func (p *Plan) InSync(allowExtra bool) bool {
	return len(p.Changes) == 0 && (allowExtra || !slices.ContainsFunc(p.Extras, func(e Extra) bool { return e.Drift }))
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

// outline is the plan without its statements.
func (c *comparison) outline() *Plan {
	plan := &Plan{
		From: c.from, To: c.to, Changes: c.changes, Extras: c.extras, Notes: slices.Clone(c.notes),
		Suggestions: suggestRenames(c.changes, c.extras), planner: c.planner, stored: c.stored,
	}
	if c.planner != nil {
		plan.Engine = c.engine.Name
	}
	for _, unmanaged := range c.from.Unmanaged {
		if unmanaged.Table.Name == "" || c.filter.hasTable(unmanaged.Table) {
			plan.Notes = append(plan.Notes, schema.NotCompared.OnTable(unmanaged.Table, "in the target, and not compared: %s", unmanaged.What))
		}
	}
	if c.options.Prune && slices.ContainsFunc(c.extras, func(e Extra) bool { return !e.Drift }) {
		plan.Notes = append(plan.Notes,
			schema.Remark.Note("--prune keeps what the source has no way to list; a __schema sheet or a database lists it"))
	}
	return plan
}

func (c *comparison) plan(ctx context.Context) (plan *Plan, err error) {
	plan = c.outline()
	if plan.Statements, err = statementsFor(ctx, c.planner, c.migration()); err != nil {
		return nil, err
	}
	return plan, nil
}

// reverse plans the way back to the stored schema, renames included.
func (p *Plan) reverse(ctx context.Context) (*Plan, error) {
	back := p.stored.Clone()
	forward := &dialect.Migration{Changes: p.Changes}
	for _, change := range p.Changes {
		switch rename := change.(type) {
		case schema.RenameTable:
			back.Table(rename.From).RenamedFrom = rename.To.Name
		case schema.RenameColumn:
			back.Table(forward.StoredTable(rename.Table)).Column(rename.From).RenamedFrom = rename.To
		}
	}
	m := migrationTo(p.To, back)
	m.ForMigrationTool = true
	statements, err := statementsFor(ctx, p.planner, m)
	return &Plan{Engine: p.Engine, From: m.From, To: back, Changes: m.Changes, Statements: statements, planner: p.planner, stored: p.To}, err
}
