package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

var errMirrorInParts = errors.New("a mirror deletes what the whole source lacks, so it cannot go with commit_every")

// parts is a load that commits every so many rows. All the rows are spooled and
// checked first. Then each part is one atomic load, of its rows and of the position.
type parts struct {
	session *Session
	target  dialect.Backend
	options schemasync.Options
	// name tells the load from others in the progress table.
	name   string
	stored *schema.Schema
	rows   *frozen
	// at is where this load is, and committed what the target last said.
	at, committed position
	result        *schemasync.Result
}

func loadInParts(ctx context.Context, s *Session, source dialect.Source, target dialect.Backend, options schemasync.Options, size int64) (*schemasync.Result, error) {
	database, ok := target.(dialect.Transactor)
	if !ok {
		return nil, errors.New("commit_every needs a database as its target")
	}
	if options.Mode == dialect.Mirror || slices.Contains(slices.Collect(maps.Values(options.Modes)), dialect.Mirror) {
		return nil, errMirrorInParts
	}
	p := &parts{session: s, target: target, options: options, name: s.loadName()}
	if err := p.readTarget(ctx, database); err != nil {
		return nil, err
	}
	if err := p.freeze(ctx, source); err != nil {
		return nil, err
	}
	defer p.rows.close()
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	if err := p.loadAll(ctx, size); err != nil && p.at.Done > 0 {
		return nil, errors.Join(err, fmt.Errorf("%s of %s are committed", names.Number(p.at.Done), names.Count(p.at.Total, "row")), s.applied())
	} else if err != nil {
		return nil, err
	}
	return p.result, nil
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

func (s *Session) loadName() string {
	name := s.run.pipeline.Name + "/" + s.saved.Name
	if origin := s.run.pipeline.origin; origin != nil {
		name = filepath.Base(origin.path) + "/" + name
	}
	return names.Fit(name, longestLoadName)
}

// start settles the position. A new load is tried in full first, so that bad rows
// stop it before its first commit.
func (p *parts) start(ctx context.Context) error {
	found := p.committed
	underWay := found.Run == p.at.Run || found.Done < found.Total && !p.session.run.options.Restart
	if underWay && found.Digest != p.at.Digest {
		return fmt.Errorf("%s of %s are committed, and the source no longer has those same rows; --restart loads it from its first row",
			names.Number(found.Done), names.Count(found.Total, "row"))
	} else if underWay {
		p.at.Done, p.at.New, p.at.Same = found.Done, found.New, found.Same
		p.session.Notef("%s of %s were committed before", names.Number(found.Done), names.Count(found.Total, "row"))
		return nil
	}
	trial := p.options
	trial.DryRun = true
	preview, err := schemasync.Load(ctx, p.rows, p.target, trial)
	if err != nil {
		return err
	}
	alters := preview.Plan.Alters()
	for i, table := range preview.Tables {
		alters = alters || table.Updated > 0
		if table.Inserted == p.rows.tables[i].spool.Len() {
			p.at.New = append(p.at.New, p.rows.tables[i].name.String())
		} else if table.Inserted+table.Updated == 0 {
			p.at.Same = append(p.at.Same, p.rows.tables[i].name.String())
		}
	}
	if alters && p.options.Confirm != nil {
		if err := p.options.Confirm(preview); err != nil {
			return err
		}
	}
	if p.options.NoSync {
		only := &schema.Schema{Tables: []schema.Table{progressTable()}, Unstated: schema.Everything}
		if _, err := schemasync.Sync(ctx, dialect.Static{Schema: only}, p.target, schemasync.Options{}); err != nil {
			return err
		}
	}
	return p.session.Remember("in parts", "yes")
}

func (p *parts) loadAll(ctx context.Context, size int64) error {
	part, next := p.emptyPart(), int64(0)
	defer func() { part.close() }()
	commit := func() error {
		err := p.commit(ctx, part, next)
		part.close()
		part = p.emptyPart()
		return err
	}
	bound := p.boundTables()
	for i, table := range p.rows.tables {
		same := slices.Contains(p.at.Same, table.name.String())
		var piece row.Batch
		err := row.Each(table.spool.Reader(), func(batch *row.Batch) error {
			for from := 0; from < batch.Len(); {
				count := int64(batch.Len() - from)
				switch {
				case next < p.at.Done:
					count = min(count, p.at.Done-next)
				case same:
					p.result.Tables[i].Unchanged += count
				default:
					if !bound[i] {
						count = min(count, max(p.at.Done+size-next, 1))
					}
					piece = row.Batch{Width: batch.Width, Origin: batch.Origin, Lines: batch.Lines[from:][:count],
						Values: batch.Values[from*batch.Width:][:int(count)*batch.Width]}
					if err := part.tables[i].spool.Write(&piece); err != nil {
						return err
					}
				}
				if from, next = from+int(count), next+count; next-p.at.Done >= size && next < p.at.Total && !bound[i] && !same {
					if err := commit(); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return commit()
}

// boundTables marks the tables within which there can be no commit, because a
// row may refer to one that comes after it.
func (p *parts) boundTables() []bool {
	bound := make([]bool, len(p.rows.tables))
	for i, table := range p.rows.tables {
		var keys []schema.ForeignKey
		for _, s := range []*schema.Schema{p.rows.schema, p.stored} {
			if defined := names.FindTable(s, table.name.String()); defined != nil {
				keys = append(keys, defined.ForeignKeys...)
			}
		}
		for _, key := range keys {
			parent := slices.IndexFunc(p.rows.tables, func(t *frozenTable) bool { return names.Fold(t.name.String()) == names.Fold(key.Parent.String()) })
			for between := i; between <= parent; between++ {
				bound[between] = true
			}
		}
	}
	return bound
}

func (p *parts) emptyPart() *frozen {
	part := &frozen{schema: p.rows.schema.Clone(), contents: p.rows.contents}
	part.schema.Tables = append(part.schema.Tables, progressTable())
	for _, table := range p.rows.tables {
		part.tables = append(part.tables, &frozenTable{name: table.name, columns: table.columns, counter: table.counter})
	}
	return part
}

// commit loads a part, after which done rows are in the target.
func (p *parts) commit(ctx context.Context, part *frozen, done int64) error {
	after := p.at
	after.Done = done
	progress, err := after.asTable(p.name)
	part.tables = append(part.tables, progress)
	if err != nil {
		return err
	}
	options := p.options
	options.Confirm, options.Progress, options.Modes = nil, nil, map[string]dialect.Mode{schemasync.ProgressTable: dialect.Upsert}
	for table, mode := range p.options.Modes {
		if !slices.ContainsFunc(p.at.New, func(name string) bool { return names.Fold(name) == names.Fold(table) }) {
			options.Modes[table] = mode
		}
	}
	for _, table := range p.at.New {
		options.Modes[table] = dialect.Append
	}
	if len(options.Include) > 0 {
		options.Include = append(slices.Clone(options.Include), schemasync.ProgressTable)
	}
	options.Overwrite = false
	if options.Schema != nil {
		options.Schema = part
	}
	result, err := schemasync.Load(ctx, &nextPart{part, p.name, p.committed}, p.target, options)
	if err != nil {
		return err
	}
	p.result.Atomic = result.Atomic && p.at.Done == 0
	p.at, p.committed, p.result.Plan = after, after, cmp.Or(p.result.Plan, result.Plan)
	for _, table := range result.Tables {
		if at := slices.IndexFunc(p.result.Tables, func(t schemasync.TableResult) bool { return t.Name == table.Name }); at >= 0 {
			sum := &p.result.Tables[at]
			sum.Inserted, sum.Updated, sum.Unchanged = sum.Inserted+table.Inserted, sum.Updated+table.Updated, sum.Unchanged+table.Unchanged
		}
	}
	if p.options.Progress != nil {
		p.options.Progress(schemasync.Progress{Doing: "committing", Rows: done, Done: float64(done) / float64(max(p.at.Total, 1))})
	}
	return nil
}
