package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Validate checks a source's schema and rows, with no target.
type Validate struct {
	Extraction
	Options schemasync.Options `options:"validate"`
	Reporting
	MaxProblems *int `group:"bad rows" help:"List at most <N> problems, and count the rest; 10000 if omitted."`
}

// Describe implements [Operation].
func (Validate) Describe() Description {
	return Description{
		Name: "validate", Effect: Reports,
		Summary: "Check a workbook's schema and rows, with no target",
		Details: `Validate checks every cell against its type, and the rows against the primary keys, unique
indexes, foreign keys and checks of the schema. It lists all the problems with their cells,
and exits with 1 if there are any.`,
		Examples: []string{"shop.xlsx", "shop.xlsx --report problems.xlsx", "orders.csv --schema shop.sqlite --include orders"},
	}
}

// Validate implements [Operation].
func (v Validate) Validate() error {
	if v.MaxProblems != nil && *v.MaxProblems < 1 {
		return errors.New("--max-problems must be at least 1")
	}
	return errors.Join(v.check(v.Options), checkLocal(v.Report))
}

// Run implements [Operation].
func (v Validate) Run(ctx context.Context, s *Session) error {
	if err := v.checkReport(ctx, s, v.Extraction, nil); err != nil {
		return err
	}
	options := v.Options
	options.ProblemLimit = *cmp.Or(v.MaxProblems, new(reportedProblems))
	options.Progress = s.Progress
	options.Dialect = location.Dialect
	return v.open(ctx, s, options, func(x *extracted) error {
		result, err := validateRows(ctx, x)
		problems := problemsIn(err)
		if err != nil && problems == nil {
			return err
		}
		if reportErr := v.writeReport(ctx, s, x.source, problems); reportErr != nil {
			return errors.Join(err, reportErr)
		}
		if err != nil {
			return &Found{Problems: err}
		}
		s.show(newValidated(result, compose.Name(x.source)))
		return nil
	})
}

func validateRows(ctx context.Context, x *extracted) (*schemasync.Result, error) {
	scratch, err := location.Scratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	prepared, err := x.steps.Prepare(ctx, x.options)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	return schemasync.Validate(ctx, prepared.Source, scratch, prepared.Options)
}

// Validated is the [Output] of a [Validate] that found no problem.
type Validated struct {
	// Errors is always empty. It is there so that the JSON of every outcome has it.
	Errors  []row.Problem    `json:"errors"`
	Tables  []ValidatedTable `json:"tables"`
	Skipped []string         `json:"skipped,omitempty"`
	Notes   schema.Notes     `json:"notes,omitempty"`

	source string
}

// ValidatedTable is one table of a [Validated] source.
type ValidatedTable struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

func newValidated(result *schemasync.Result, source string) *Validated {
	v := &Validated{Errors: []row.Problem{}, Tables: []ValidatedTable{}, Skipped: result.Skipped, source: source}
	for _, table := range result.Tables {
		v.Tables = append(v.Tables, ValidatedTable{table.Name, table.Inserted})
	}
	for _, note := range result.Plan.Notes {
		// The other kinds are about the scratch database.
		if note.Kind == schema.NotChecked || note.Kind == schema.UnusedOption {
			v.Notes.Add(note)
		}
	}
	return v
}

// Print implements [Output].
func (v *Validated) Print(to Console) error {
	var rows int64
	for _, table := range v.Tables {
		rows += table.Rows
	}
	to.notes(to.Out, v.Skipped, v.Notes.Grouped(subjectsInNote))
	_, err := fmt.Fprintf(to.Out, "%s: no problems in %s, %s.\n",
		names.Printable(v.source), names.Count(len(v.Tables), "table"), names.Count(rows, "row"))
	return err
}
