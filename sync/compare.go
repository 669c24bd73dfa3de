package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Comparison is how the rows of a source differ from those of a target. Its counts
// say what would make the target equal: Inserted rows are only in the source, and
// Deleted ones only in the target.
type Comparison struct {
	Tables []TableResult `json:"tables"`
	// OnlyInSource and OnlyInTarget name the tables and columns that could not be
	// compared. Only a source that is a database can be said to lack any.
	OnlyInSource []string     `json:"only_in_source,omitempty"`
	OnlyInTarget []string     `json:"only_in_target,omitempty"`
	Notes        schema.Notes `json:"notes,omitempty"`
}

// Equal reports whether there is no difference.
func (c *Comparison) Equal() bool {
	return len(c.OnlyInSource)+len(c.OnlyInTarget) == 0 &&
		!slices.ContainsFunc(c.Tables, func(t TableResult) bool { return t.Inserted+t.Updated+t.Deleted > 0 })
}

// Compare reads the rows of two sources, and compares them by value in the target's
// terms, as a load would convert them. It needs only the right to read.
func Compare(ctx context.Context, source, target dialect.Source, options Options) (_ *Comparison, err error) {
	options.Types = nil // the target's own are used
	options.NoSync = true
	options.Schema = nil
	filter, err := options.validFilter()
	if err != nil {
		return nil, err
	}
	ctx = dialect.WithJobs(ctx, options.Jobs)
	for _, side := range []*dialect.Source{&source, &target} {
		still, release, err := dialect.Snapshot(ctx, *side)
		if err != nil {
			return nil, err
		}
		defer func() { _ = release() }() // it only read
		*side = still
	}
	c := &comparer{options: &options, filter: filter, target: target}
	if err := c.match(ctx, source); err != nil {
		return nil, err
	}
	if options.Log == nil {
		return c.run(ctx)
	}
	if err := options.Log.Begin(c.stored.Engine, true); err != nil {
		return nil, err
	}
	comparison, err := c.run(ctx)
	if err != nil {
		return nil, err
	}
	return comparison, options.Log.Complete()
}

type comparer struct {
	options *Options
	filter  *reconcile.Filter
	target  dialect.Source
	stored  *schema.Schema
	source  *snapshot
	feed    *feed.Feed
}

// match finds the place of each of the source's tables and columns.
func (c *comparer) match(ctx context.Context, source dialect.Source) (err error) {
	if c.stored, err = c.target.Inspect(ctx); err != nil {
		return err
	}
	if c.source, err = newSnapshot(ctx, source, c.options); err != nil {
		return err
	}
	if err := c.source.convertAsLoaded(ctx, c.stored.Engine, c.filter); err != nil {
		return err
	}
	planner, _ := c.target.(dialect.Planner)
	into := feed.Target{Result: reconcile.Unchanged(reconcile.Target{Stored: c.stored, Planner: planner},
		c.options.forReconciling(c.filter))}
	into.Zoned, _ = c.target.(dialect.Zoned)
	options := c.options.forFeeding(c.filter)
	options.Comparing = true
	if c.feed, err = feed.New(ctx, c.source.describedBy(c.stored), into, options); err != nil {
		return err
	}
	useChecksums(c.feed, c.source, c.target, c.stored, 0)
	return nil
}

func useChecksums(rows *feed.Feed, source *snapshot, target any, stored *schema.Schema, leastRows int64) {
	from, sourceHashes := source.Source.(query.Hasher)
	to, targetHashes := target.(query.Hasher)
	if !sourceHashes || !targetHashes || source.own == nil || source.own.Engine != stored.Engine {
		return
	}
	// A comparison always spares the network. A load, which holds locks, takes the quicker way.
	if leastRows == 0 || !from.SendsFaster() || !to.SendsFaster() {
		rows.UseChecksums(from, to, source.own, stored, leastRows)
	}
}

func (c *comparer) run(ctx context.Context) (*Comparison, error) {
	result := &Comparison{Tables: []TableResult{}, OnlyInSource: c.feed.Skipped, OnlyInTarget: c.onlyInTarget(), Notes: c.feed.Notes}
	pass := c.feed.NewPass(feed.PassOptions{Lenient: true, Progress: c.options.rowProgress("comparing")})
	load := pass.Load(c.stored)
	want := &schema.Schema{Engine: c.stored.Engine, Objects: c.stored.Objects}
	for _, t := range load.Tables {
		if t.Virtual == nil {
			want.Tables = append(want.Tables, *t.Table)
		}
	}
	contents, err := c.target.Rows(ctx, want)
	if err != nil {
		return nil, err
	}
	counts := make([]dialect.Counts, len(load.Tables))
	for i := range load.Tables {
		t := &tableComparer{TableLoad: &load.Tables[i], comparer: c, counts: &counts[i], key: c.keyOf(c.feed.Tables[i])}
		if err := t.run(ctx, contents.Tables[t.Table.ID()]); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Table.ID(), err)
		}
	}
	result.Tables = append(result.Tables, pass.Results(counts)...)
	return result, errors.Join(pass.Problems.Err(), pass.Account(counts))
}

// keyOf falls back on the source's key, since a plain sheet as the target has none.
func (c *comparer) keyOf(t *feed.Table) []string {
	keys := [][]string{t.Load.Key}
	if c.source.own != nil && t.Load.Narrow == nil {
		if own := c.source.own.Table(t.Source); own != nil {
			keys = append(keys, own.PrimaryKey)
		}
	}
	for _, key := range keys {
		if len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(t.Load.Columns, name) }) {
			return key
		}
	}
	return nil
}

func (c *comparer) onlyInTarget() (names []string) {
	if c.source.own == nil {
		return nil
	}
	compared := map[schema.Name][]string{}
	for _, t := range c.feed.Tables {
		compared[t.Load.Table.ID()] = append([]string{}, t.Load.Columns...)
	}
	for i := range c.stored.Tables {
		table := &c.stored.Tables[i]
		columns, found := compared[table.ID()]
		if !c.filter.HasTable(table.ID()) || reconcile.IsBookkeeping(table.Name) || dialect.IsMemo(table.ID()) {
			continue
		}
		if !found {
			names = append(names, table.ID().String())
		}
		for _, column := range table.Columns {
			if found && column.Generated == "" && c.filter.HasColumn(table, column.Name) && !slices.Contains(columns, column.Name) {
				names = append(names, table.ID().String()+"."+column.Name)
			}
		}
	}
	return names
}
