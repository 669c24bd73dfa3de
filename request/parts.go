package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
	"github.com/schemactl/schemactl/sync/feed"
)

var (
	errMirrorInParts = errors.New("a mirror deletes what the whole source lacks, so it cannot go with commit_every")
	errNeedsDatabase = errors.New("commit_every needs a database as its target")
)

func deletesRows(mode dialect.Mode) bool { return mode == dialect.Mirror || mode == feed.Replace }

// parts is a load that commits every so many rows. All the rows are spooled and
// checked first. Then each part is one atomic load, of its rows and of the position.
type parts struct {
	session *Session
	target  dialect.Backend
	options schemasync.Options
	// name tells the load from others in the progress table.
	name string
	// declared is the source's schema, and stored the target's.
	declared, stored *schema.Schema
	frozen           *compose.Frozen
	tables           []*partTable
	// at is where this load is, and committed what the target last said.
	at, committed position
	result        *schemasync.Result
}

// partTable is one table of a load in parts.
type partTable struct {
	name schema.Name
	rows *dialect.Rows
	// pending holds its rows of the next part, and is nil while there are none.
	pending *row.Spool
}

func newParts(s *Session, target dialect.Backend, options schemasync.Options) *parts {
	return &parts{session: s, target: target, options: options, name: names.Fit(s.Stage.Name, longestLoadName)}
}

func loadInParts(ctx context.Context, s *Session, source dialect.Source, target dialect.Backend, options schemasync.Options,
	size int64) (*schemasync.Result, error) {
	database, ok := target.(dialect.Transactor)
	if !ok {
		return nil, errNeedsDatabase
	}
	if deletesRows(options.Mode) || slices.ContainsFunc(slices.Collect(maps.Values(options.Modes)), deletesRows) {
		return nil, errMirrorInParts
	}
	p := newParts(s, target, options)
	if err := p.readTarget(ctx, database); err != nil {
		return nil, err
	}
	defer p.close()
	if err := p.freeze(ctx, source); err != nil {
		return nil, err
	}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	err := p.loadAll(ctx, size)
	if err != nil && p.at.Done > 0 {
		return nil, errors.Join(err, fmt.Errorf("%s are committed", p.at.fraction()), s.markApplied())
	}
	if err != nil {
		return nil, err
	}
	return p.result, nil
}

func (p *parts) close() {
	p.dropPending()
	if p.frozen != nil {
		closeSources(p.frozen)
	}
}

// readTarget takes the lock, so that it waits for a commit that a killed run had begun.
func (p *parts) readTarget(ctx context.Context, database dialect.Transactor) error {
	tx, err := database.Begin(ctx, dialect.ReadWrite)
	if err != nil {
		return err
	}
	if p.stored, err = tx.Inspect(ctx); err == nil {
		p.committed, err = readPosition(ctx, tx, p.stored, p.name)
	}
	return errors.Join(err, tx.Rollback())
}

// freeze spools the rows as the load would ask for them, and takes their digest.
func (p *parts) freeze(ctx context.Context, live dialect.Source) error {
	source, end, err := dialect.Snapshot(ctx, live)
	if err != nil {
		return err
	}
	defer func() { _ = end() }() // it only read
	if p.declared, err = p.schemaOf(ctx, source); err != nil {
		return err
	}
	want, err := p.outline(ctx, source)
	if err != nil {
		return err
	}
	sum := digest{hash: xxhash.New(), schemas: []*schema.Schema{want, p.stored}}
	sum.steps, _ = live.(*step.Source)
	p.at = position{Version: positionVersion, Run: p.session.Stage.RunID}
	see := func(table schema.Name, rows *dialect.Rows, batch *row.Batch) {
		sum.add(table, rows, batch)
		p.at.Total += int64(batch.Len())
		p.report(schemasync.Progress{Doing: "reading " + table.String(), Rows: p.at.Total})
	}
	p.frozen, err = compose.Freeze(ctx, readingAhead(source), compose.FreezeOptions{Schema: p.declared, Want: want, See: see})
	if err != nil {
		return err
	}
	p.at.Digest = sum.String()
	contents, err := p.frozen.Rows(ctx, want)
	if err != nil {
		return err
	}
	for _, name := range p.frozen.Tables() {
		p.tables = append(p.tables, &partTable{name: name, rows: contents.Tables[name]})
	}
	for i := range p.result.Tables {
		counts := &p.result.Tables[i]
		table := p.table(counts.Name)
		if table != nil && table.rows.Dropped != nil {
			counts.Dropped = table.rows.Dropped()
		}
		if table == nil {
			return fmt.Errorf("the source calls %s by another name, which commit_every cannot follow; rename it in a step", counts.Name)
		}
	}
	return nil
}

// readingAhead reads a source's next rows while the last are spooled.
func readingAhead(source dialect.Source) dialect.Source {
	return compose.Map(source, compose.Mapping{Contents: func(_ context.Context, _ *schema.Schema, contents *dialect.Contents) error {
		for _, rows := range contents.Tables {
			rows.Open = prefetched(rows.Open)
		}
		return nil
	}})
}

