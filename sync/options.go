package sync

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Options adjust a run. The zero value is the safe default: nothing is dropped,
// and rows are upserted by primary key.
type Options struct {
	// Schema, if set, gives the schema in place of the source.
	Schema dialect.Source
	// NoSync loads into the target's schema as it is.
	NoSync bool
	// Prune also drops what only the target has.
	Prune bool
	// Renames add to those that the schema declares.
	Renames []Rename
	// Include and Exclude are globs over tables and objects, or `table.child`
	// for a column, index or constraint. What they leave out is neither created,
	// changed, loaded nor pruned.
	Include, Exclude []string
	// Ignore is like Exclude, for what may well not exist: that gets no note.
	Ignore []string
	// Widen lets an inferred source widen a column that its values do not fit.
	Widen bool
	// Online asks the engine for statements that block nobody. They are not atomic.
	Online bool
	// Reversible makes [Diff] plan the way back too, as [Plan.Down].
	Reversible bool

	// Mode is for the tables that Modes does not name; the default is upsert.
	Mode  dialect.Mode
	Modes map[string]dialect.Mode
	// Keys names, for a table, the columns that its rows are matched on.
	Keys map[string][]string
	// AllowEmpty lets a mirror delete every row of a table.
	AllowEmpty bool
	// Overwrite makes an export win over what its database has changed since.
	Overwrite bool
	// Convert, if set, may return a converter to run before a column's own.
	Convert func(table *schema.Table, column *schema.Column) row.Converter
	// Dialect, if set, gives [Validate] the engine that a schema was written for,
	// so that the values which only that engine has are valid.
	Dialect func(engine string) (dialect.Dumper, error)

	// Reject, if set, takes each bad row, and the good ones are loaded. It is
	// called before the commit. More than MaxRejects bad rows fail the run.
	Reject     func(Rejected) error
	MaxRejects int
	// ProblemLimit is how many problems an error lists; see [row.Problems].
	ProblemLimit int

	// DryRun checks and counts everything, and changes nothing.
	DryRun bool
	// Confirm, if set, is shown the preview of a run that would alter or delete
	// anything existing, before the target is locked. An error stops the run.
	Confirm func(preview *Result) error
	// Appending, if set, is called before a load that appends can commit its
	// rows. From then on it is not safe to repeat. An error stops the run.
	Appending func() error
	// Progress, if set, is called as the work goes on, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a run has come.
type Progress struct {
	// Doing is for people: "loading orders".
	Doing string
	// Rows counts the rows read in this pass over the source.
	Rows int64
	// Done is the part of that pass that is over, from 0 to 1.
	Done float64
}

// Validate reports options that are unknown or contradict each other.
func (o *Options) Validate() error {
	var problems []error
	refuse := func(condition bool, message string) {
		if condition {
			problems = append(problems, errors.New(message))
		}
	}
	refuse(o.NoSync && (o.Schema != nil || o.Prune || o.Widen || len(o.Renames) > 0),
		"--no-sync leaves the schema alone, so it cannot go with --schema, --prune, --rename or --widen")
	refuse(o.MaxRejects < 0, "--max-rejects cannot be negative")
	problems = append(problems, checkMode(o.Mode))
	for _, mode := range o.Modes {
		problems = append(problems, checkMode(mode))
	}
	for table, key := range o.Keys {
		refuse(len(key) == 0 || slices.Contains(key, ""), fmt.Sprintf("the key of %s needs the names of its columns", table))
	}
	_, err := newFilter(o)
	return errors.Join(append(problems, err)...)
}

func checkMode(mode dialect.Mode) error {
	known := []string{string(dialect.Upsert), string(dialect.Append), string(dialect.Skip), string(dialect.Mirror)}
	if mode == "" || slices.Contains(known, string(mode)) {
		return nil
	}
	return fmt.Errorf("unknown mode %q: the modes are upsert, append, skip and mirror%s", mode, names.Hint(string(mode), known))
}

func (o *Options) modeOf(table schema.Name) dialect.Mode {
	for name, mode := range o.Modes {
		if names.Fold(name) == names.Fold(table.String()) {
			return cmp.Or(mode, o.Mode, dialect.Upsert)
		}
	}
	return cmp.Or(o.Mode, dialect.Upsert)
}

func (o *Options) report(progress Progress) {
	if o.Progress != nil {
		o.Progress(progress)
	}
}
