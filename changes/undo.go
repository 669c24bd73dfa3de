package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Undo takes back the changes in a file that a load saved, in one transaction. It
// leaves the schema alone. Where the target has changed one of those cells again it
// changes nothing, and returns them all as [*row.Problems].
//
// Of the options it uses those that choose tables, and those that preview, approve
// and log a run.
func Undo(ctx context.Context, path string, target dialect.Backend, options schemasync.Options) (*schemasync.Result, error) {
	if isWorkbook(path) {
		return nil, fmt.Errorf("%s is for a reviewer, and cannot be undone; a load saves what can be with --changes FILE.jsonl", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	u := &undoing{keys: map[string][]string{}}
	defer u.close()
	if err := u.read(file, path); err != nil {
		return nil, err
	}
	if u.DryRun {
		return nil, fmt.Errorf("%s has the changes of a dry run or a comparison, which were never made", path)
	}
	if u.filter, err = reconcile.NewFilter(options.Include, options.Exclude, nil); err != nil {
		return nil, err
	}
	return schemasync.Load(ctx, u, target, schemasync.Options{
		NoSync: true, Mode: dialect.Mirror, AllowEmpty: true, Keys: u.keys, Precondition: u.prepare,
		DryRun: options.DryRun, Confirm: options.Confirm, Digest: options.Digest, Approved: options.Approved,
		Progress: options.Progress, ProblemLimit: options.ProblemLimit, Log: options.Log,
	})
}

// undoing is the source of the load that an undo is: a mirror of only the changed
// rows, as they were, over those rows as they are.
type undoing struct {
	saved
	filter *reconcile.Filter

	// These are worked out anew in each of the target's transactions.
	keys      map[string][]string
	reversals []*reversal
	engine    string
	notes     schema.Notes
}

// prepare runs under the target's lock.
func (u *undoing) prepare(ctx context.Context, target dialect.Backend, stored *schema.Schema) error {
	source, readable := target.(dialect.Source)
	if _, previews := target.(dialect.Previewer); !readable || !previews {
		return errors.New("the target cannot undo a load")
	}
	u.closeReversals()
	clear(u.keys)
	u.notes = schema.Notes{schema.Remark.Note("an undo changes only rows: tables, columns and counters stay as they are")}
	want := &schema.Schema{Engine: stored.Engine}
	for _, saved := range u.tables {
		table := stored.Table(saved.Name)
		switch {
		case !u.filter.HasTable(saved.Name):
		case table == nil:
			return fmt.Errorf("the target has no table %s; to take back the rest, pass --exclude %q", saved.Table, saved.Table)
		default:
			want.Tables = append(want.Tables, *table)
			u.reversals = append(u.reversals, &reversal{saved: saved, table: table, raw: u.Engine == schema.SQLite})
		}
	}
	contents, err := source.Rows(ctx, want)
	if err != nil {
		return err
	}
	u.engine = contents.Engine
	var conflicts row.Problems
	for _, r := range u.reversals {
		r.raw = r.raw && contents.Engine == schema.SQLite
		if err := r.run(ctx, contents.Tables[r.table.ID()], &conflicts, &u.notes); err != nil {
			return fmt.Errorf("%s: %w", r.saved.Table, err)
		}
		if len(r.saved.Key) > 0 {
			u.keys[r.saved.Table] = r.saved.Key
		}
	}
	if conflicts.Total > 0 {
		return fmt.Errorf("%w\nThose rows have been changed again since the load. Put those cells back, or pass --exclude TABLE "+
			"to take back the other tables", conflicts.Err())
	}
	return nil
}

// Inspect implements [dialect.Source].
func (*undoing) Inspect(context.Context) (*schema.Schema, error) { return &schema.Schema{}, nil }

// Declared implements [dialect.Declarer]: the rows are in the target's own names.
func (*undoing) Declared(context.Context) (*schema.Schema, error) { return nil, nil }

// Rows implements [dialect.Source].
func (u *undoing) Rows(context.Context, *schema.Schema) (*dialect.Contents, error) {
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Exact: true, Engine: u.engine, Notes: slices.Clone(u.notes)}
	for _, r := range u.reversals {
		contents.Tables[r.table.ID()] = r.rows()
	}
	return contents, nil
}

func (u *undoing) closeReversals() {
	for _, r := range u.reversals {
		_ = errors.Join(r.restored.Close(), r.compared.Close()) // it only deletes temporary rows
	}
	u.reversals = nil
}

func (u *undoing) close() {
	u.closeReversals()
	_ = u.saved.close() // it only deletes temporary rows
}
