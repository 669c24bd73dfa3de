package sync

import (
	"encoding/json"
	"slices"

	"github.com/schemactl/schemactl/sync/feed"
)

// Result is what a run did or, for a dry run, would do.
type Result struct {
	// Atomic is set if a failure would have left the target as it was.
	Atomic bool
	DryRun bool
	// Plan has the changes of schema. Its statements are the ones that ran.
	Plan   *Plan
	Tables []TableResult
	// Skipped names the sheets and columns that match nothing in the schema.
	Skipped []string
	// Digest stands for every change of schema and rows, for [Options.Approved].
	// It is set if [Options.Digest] asked for it.
	Digest string
}

// TableResult is what became of one table's rows.
type TableResult = feed.TableResult

// Changed reports whether the run wrote anything.
func (r *Result) Changed() bool {
	wrote := func(t TableResult) bool { return t.Inserted+t.Updated+t.Deleted > 0 }
	return len(r.Plan.Changes) > 0 || slices.ContainsFunc(r.Tables, wrote)
}

// alters reports whether the run changes or deletes anything that exists, or
// adds what may be meant as a rename.
func (r *Result) alters() bool {
	return r.Plan.Alters() || len(r.Plan.Suggestions) > 0 || r.altersRows()
}

func (r *Result) altersRows() bool {
	return slices.ContainsFunc(r.Tables, func(t TableResult) bool { return t.Updated+t.Deleted > 0 })
}

// MarshalJSON gives the form that the command prints.
func (r *Result) MarshalJSON() ([]byte, error) {
	summary := struct {
		Atomic      bool          `json:"atomic"`
		DryRun      bool          `json:"dry_run,omitempty"`
		Statements  int           `json:"statements"`
		Tables      []TableResult `json:"tables"`
		Changes     []string      `json:"changes,omitempty"`
		SQL         []string      `json:"sql,omitempty"`
		Kept        []string      `json:"kept,omitempty"`
		Suggestions []Rename      `json:"suggested_renames,omitempty"`
		Skipped     []string      `json:"skipped,omitempty"`
		Notes       []string      `json:"notes,omitempty"`
	}{
		Atomic: r.Atomic, DryRun: r.DryRun, Tables: append([]TableResult{}, r.Tables...),
		Suggestions: r.Plan.Suggestions, Skipped: r.Skipped, Notes: r.Plan.Notes.Lines(),
	}
	for _, change := range r.Plan.Changes {
		summary.Changes = append(summary.Changes, Describe(change))
	}
	for _, statement := range r.Plan.Statements {
		if statement.Refusal() != "" {
			continue
		}
		summary.Statements++
		if statement.SQL != "" {
			summary.SQL = append(summary.SQL, statement.SQL)
		}
	}
	for _, extra := range r.Plan.Extras {
		summary.Kept = append(summary.Kept, extra.String())
	}
	return json.Marshal(summary)
}