func prefetched(open dialect.Opener) dialect.Opener {
	return func(ctx context.Context) (row.Reader, error) {
		rows, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return row.Prefetch(rows), nil
	}
}

func (p *parts) table(name string) *partTable {
	if found := names.Find(p.tables, name, func(t *partTable) string { return t.name.String() }); found != nil {
		return *found
	}
	return nil
}

// schemaOf spares a load that leaves the schema alone the work of inferring one.
func (p *parts) schemaOf(ctx context.Context, source dialect.Source) (s *schema.Schema, err error) {
	if p.options.NoSync {
		s, err = compose.Declared(ctx, source)
		s = cmp.Or(s, p.stored.Clone())
	} else {
		s, err = cmp.Or(p.options.Schema, source).Inspect(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.Tables = slices.DeleteFunc(s.Tables, isProgressTable)
	return s, nil
}

func isProgressTable(t schema.Table) bool { return t.Name == schemasync.ProgressTable }

// outline makes a dry run without any rows, which tells the tables that the load takes and their types.
func (p *parts) outline(ctx context.Context, source dialect.Source) (want *schema.Schema, _ error) {
	want = &schema.Schema{}
	empty := compose.Map(source, compose.Mapping{
		Changes: "with commit_every",
		Contents: func(_ context.Context, asked *schema.Schema, contents *dialect.Contents) error {
			if len(contents.Tables) > 0 {
				want = asked.Clone()
			}
			for _, rows := range contents.Tables {
				rows.Open = noRows
				rows.Dropped = nil
			}
			return nil
		},
	})
	trial := p.options
	trial.DryRun = true
	trial.Progress = nil
	trial.Approved = ""
	outline, err := schemasync.Load(ctx, empty, p.target, trial)
	if err != nil {
		return nil, err
	}
	p.result = &schemasync.Result{Skipped: outline.Skipped}
	for _, table := range outline.Tables {
		if table.Name != schemasync.ProgressTable {
			p.result.Tables = append(p.result.Tables, schemasync.TableResult{Name: table.Name})
		}
	}
	want.Tables = slices.DeleteFunc(want.Tables, isProgressTable)
	return want, nil
}

func noRows(context.Context) (row.Reader, error) { return row.FromRows(nil), nil }

// start decides where the load begins. A new load is tried in full first, so that
// bad rows stop it before its first commit.
func (p *parts) start(ctx context.Context) error {
	found := p.committed
	if underWay := found.Run == p.at.Run || found.Done < found.Total && !p.session.Stage.Restart; underWay {
		if found.Digest != p.at.Digest {
			return fmt.Errorf("%s are committed, and the source no longer has those same rows; --restart loads it from its first row",
				found.fraction())
		}
		p.at.Done = found.Done
		p.at.New = found.New
		p.at.Same = found.Same
		p.at.Created = found.Created
		p.session.Notef("%s were committed before", found.fraction())
		return nil
	}
	if err := p.try(ctx); err != nil {
		return err
	}
	if p.options.NoSync {
		only := &schema.Schema{Tables: []schema.Table{progressTable()}, Unstated: schema.Everything}
		if _, err := schemasync.Sync(ctx, dialect.Static{Schema: only}, p.target, schemasync.Options{}); err != nil {
			return err
		}
	}
	return p.session.Remember("in parts", "yes")
}

// try makes a dry run of all the rows. It is what an approval or a confirmation is held to.
func (p *parts) try(ctx context.Context) error {
	trial := p.options
	trial.DryRun = true
	trial.Screen = p.stored.Engine == schema.SQLite
	trial.Digest = p.options.Approved != ""
	trial.Approved = ""
	preview, err := schemasync.Load(ctx, p.frozen, p.target, trial)
	if err != nil {
		return err
	}
	if trial.Digest && preview.Digest != p.options.Approved {
		return schemasync.ErrNotApproved
	}
	for _, change := range preview.Plan.Changes {
		if add, ok := change.(schema.AddTable); ok {
			p.at.Created = append(p.at.Created, add.Table.ID().String())
		}
	}
	alters := preview.Plan.Alters()
	for _, counts := range preview.Tables {
		alters = alters || counts.Updated > 0
		switch table := p.table(counts.Name); {
		case table == nil || table.rows.Virtual != nil:
		case counts.Inserted == p.frozen.Len(table.name):
			p.at.New = append(p.at.New, table.name.String())
		case counts.Inserted+counts.Updated == 0:
			p.at.Same = append(p.at.Same, table.name.String())
		}
	}
	if alters && p.options.Confirm != nil {
		return p.options.Confirm(preview)
	}
	return nil
}

func (p *parts) report(progress schemasync.Progress) {
	if p.options.Progress != nil {
		p.options.Progress(progress)
	}
}
