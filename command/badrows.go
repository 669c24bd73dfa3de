package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	// reportedProblems is how many problems a report lists, and validate by default.
	reportedProblems  = 10_000
	defaultMaxRejects = 1000
)

// badRowFlags say where a load puts the rows that it cannot take.
type badRowFlags struct {
	report, rejects string
	maxRejects      int
	cmd             *cobra.Command
}

func registerReportFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "report", "", "write a copy of the source to this .xlsx `FILE`, with each bad cell highlighted and explained")
}

func (f *badRowFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	registerReportFlag(cmd, &f.report)
	cmd.Flags().StringVar(&f.rejects, "rejects", "", "load the good rows, and save the bad ones with their reasons in this workbook `FILE`")
	cmd.Flags().IntVar(&f.maxRejects, "max-rejects", defaultMaxRejects, "with --rejects, load nothing if more than `N` rows are bad")
}

func checkReport(ctx context.Context, path string, others ...string) error {
	if path == "" {
		return nil
	}
	if err := refuseAmong("--report", path, others); err != nil {
		return err
	}
	return spreadsheetdb.CheckReport(ctx, path)
}

func refuseAmong(flag, path string, others []string) error {
	if slices.ContainsFunc(others, func(other string) bool { return other == path || location.Same(other, path) }) {
		return fmt.Errorf("%s needs a file of its own, and %s is already in use in this command", flag, path)
	}
	return nil
}

func (a *App) writeReport(ctx context.Context, source dialect.Source, problems *row.Problems, path string) error {
	if path == "" {
		return nil
	}
	if err := spreadsheetdb.WriteReport(ctx, source, cmp.Or(problems, new(row.Problems)), path); err != nil {
		return fmt.Errorf("the report was not written: %w", err)
	}
	if !a.json {
		fmt.Fprintf(a.Stdout, "Wrote the report %s.\n", names.Printable(path))
	}
	return nil
}

// partlyDone is a failure after the rows were committed.
type partlyDone struct{ error }

func (partlyDone) ExitStatus() int { return exitPartial }

// withBadRows runs a load from one location to another, and then writes the
// report and the rejected rows that the flags ask for.
func (a *App) withBadRows(ctx context.Context, f *badRowFlags, locations []string, source dialect.Source, options schemasync.Options,
	load func(schemasync.Options) (*schemasync.Result, error)) (*schemasync.Result, error) {
	if f.rejects == "" && f.cmd.Flags().Changed("max-rejects") {
		return nil, errors.New("--max-rejects needs --rejects FILE, so that no row is lost")
	}
	if err := checkReport(ctx, f.report, append(locations, f.rejects)...); err != nil {
		return nil, err
	}
	if f.report != "" {
		options.ProblemLimit = reportedProblems
	}
	var rejects *spreadsheetdb.Rejects
	rejected := &row.Problems{Limit: reportedProblems}
	if f.rejects != "" {
		err := refuseAmong("--rejects", f.rejects, locations)
		if err == nil {
			rejects, err = spreadsheetdb.NewRejects(ctx, f.rejects)
		}
		if err != nil {
			return nil, err
		}
		defer rejects.Close()
		options.MaxRejects = f.maxRejects
		options.Reject = func(r schemasync.Rejected) error {
			rejected.Merge(&row.Problems{List: r.Problems, Total: int64(len(r.Problems))})
			return rejects.Add(r.Table, r.Columns, r.Values, r.Place, r.Problems)
		}
	}
	result, err := load(options)
	if err != nil {
		return nil, a.reportFailure(ctx, source, err, f.report)
	}
	// The load has been committed, so an interrupt must not lose these files.
	ctx = context.WithoutCancel(ctx)
	if rejects != nil && !options.DryRun {
		declared, _ := source.Inspect(ctx) // it only gives the columns their formats
		if err = rejects.Save(ctx, declared); err == nil && rejects.Len() > 0 {
			result.Plan.Notes = append(result.Plan.Notes, schema.Remark.Note("%s saved in %s, to mend and load", names.Count(rejects.Len(), "rejected row"), f.rejects))
		}
	}
	if err = errors.Join(err, a.writeReport(ctx, source, rejected, f.report)); err != nil && !options.DryRun {
		return nil, partlyDone{fmt.Errorf("the good rows are loaded, but %w\nMend that and run the command again", err)}
	}
	return result, err
}

// reportFailure writes the report of a load that failed, and leaves the error
// with no more problems than a terminal is given.
func (a *App) reportFailure(ctx context.Context, source dialect.Source, err error, path string) error {
	problems := problemsIn(err)
	if problems == nil || path == "" {
		return err
	}
	reportErr := a.writeReport(ctx, source, problems, path)
	problems.List = problems.List[:min(len(problems.List), row.DefaultProblemLimit)]
	if reportErr != nil {
		return errors.Join(err, reportErr)
	}
	return err
}
