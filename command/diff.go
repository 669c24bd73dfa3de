package command

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render/migration"
	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

type diffFlags struct {
	schemaFlags
	format, out, diagram string
	exitCode, allowExtra bool
	migrations           string
	migration            migration.Options
}

func (a *App) diffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff SOURCE TARGET",
		Short: "Show what sync would do",
		Long: `Diff shows the changes that would give the target the source's schema, with each
statement and its hazards. It never writes to the target, and needs only the right to read.`,
		Example: `  schemactl diff shop.xlsx shop.sqlite
  schemactl diff schema.yaml env:DATABASE_URL --exit-code
  schemactl diff schema.yaml shop.sqlite --format sql
  schemactl diff schema.yaml shop.sqlite --out release.plan
  schemactl diff schema.yaml env:DATABASE_URL --migration db/migrations --style goose`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return a.diff(cmd.Context(), args[0], args[1], &f) },
	}
	flags := cmd.Flags()
	choiceFlag(cmd, &f.format, "format", "how to show the plan", "text", "sql", "json", "markdown")
	flags.StringVar(&f.out, "out", "", "also save the plan to this `FILE`, for apply")
	flags.StringVar(&f.diagram, "diagram", "", "also draw the changes in this `FILE`: .svg, .d2 or .mmd")
	flags.StringVar(&f.migrations, "migration", "", "also write the next up and down migration files in this `DIR`")
	choiceFlag(cmd, &f.migration.Style, "style", "the tool that runs the migration files", migration.Goose, migration.GolangMigrate)
	flags.StringVar(&f.migration.Name, "name", "", "the `NAME` in the migration files' names (default from the changes)")
	flags.BoolVar(&f.exitCode, "exit-code", false, "exit with 1 if there are differences")
	flags.BoolVar(&f.allowExtra, "allow-extra", false, "with --exit-code, what only the target has is no difference")
	a.registerJSONFlag(cmd)
	f.register(cmd)
	return cmd
}

func (a *App) diff(ctx context.Context, source, target string, f *diffFlags) error {
	a.json = a.json || f.format == "json"
	e, err := a.openEnds(ctx, source, target, &f.schemaFlags)
	if err != nil {
		return err
	}
	defer e.close()
	if f.migrations != "" {
		e.options = f.migration.Prepare(e.options)
	}
	plan, err := a.extract(e.source).Diff(ctx, e.target, e.options)
	if err != nil {
		return err
	}
	if location.Missing(target) {
		a.printNotes([]string{e.target.String() + " does not exist yet"})
	}
	if f.out != "" {
		if err := savePlan(plan, f.out); err != nil {
			return err
		}
	}
	if f.diagram != "" {
		if err := saveChangeDiagram(f.diagram, plan.From, plan.To, plan.Changes); err != nil {
			return err
		}
	}
	if f.migrations != "" {
		paths, err := migration.Write(f.migrations, plan, f.migration)
		if err != nil {
			return err
		}
		for _, path := range paths {
			fmt.Fprintln(a.Stderr, "Wrote", names.Printable(path))
		}
	}
	if err := a.printPlan(plan, f.format); err != nil {
		return err
	}
	if f.exitCode && !plan.InSync(f.allowExtra) {
		return found{}
	}
	return nil
}

// savePlan replaces an earlier plan, and no other file.
func savePlan(plan *schemasync.Plan, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if _, err := readPlan(path); err != nil {
			return fmt.Errorf("--out %s: the file exists and is not a plan", path)
		}
	}
	file, err := atomicfile.Create(path, true)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := plan.Save(file); err != nil {
		return err
	}
	return file.Commit()
}

func (a *App) printPlan(plan *schemasync.Plan, format string) error {
	switch {
	case a.json:
		return review.JSON(a.Stdout, plan)
	case format == "markdown":
		return review.Markdown(a.Stdout, plan)
	case format == "sql":
		return a.printSQL(plan)
	default:
		return review.Plan(a.Stdout, plan, styleFor(a.Stdout))
	}
}

// printSQL keeps standard output to the script alone.
func (a *App) printSQL(plan *schemasync.Plan) error {
	sql, err := plan.SQL()
	if err != nil {
		return err
	}
	a.printNotes(plan.Notes.Lines())
	for _, violation := range plan.Violations {
		a.printNotes([]string{fmt.Sprintf("this would fail now: %s has %s %s", violation.Table, names.Count(violation.Count, "row"), violation.Problem)})
	}
	_, err = io.WriteString(a.Stdout, sql)
	return err
}

func (a *App) printNotes(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(a.Stderr, "Note: "+names.Printable(note))
	}
}
