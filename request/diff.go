package request

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/migration"
	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Diff shows what [Sync] would do to each target.
type Diff struct {
	Extraction
	Destination
	Options schemasync.Options `options:"diff"`

	Format    string `group:"output" enum:"text,sql,json,markdown" help:"The <FORMAT> to show the plan in."`
	Out       string `group:"output" help:"Also save the plan to this <FILE>, for apply."`
	Diagram   string `group:"output" help:"Also draw the changes in this <FILE>, which ends in .svg, .d2 or .mmd."`
	Migration string `group:"output" help:"Also write the next up and down migration files in this <DIR>."`
	Style     string `group:"output" needs:"migration" enum:"goose,golang-migrate" help:"The <TOOL> that runs the migration files."`
	Name      string `group:"output" needs:"migration" help:"The <NAME> in the migration files' names; from the changes if omitted."`

	ExitCode   bool `group:"run" help:"Exit with 1 if there are differences."`
	AllowExtra bool `group:"run" needs:"exit_code" help:"What only the target has is no difference."`
}

// Describe implements [Operation].
func (Diff) Describe() Description {
	return Description{
		Name: "diff", Effect: Reports,
		Summary: "Show what sync would do",
		Details: `Diff shows the changes that would give the target the source's schema, with each
statement and its hazards. It never writes to the target, and needs only the right to read.

Either side may be SQL: a file, a folder, or a folder of migrations. With git:REF:PATH it is
read as it was at a commit, so a change can be planned with no live database.`,
		Examples: []string{
			"shop.xlsx shop.sqlite",
			"schema.yaml env:DATABASE_URL --exit-code",
			"schema.yaml shop.sqlite --format sql",
			"schema.yaml shop.sqlite --out release.plan",
			"schema.yaml env:DATABASE_URL --migration db/migrations --style goose",
			"schema/ migrations/ --sql-dialect postgres --migration migrations/",
			"schema/ git:HEAD:schema/ --sql-dialect postgres",
		},
	}
}

// PrintedFormat is the format that was asked for, if any.
func (d Diff) PrintedFormat() string { return d.Format }

// Validate implements [Operation].
func (d Diff) Validate() error {
	problems := []error{d.Extraction.check(d.Options), d.Destination.check(), checkLocal(d.Out, d.Migration), checkDiagramFile(d.Diagram)}
	if d.Out+d.Diagram+d.Migration != "" && d.IsSeveral() {
		problems = append(problems, errors.New("--out, --diagram and --migration save one plan, so they cannot go with several targets"))
	}
	if location.HasPassword(d.Name) {
		problems = append(problems, errors.New("--name becomes part of a file's name, so it cannot be a URL with a password"))
	}
	return errors.Join(problems...)
}

// Run implements [Operation].
func (d Diff) Run(ctx context.Context, s *Session) error {
	targets, err := d.resolve(ctx, s)
	if err != nil {
		return err
	}
	s.compared = targets
	s.forServer = s.forServer || slices.ContainsFunc(targets, func(p location.Place) bool { return p.IsSQL(location.Options{}) })
	if s.DryRun {
		d.Fleet = d.allAtOnce()
	}
	options := d.Options
	if d.Migration != "" {
		options = d.migrationOptions().Prepare(options)
	}
	var differing atomic.Int64
	err = d.withoutRows(ctx, s, options, func(x *extracted) error {
		return withPlanner(ctx, x, targets, func(planFor planner) error {
			return d.each(ctx, s, targets, func(p location.Place, outcome *TargetResult) error {
				plan, err := d.diffOne(ctx, s, planFor, p, outcome)
				if err == nil && !plan.InSync(d.AllowExtra) {
					differing.Add(1)
				}
				return err
			})
		})
	})
	if err == nil && d.ExitCode && differing.Load() > 0 {
		return &Found{Summary: "the schema differs in " + names.Count(differing.Load(), "target")}
	}
	return err
}

type planner func(target dialect.Backend) (*schemasync.Plan, error)

// withPlanner reads the source while a lone target is inspected, and once for all if there are several.
func withPlanner(ctx context.Context, x *extracted, targets []location.Place, do func(planner) error) error {
	if len(targets) == 1 && targets[0].Tenant == "" {
		return do(func(target dialect.Backend) (*schemasync.Plan, error) { return x.steps.Diff(ctx, target, x.options) })
	}
	prepared, err := x.steps.Prepare(ctx, x.options)
	if err != nil {
		return err
	}
	defer prepared.Close()
	free, err := shareAmong(ctx, targets, prepared, false)
	if err != nil {
		return err
	}
	defer free()
	return do(func(target dialect.Backend) (*schemasync.Plan, error) {
		return schemasync.Diff(ctx, prepared.Source, target, prepared.Options)
	})
}

