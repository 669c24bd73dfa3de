package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Options adjust a run. The zero value is the safe default: nothing is dropped,
// and rows are upserted by primary key.
//
// A field with a help tag is also a flag of the command and a setting of a stage.
type Options struct {
	// Schema, if set, gives the schema in place of the source.
	Schema dialect.Source

	// NoSync loads into the target's schema as it is.
	NoSync bool `for:"load" group:"schema" help:"Load into the target's schema as it is."`

	// Prune also drops what only the target has.
	Prune bool `for:"load,sync,diff" group:"schema" help:"Also drop what only the target has."`

	// Renames add to those that the schema declares.
	Renames []Rename `name:"rename" for:"load,sync,diff" group:"schema" help:"Rename a table, or a table.column: <OLD=NEW>."`

	// Names respells the source's names. Keys, checks and views follow.
	Names NameStyle `for:"load,compare,sync,diff" group:"schema" enum:"lower,snake" help:"Respell every name in a <STYLE>."`

	// Types replace those of the source. Of two for one column, the later wins.
	Types []ColumnType `name:"type" for:"load,compare,sync,diff" group:"schema" help:"Set the type of table.column: <GLOB=TYPE>."`

	// Include and Exclude are globs over tables and objects, or `table.child`
	// for a column, index or constraint. What they leave out is neither created,
	// changed, loaded nor pruned.
	Include []string `for:"-apply" group:"tables" help:"Take only the tables, or table.child, that match <GLOB>."`
	Exclude []string `for:"-apply" group:"tables" help:"Leave out the tables, or table.child, that match <GLOB>."`

	// Ignore is like Exclude, for what may well not exist: that gets no note.
	Ignore []string

	// NoGrants leaves the target's grants as they are. So does a source that has none.
	NoGrants bool `for:"load,sync,diff" group:"schema" help:"Leave the source's grants behind, and the target's as they are."`

	// Roles gives the target's names for the roles in the source's grants and policies.
	Roles map[string]string `flag:"role" for:"load,sync,diff" group:"schema" help:"Rename a role in grants and policies: <OLD=NEW>."`

	// Widen lets an inferred source widen a column that its values do not fit.
	Widen bool `for:"load" group:"schema" help:"Widen a column that the values of a plain sheet do not fit."`

	// Online asks the engine for statements that block nobody. They are not atomic.
	Online bool `for:"load,sync,diff" group:"schema" help:"Use statements that block nobody, and are not atomic."`

	// Reversible makes [Diff] plan the way back too, as [Plan.Down].
	Reversible bool

	// Mode is for the tables that Modes does not name; the default is upsert.
	Mode  dialect.Mode `for:"load" group:"rows" enum:"upsert,append,skip,mirror,replace" help:"The <MODE>; upsert if omitted."`
	Modes map[string]dialect.Mode

	// Keys names, for a table, the columns that its rows are matched on.
	Keys map[string][]string `flag:"key" for:"load,compare" group:"rows" help:"Match the rows of a table on these columns: <TABLE=A,B>."`

	// AllowEmpty lets a mirror delete every row of a table, and a source that
	// declares no table prune them all.
	AllowEmpty bool `for:"load,sync,diff" group:"rows" help:"Let an empty source empty a table, or prune every table."`

	// MaxDelete refuses a mirror that would delete more, as one of a feed that was cut short would.
	MaxDelete DeleteLimit `for:"load" group:"rows" help:"Refuse to delete more rows than <LIMIT>: a count, or a table's share such as 5%."`

	// Log, if set, takes every change to the rows.
	Log ChangeLog

	// Overwrite makes an export win over what its database has changed since.
	Overwrite bool `for:"load" group:"rows" help:"Let an export win over what its database has changed since."`

	// TimeZone is the IANA name of the zone that times without one are in.
	TimeZone string `for:"load,compare,sync,diff" group:"rows" help:"The <ZONE> of times that have none, such as Europe/Berlin or UTC."`

	// Conversions change the source's values, and its columns to match.
	Conversions []Conversion `name:"convert" for:"load,compare,export,sync,diff" group:"rows" help:"Convert table.column: <GLOB=RULE>."`

	// Orphans is "keep" to load rows whose parents are missing into new tables. The key then holds for later rows.
	Orphans string `for:"load" group:"rows" enum:"refuse,keep" help:"What to do with rows whose parent is missing: <ACTION>."`

	// NoTriggers keeps the target's triggers from firing on the rows. They are dropped
	// and made again inside the transaction, which takes the right to do that.
	NoTriggers bool `for:"load" group:"rows" help:"Keep the target's triggers from firing on the rows."`

	// Verify reads the rows back before the commit, and compares them with what was sent.
	Verify bool `for:"load" group:"rows" help:"Read the rows back before the commit, and compare them."`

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

	// Deny names hazards, as loses-data does [dialect.LosesData]. A plan that has one is refused with [ErrDenied].
	Deny []HazardName `for:"load,sync,diff,apply" group:"run" help:"Refuse a plan that has this <HAZARD>."`

	// Jobs is the number of [dialect.WithJobs].
	Jobs int `for:"load,compare" group:"run" help:"Carry rows over up to <N> connections to a server; 3 if omitted."`

	// DryRun checks and counts everything, and changes nothing.
	DryRun bool `for:"load,undo,sync,apply" group:"run" help:"Make every check and show the plan, but change nothing."`

	// Screen lets a dry run pass rows for new tables by hashes of their keys, with no samples. It is for a SQLite target, which
	// compares text by its bytes and has no types of its own to check.
	Screen bool

	// Digest makes a dry run fill in [Result.Digest].
	Digest bool
	// Approved, if set, is the [Result.Digest] of a dry run. A run that would make
	// any other changes fails with [ErrNotApproved], and makes none.
	Approved string
	// Confirm, if set, is shown the preview of a run that would alter or delete
	// anything existing, before the target is locked. An error stops the run, and
	// otherwise it is held to that preview as it is by Approved.
	Confirm func(preview *Result) error
	// Precondition, if set, is called in each of the target's transactions before
	// anything is planned, and so under its lock. An error stops the run.
	Precondition func(ctx context.Context, target dialect.Backend, stored *schema.Schema) error
	// Appending, if set, is called before a load that appends can commit its
	// rows. From then on it is not safe to repeat. An error stops the run.
	Appending func() error
	// Progress, if set, is called as the work goes on, by one goroutine at a time.
	Progress func(Progress)
}

