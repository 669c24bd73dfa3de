package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

type validateFlags struct {
	schemaFlags
	report string
	limit  int
}

func (a *App) validateCommand() *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use:   "validate SOURCE",
		Short: "Check a workbook's schema and rows, with no target",
		Long: `Validate checks every cell against its type, and the rows against the primary keys, unique
indexes, foreign keys and checks of the schema. It lists all the problems with their cells,
and exits with 1 if there are any.`,
		Example: `  schemactl validate shop.xlsx
  schemactl validate shop.xlsx --report problems.xlsx
  schemactl validate orders.csv --schema shop.sqlite --include orders`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.validate(cmd.Context(), args[0], &f) },
	}
	flags := cmd.Flags()
	registerReportFlag(cmd, &f.report)
	flags.IntVar(&f.limit, "max-problems", reportedProblems, "list at most `N` problems; the rest are counted")
	flags.StringVar(&f.schema, "schema", "", "take the schema from this `LOCATION` instead of the source")
	a.registerJSONFlag(cmd)
	f.sourceFlags.register(cmd)
	return cmd
}

func (a *App) validate(ctx context.Context, name string, f *validateFlags) error {
	if f.limit < 1 {
		return errors.New("--max-problems must be at least 1")
	}
	if err := checkReport(ctx, f.report, name); err != nil {
		return err
	}
	e, err := a.openEnds(ctx, name, "", &f.schemaFlags)
	if err != nil {
		return err
	}
	defer e.close()
	scratch, err := location.Scratch()
	if err != nil {
		return err
	}
	defer scratch.Close()
	bar := a.newProgress()
	e.options.ProblemLimit, e.options.Progress, e.options.Dialect = f.limit, bar.report, location.Dialect
	result, err := afterSteps(ctx, a.extract(e.source), scratch, e.options, schemasync.Validate)
	bar.clear()
	problems := problemsIn(err)
	if err != nil && problems == nil {
		return err
	}
	if reportErr := a.writeReport(ctx, e.source, problems, f.report); reportErr != nil {
		return errors.Join(err, reportErr)
	}
	if err != nil {
		return found{err}
	}
	return a.printValid(result, e.source.String())
}

// problemsIn returns what an error says is wrong with a source's schema or rows,
// or nil if it is about something else.
func problemsIn(err error) *row.Problems {
	if problems, ok := errors.AsType[*row.Problems](err); ok {
		return problems
	}
	faults, ok := errors.AsType[schema.Problems](err)
	if !ok {
		return nil
	}
	problems := &row.Problems{Limit: len(faults)}
	for _, fault := range faults {
		problems.Add(row.Problem{Table: fault.Table.String(), Column: fault.Part, Message: fault.Message})
	}
	return problems
}

func (a *App) printValid(result *schemasync.Result, name string) error {
	type table struct {
		Name string `json:"name"`
		Rows int64  `json:"rows"`
	}
	tables := []table{}
	var rows int64
	for _, t := range result.Tables {
		tables, rows = append(tables, table{t.Name, t.Inserted}), rows+t.Inserted
	}
	// The other notes are about the scratch database.
	var notes []string
	for _, note := range result.Plan.Notes {
		if note.Kind == schema.NotChecked || note.Kind == schema.UnusedOption {
			notes = append(notes, note.String())
		}
	}
	if a.json {
		return a.writeJSON(struct {
			Errors  []row.Problem `json:"errors"`
			Tables  []table       `json:"tables"`
			Skipped []string      `json:"skipped,omitempty"`
			Notes   []string      `json:"notes,omitempty"`
		}{[]row.Problem{}, tables, result.Skipped, notes})
	}
	a.printAsides(result.Skipped, notes)
	_, err := fmt.Fprintf(a.Stdout, "%s: no problems in %s, %s.\n", names.Printable(name), names.Count(len(tables), "table"), names.Count(rows, "row"))
	return err
}

func (a *App) printAsides(skipped, notes []string) {
	if len(skipped) > 0 {
		fmt.Fprintln(a.Stdout, "Skipped:", names.Printable(strings.Join(skipped, ", ")))
	}
	for _, note := range notes {
		fmt.Fprintln(a.Stdout, "Note:", names.Printable(note))
	}
}