func (d Diff) diffOne(ctx context.Context, s *Session, planFor planner, p location.Place, outcome *TargetResult) (*schemasync.Plan, error) {
	target, err := d.openTarget(ctx, s, p)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	s.nameTarget(target, outcome)
	plan, err := planFor(target)
	if err != nil {
		return nil, err
	}
	if p.Path != "" && p.IsMissing(ctx) {
		s.asidef("Note: %s does not exist yet", outcome.Target)
	}
	if err := d.save(s, plan); err != nil {
		return nil, err
	}
	outcome.Output = &Planned{Plan: plan, format: d.Format}
	return plan, nil
}

// openTarget reads a target that is SQL in the dialect of the source, if that is a database, and never by a guess.
func (d Diff) openTarget(ctx context.Context, s *Session, p location.Place) (location.Target, error) {
	options := d.optionsForOthers(s)
	options.ForServer = true
	migrations, err := s.Parse(d.Migration, options)
	holdsMigrations := err == nil && migrations.Same(p)
	if p.Path == "" || p.IsSQL(options) || holdsMigrations {
		options = options.OrDialect(location.CommonDialect(d.places(s)))
	}
	if holdsMigrations {
		options.Workbook.Format = "sql"
	}
	return p.OpenToCompare(ctx, options)
}

func (d Diff) migrationOptions() migration.Options {
	return migration.Options{Style: d.Style, Name: d.Name}
}

func (d Diff) save(s *Session, plan *schemasync.Plan) error {
	if d.Out != "" {
		if err := savePlan(s, plan, d.Out); err != nil {
			return err
		}
	}
	if d.Diagram != "" {
		drawn, err := diagram.OfChanges(plan.From, plan.To, plan.Changes, diagram.Options{})
		if err != nil {
			return err
		}
		if err := saveDiagram(s, d.Diagram, drawn); err != nil {
			return err
		}
	}
	if d.Migration == "" || s.DryRun {
		return nil
	}
	paths, err := migration.Write(s.Path(d.Migration), plan, d.migrationOptions())
	for _, path := range paths {
		s.asidef("Wrote %s", path)
		s.wrote(filepath.Join(d.Migration, filepath.Base(path)))
	}
	return err
}

// savePlan replaces an earlier plan, and no other file.
func savePlan(s *Session, plan *schemasync.Plan, name string) error {
	if earlier, err := os.ReadFile(s.Path(name)); err == nil && len(earlier) > 0 {
		if _, err := schemasync.ReadPlan(bytes.NewReader(earlier)); err != nil {
			return fmt.Errorf("--out %s: the file exists and is not a plan", name)
		}
	}
	return s.writeFile(name, true, plan.Save)
}

// Planned is the [Output] of a [Diff].
type Planned struct {
	Plan   *schemasync.Plan
	format string
}

// MarshalJSON implements json.Marshaler.
func (p *Planned) MarshalJSON() ([]byte, error) {
	return marshalled(func(to io.Writer) error { return review.JSON(to, p.Plan) })
}

// Print implements [Output].
func (p *Planned) Print(to Console) error {
	switch p.format {
	case "json":
		return review.JSON(to.Out, p.Plan)
	case "sql":
		return printSQL(to, p.Plan)
	case "markdown":
		return to.prose(to.Out, func(out io.Writer) error { return review.Markdown(out, p.Plan) })
	default:
		return to.prose(to.Out, func(out io.Writer) error { return review.Plan(out, p.Plan, to.Style) })
	}
}

// printSQL keeps standard output to the script alone.
func printSQL(to Console, plan *schemasync.Plan) error {
	sql, err := plan.SQL()
	if err != nil {
		return err
	}
	notes := plan.Notes.Grouped(subjectsInNote)
	for _, v := range plan.Violations {
		notes = append(notes, fmt.Sprintf("this would fail now: %s has %s %s", v.Table, names.Count(v.Count, "row"), v.Problem))
	}
	to.notes(to.Err, nil, notes)
	_, err = io.WriteString(to.Out, sql)
	return err
}