// The types of some options, which their own packages document.
type (
	// Rename says that what the target calls Old, the source calls New. Old is
	// `table` or `table.column`; New is the bare new name.
	Rename = reconcile.Rename
	// ColumnType gives a type to the columns that match a glob.
	ColumnType = reconcile.ColumnType
	// Conversion gives a rule, such as zero-date-null, to the columns that match a glob.
	Conversion = convert.Conversion
	// NameStyle is lower or snake.
	NameStyle = reconcile.NameStyle
	// Rejected is a bad row that a load left out.
	Rejected = feed.Rejected
)

// Replace is the mode that puts the source's rows in place of the stored ones.
const Replace = feed.Replace

// ProgressTable is where a pipeline that commits in parts keeps its position.
// It is never drift, and never pruned.
const ProgressTable = reconcile.ProgressTable

// ParseRename reads `table=new` or `table.column=new`.
func ParseRename(text string) (Rename, error) { return reconcile.ParseRename(text) }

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
	_, err := o.validFilter()
	return err
}

// validFilter validates the options, and returns a filter for one run.
func (o *Options) validFilter() (*reconcile.Filter, error) {
	var problems []error
	refuse := func(condition bool, message string) {
		if condition {
			problems = append(problems, errors.New(message))
		}
	}
	refuse(o.NoSync && (o.Schema != nil || o.Prune || o.Widen || len(o.Renames)+len(o.Types) > 0),
		"--no-sync leaves the schema alone, so it cannot go with --schema, --prune, --rename, --type or --widen")
	refuse(o.MaxRejects < 0, "--max-rejects cannot be negative")
	refuse(o.Jobs < 0, "--jobs cannot be negative")
	problems = append(problems, checkMode(o.Mode))
	for _, mode := range o.Modes {
		problems = append(problems, checkMode(mode))
	}
	for table, key := range o.Keys {
		refuse(len(key) == 0 || slices.Contains(key, ""), fmt.Sprintf("the key of %s needs the names of its columns", table))
	}
	for _, choice := range o.Types {
		problems = append(problems, choice.Validate())
	}
	for _, conversion := range o.Conversions {
		problems = append(problems, conversion.Validate())
	}
	refuse(!slices.Contains([]string{"", "refuse", "keep"}, o.Orphans), "--orphans takes refuse or keep")
	refuse(o.keepsOrphans() && o.NoSync, "--orphans keep needs foreign keys that the load creates, so it cannot go with --no-sync")
	if o.TimeZone != "" {
		_, err := row.LoadZone(o.TimeZone)
		problems = append(problems, err)
	}
	filter, err := reconcile.NewFilter(o.Include, o.Exclude, o.Ignore)
	return filter, errors.Join(append(problems, o.Names.Validate(), reconcile.CheckRoles(o.Roles), err)...)
}

