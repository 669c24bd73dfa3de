package request

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// loadAll passes over the rows that are committed, and commits the rest in parts.
func (p *parts) loadAll(ctx context.Context, size int64) error {
	bound := p.boundTables()
	// next counts the rows, over all the tables, that are committed or pending.
	var next int64
	for i, table := range p.tables {
		same := slices.Contains(p.at.Same, table.name.String())
		divisible := !bound[i] && !same
		err := compose.Each(ctx, prefetched(table.rows.Open), func(batch *row.Batch) error {
			for from := 0; from < batch.Len(); {
				count := int64(batch.Len() - from)
				switch {
				case next < p.at.Done:
					count = min(count, p.at.Done-next)
				case same:
					p.count(schemasync.TableResult{Name: table.name.String(), Counts: dialect.Counts{Unchanged: count}})
				default:
					if divisible {
						count = min(count, max(p.at.Done+size-next, 1))
					}
					if err := table.hold(batch, from, int(count)); err != nil {
						return err
					}
				}
				from += int(count)
				next += count
				if divisible && next-p.at.Done >= size && next < p.at.Total {
					if err := p.commit(ctx, next); err != nil {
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
	return p.commit(ctx, next)
}

// hold adds some rows of a batch to the next part.
func (t *partTable) hold(batch *row.Batch, from, count int) error {
	if t.pending == nil {
		t.pending = new(row.Spool)
	}
	return t.pending.Write(&row.Batch{
		Width: batch.Width, Origin: batch.Origin,
		Lines:  batch.Lines[from:][:count],
		Values: batch.Values[from*batch.Width:][:count*batch.Width],
	})
}

func (p *parts) dropPending() {
	for _, table := range p.tables {
		if table.pending != nil {
			_ = table.pending.Close() // the rows are no longer needed
			table.pending = nil
		}
	}
}

// boundTables marks the tables within which there can be no commit: a virtual
// table, and one whose rows may refer to rows that come after them.
func (p *parts) boundTables() []bool {
	bound := make([]bool, len(p.tables))
	for i, table := range p.tables {
		bound[i] = bound[i] || table.rows.Virtual != nil
		var keys []schema.ForeignKey
		for _, s := range []*schema.Schema{p.declared, p.stored} {
			if defined := names.FindTable(s, table.name.String()); defined != nil {
				keys = append(keys, defined.ForeignKeys...)
			}
		}
		for _, key := range keys {
			parent := slices.Index(p.tables, p.table(key.Parent.String()))
			for between := i; between <= parent; between++ {
				bound[between] = true
			}
		}
	}
	return bound
}

// commit loads the pending rows, after which done rows are in the target.
func (p *parts) commit(ctx context.Context, done int64) error {
	defer p.dropPending()
	after := p.at
	after.Done = done
	progress, err := after.asRows(p.name)
	if err != nil {
		return err
	}
	part := p.pendingSource(progress, done == p.at.Total)
	result, err := schemasync.Load(ctx, part, p.target, p.optionsFor(part))
	if err != nil {
		return err
	}
	p.result.Atomic = result.Atomic && p.at.Done == 0
	if p.result.Plan == nil {
		p.result.Plan = result.Plan
	} else {
		p.result.Plan.Statements = append(p.result.Plan.Statements, result.Plan.Statements...)
	}
	p.at = after
	p.committed = after
	for _, table := range result.Tables {
		p.count(table)
	}
	p.report(schemasync.Progress{Doing: "committing", Rows: done, Done: float64(done) / float64(max(p.at.Total, 1))})
	return nil
}

// count adds what became of some rows to the result.
func (p *parts) count(part schemasync.TableResult) {
	if sum := names.Find(p.result.Tables, part.Name, func(t schemasync.TableResult) string { return t.Name }); sum != nil {
		sum.Inserted += part.Inserted
		sum.Updated += part.Updated
		sum.Unchanged += part.Unchanged
	}
}

// pendingSource is the frozen source with only the pending rows, and with the progress table.
func (p *parts) pendingSource(progress *dialect.Rows, isLast bool) dialect.Source {
	return compose.Map(p.frozen, compose.Mapping{
		Schema: func(context.Context, dialect.Source) (*schema.Schema, error) {
			s := p.declared.Clone()
			if !isLast {
				p.deferIndexes(s)
			}
			s.Tables = append(s.Tables, progressTable())
			return s, nil
		},
		Contents: func(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
			contents.Exports = nil // the outline has refused an export of the target
			for name, rows := range contents.Tables {
				rows.Dropped = nil
				switch pending := p.table(name.String()).pending; {
				case pending != nil:
					rows.Size = pending.Len()
					rows.Open = func(context.Context) (row.Reader, error) { return pending.Reader(), nil }
				case rows.Virtual != nil:
					delete(contents.Tables, name)
				default:
					rows.Size = 0
					rows.Open = noRows
				}
			}
			if wanted := names.FindTable(want, schemasync.ProgressTable); wanted != nil {
				contents.Tables[wanted.ID()] = progress.Clone()
			}
			return nil
		},
	})
}

// deferIndexes takes from the tables that the load creates those indexes that enforce nothing. One that is built once, over all the
// rows, costs a fraction of one whose pages every commit writes again.
func (p *parts) deferIndexes(s *schema.Schema) {
	// A pattern may name an index, and building one on a stored table is a hazard that may be denied.
	if len(p.options.Include)+len(p.options.Exclude)+len(p.options.Deny) > 0 {
		return
	}
	needed := map[reconcile.Part]bool{}
	if p.stored.Engine == schema.MySQL {
		needed = columnsMySQLIndexes(s)
	}
	for i := range s.Tables {
		if table := &s.Tables[i]; slices.Contains(p.at.Created, table.ID().String()) {
			table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool {
				return index.Type == schema.Regular && !needed[reconcile.Part{Table: table.ID(), Name: index.Parts[0].Column}]
			})
		}
	}
}

// columnsMySQLIndexes returns the columns for which MySQL needs an index, or would make one of its own.
func columnsMySQLIndexes(s *schema.Schema) map[reconcile.Part]bool {
	needed := map[reconcile.Part]bool{}
	for i := range s.Tables {
		table := &s.Tables[i]
		for _, column := range table.Columns {
			if column.AutoIncrement {
				needed[reconcile.Part{Table: table.ID(), Name: column.Name}] = true
			}
		}
		for _, key := range table.ForeignKeys {
			for _, column := range key.Columns {
				needed[reconcile.Part{Table: table.ID(), Name: column}] = true
			}
			for _, column := range key.ParentColumns {
				needed[reconcile.Part{Table: key.Parent, Name: column}] = true
			}
		}
	}
	return needed
}

func (p *parts) optionsFor(part dialect.Source) schemasync.Options {
	options := p.options
	options.Confirm = nil
	options.Approved = ""
	options.Progress = nil
	options.Overwrite = false
	options.Precondition = p.committed.require(p.name)
	options.Modes = map[string]dialect.Mode{schemasync.ProgressTable: dialect.Upsert}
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
	if options.Schema != nil {
		options.Schema = part
	}
	return options
}
