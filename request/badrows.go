package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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

// Reporting says where a source's problems are shown in their cells.
type Reporting struct {
	Report string `group:"bad rows" help:"Write a copy of the source to this .xlsx <FILE>, with each bad cell highlighted and explained."`
}

// BadRows says where a load puts the rows that it cannot take.
type BadRows struct {
	Reporting
	Rejects    string `group:"bad rows" help:"Load the good rows, and save the bad ones with their reasons in this workbook <FILE>."`
	MaxRejects *int   `group:"bad rows" needs:"rejects" help:"Load nothing if more than <N> rows are bad; 1000 if omitted."`
}

func (b BadRows) check() error {
	if b.MaxRejects != nil && *b.MaxRejects < 0 {
		return errors.New("--max-rejects cannot be negative")
	}
	return checkLocal(b.Report, b.Rejects)
}

// checkFiles refuses to write the bad rows over any other file of the request.
func (b BadRows) checkFiles(ctx context.Context, s *Session, source Extraction, targets []location.Place) error {
	if b.Rejects != "" {
		rejects, err := ownFile(s, "--rejects", b.Rejects, source, targets)
		if err != nil {
			return err
		}
		targets = append(slices.Clone(targets), rejects)
	}
	return b.checkReport(ctx, s, source, targets)
}

func (r Reporting) checkReport(ctx context.Context, s *Session, source Extraction, others []location.Place) error {
	if r.Report == "" {
		return nil
	}
	report, err := ownFile(s, "--report", r.Report, source, others)
	if err != nil {
		return err
	}
	return spreadsheetdb.CheckReport(ctx, report.Path)
}

func ownFile(s *Session, flag, name string, source Extraction, others []location.Place) (location.Place, error) {
	p, err := s.Parse(name, location.Options{})
	if err == nil && (source.reads(s, p) || slices.ContainsFunc(others, p.Same)) {
		err = fmt.Errorf("%s needs a file of its own, and %s is already in use in this command", flag, p)
	}
	return p, cmp.Or(err, s.makeFolderFor(p.Path))
}

func (r Reporting) writeReport(ctx context.Context, s *Session, source dialect.Source, problems *row.Problems) error {
	if r.Report == "" {
		return nil
	}
	path := s.Path(r.Report)
	if err := spreadsheetdb.WriteReport(ctx, source, cmp.Or(problems, new(row.Problems)), path); err != nil {
		return fmt.Errorf("the report was not written: %w", err)
	}
	s.Notef("Wrote the report %s.", path)
	s.wrote(r.Report)
	return nil
}

// keep runs a load, and then writes the report and the rejected rows.
func (b BadRows) keep(ctx context.Context, s *Session, source dialect.Source, options schemasync.Options,
	load func(schemasync.Options) (*schemasync.Result, error)) (_ *schemasync.Result, err error) {
	if b.Report != "" {
		options.ProblemLimit = reportedProblems
	}
	var rejects *spreadsheetdb.Rejects
	rejected := &row.Problems{Limit: reportedProblems}
	if b.Rejects != "" {
		if rejects, err = spreadsheetdb.NewRejects(ctx, s.Path(b.Rejects)); err != nil {
			return nil, err
		}
		defer rejects.Close()
		options.MaxRejects = *cmp.Or(b.MaxRejects, new(defaultMaxRejects))
		options.Reject = func(r schemasync.Rejected) error {
			rejected.Merge(&row.Problems{List: r.Problems, Total: int64(len(r.Problems))})
			return rejects.Add(r.Table, r.Columns, r.Values, r.Place, r.Problems)
		}
	}
	result, err := load(options)
	if err != nil {
		return nil, b.reportFailure(ctx, s, source, err)
	}
	// The load has been committed, so an interrupt must not lose these files.
	ctx = context.WithoutCancel(ctx)
	if rejects != nil && !options.DryRun {
		err = b.saveRejects(ctx, s, source, rejects, result)
	}
	err = errors.Join(err, b.writeReport(ctx, s, source, rejected))
	if err != nil && !options.DryRun {
		return nil, &schemasync.PartialError{Err: err, Applied: []string{"load the good rows"}, Remaining: []string{"save the bad rows"}}
	}
	return result, err
}

func (b BadRows) saveRejects(ctx context.Context, s *Session, source dialect.Source, rejects *spreadsheetdb.Rejects,
	result *schemasync.Result) error {
	declared, _ := source.Inspect(ctx) // it only gives the columns their formats
	if err := rejects.Save(ctx, declared); err != nil || rejects.Len() == 0 {
		return err
	}
	count := names.Count(rejects.Len(), "rejected row")
	result.Plan.Notes.Add(schema.Remark.Note("%s saved in %s, to mend and load", count, s.Path(b.Rejects)))
	s.wrote(b.Rejects)
	return nil
}

// reportFailure writes the report of a load that failed, and leaves the error
// with no more problems than a terminal is given.
func (r Reporting) reportFailure(ctx context.Context, s *Session, source dialect.Source, err error) error {
	problems := problemsIn(err)
	if problems == nil || r.Report == "" {
		return err
	}
	reportErr := r.writeReport(ctx, s, source, problems)
	problems.List = problems.List[:min(len(problems.List), row.DefaultProblemLimit)]
	if reportErr != nil {
		return errors.Join(err, reportErr)
	}
	return err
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
