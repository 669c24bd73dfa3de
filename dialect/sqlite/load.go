package sqlite

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/schema"
)

func (tx *transaction) Load(ctx context.Context, load *dialect.Load) (_ []dialect.Counts, err error) {
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return nil, err
	}
	load = withRowIDs(load)
	loading := tx.session
	if loading.spellings, err = learnSpellings(ctx, tx.conn, &dialect.Migration{From: load.Schema}, load); err != nil {
		return nil, err
	}
	loading.triggered = map[string]bool{}
	for _, object := range load.Schema.Objects {
		loading.triggered[object.Table] = true
	}
	tx.watch.Cascades = tx.enforced
	if tx.enforced {
		if err := tx.run(ctx, "PRAGMA defer_foreign_keys = ON"); err != nil {
			return nil, err
		}
	}
	if !tx.borrowed() && slices.ContainsFunc(load.Tables, func(t dialect.TableLoad) bool { return !t.Fresh || writesIndexes(t.Table, true) }) {
		if err := tx.run(ctx, loadingCache); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, tx.run(context.WithoutCancel(ctx), sortingCache)) }()
	}
	if tx.afterLoad != nil {
		defer tx.afterLoad()
	}
	tables, virtual := splitVirtual(load)
	counts, err := relational.Load(ctx, tx.scanning(ctx, loading), tables, &tx.watch)
	if err == nil {
		err = refreshTextIndexes(ctx, tx.conn, tables, counts)
	}
	if err != nil || len(virtual.Tables) == 0 {
		return counts, withAdvice(err)
	}
	more, err := relational.Load(ctx, loading, virtual, nil)
	return append(counts, more...), withAdvice(err)
}

// writesIndexes reports whether rows go into an index as they are loaded. A new
// table gets its indexes afterwards, but for those that are part of it.
func writesIndexes(table *schema.Table, fresh bool) bool {
	return len(table.PrimaryKey) > 0 && rowidAlias(table) == nil ||
		slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return !fresh || index.Constraint })
}

// splitVirtual takes the virtual tables off the end of a load. They are compared
// once the others are written, whose triggers may fill them.
func splitVirtual(load *dialect.Load) (tables, virtual *dialect.Load) {
	objects, first := load.Schema.ObjectsByID(), len(load.Tables)
	for first > 0 && objects[schema.ObjectID{Kind: schema.VirtualTable, Name: load.Tables[first-1].Table.ID()}] != nil {
		first--
	}
	tables, virtual = new(*load), new(*load)
	tables.Tables, virtual.Tables = load.Tables[:first], slices.Clone(load.Tables[first:])
	for i := range virtual.Tables {
		table := &virtual.Tables[i]
		filled := isFilledByTrigger(load.Schema, table.Table.ID())
		table.Fresh = table.Fresh && !filled
		if filled && table.Mode == dialect.Append {
			table.Mode = dialect.Skip
		}
	}
	return tables, virtual
}

func (tx *transaction) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.Scratch); err != nil {
		return nil, err
	}
	load = withRowIDs(load)
	m = showingRowIDs(m, load)
	previewing := tx.session
	var err error
	if previewing.spellings, err = learnSpellings(ctx, tx.conn, m, load); err != nil {
		return nil, err
	}
	// A preview knows only tables, so the stored virtual ones pass for those.
	if _, virtual := splitVirtual(load); len(virtual.Tables) > 0 {
		m = new(*m)
		m.From, m.To = m.From.Clone(), m.To.Clone()
		for _, object := range m.From.Objects {
			at := slices.IndexFunc(virtual.Tables, func(t dialect.TableLoad) bool { return t.Table.Name == object.Name })
			if at >= 0 && object.Kind == schema.VirtualTable {
				m.From.Tables = append(m.From.Tables, parseVirtual(object.Definition).shape(object.Name))
				m.To.Tables = append(m.To.Tables, *virtual.Tables[at].Table)
			}
		}
	}
	counts, err := relational.Preview(ctx, tx.scanning(ctx, previewing), m, load)
	return counts, withAdvice(explainRowIDs(err, load))
}