func (o *Options) keepsOrphans() bool { return o.Orphans == "keep" }

func (o *Options) forReconciling(filter *reconcile.Filter) reconcile.Options {
	return reconcile.Options{
		Filter: filter, Prune: o.Prune, AllowEmpty: o.AllowEmpty, Renames: o.Renames, Names: o.Names, Types: o.Types,
		NoGrants: o.NoGrants, Roles: o.Roles,
	}
}

func (o *Options) forFeeding(filter *reconcile.Filter) feed.Options {
	return feed.Options{
		Filter: filter, Mode: o.Mode, Modes: o.Modes, Keys: o.Keys, AllowEmpty: o.AllowEmpty, TimeZone: o.TimeZone, Convert: o.Convert,
		KeepOrphans: o.keepsOrphans(), Online: o.Online,
	}
}

// adjust gives a migration the options that an engine plans by, and returns it.
func (o *Options) adjust(m *dialect.Migration) *dialect.Migration {
	m.Online = o.Online
	m.TimeZone = o.TimeZone
	m.ForMigrationTool = o.Reversible
	return m
}

func checkMode(mode dialect.Mode) error {
	known := []string{string(dialect.Upsert), string(dialect.Append), string(dialect.Skip), string(dialect.Mirror), string(Replace)}
	if mode == "" || slices.Contains(known, string(mode)) {
		return nil
	}
	return fmt.Errorf("unknown mode %q: the modes are upsert, append, skip, mirror and replace%s", mode, names.Hint(string(mode), known))
}

// modeOf returns the mode as a backend sees it.
func (o *Options) modeOf(table schema.Name) dialect.Mode {
	mode := o.Mode
	for name, own := range o.Modes {
		if names.Fold(name) == names.Fold(table.String()) {
			mode = cmp.Or(own, o.Mode)
		}
	}
	if mode == Replace {
		return dialect.Mirror
	}
	return cmp.Or(mode, dialect.Upsert)
}

func (o *Options) report(progress Progress) {
	if o.Progress != nil {
		o.Progress(progress)
	}
}

// rowProgress returns a [feed.PassOptions.Progress].
func (o *Options) rowProgress(verb string) func(table string, rows int64, done float64) {
	if o.Progress == nil {
		return nil
	}
	return func(table string, rows int64, done float64) {
		o.Progress(Progress{Doing: verb + " " + table, Rows: rows, Done: done})
	}
}
