package rows

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Loader writes rows in one transaction, and checks those that are stored.
type Loader struct {
	*conn.Tx
	shelves shelves
	watch   relational.OrphanWatch
}

// NewLoader returns the loader of a transaction.
func NewLoader(tx *conn.Tx) *Loader { return &Loader{Tx: tx} }

func (tx *Loader) session() session {
	if tx.Borrowed() || tx.SharesConnection {
		return session{Conn: tx.Conn}
	}
	return session{Conn: tx.Conn, shelves: &tx.shelves}
}

// CheckGuard returns a [*dialect.Violation] if stored rows break the statement's guard.
func (tx *Loader) CheckGuard(ctx context.Context, statement dialect.Statement) error {
	if err := tx.Usable(dialect.ReadOnly); err != nil {
		return err
	}
	return relational.CheckGuard(ctx, tx.session(), statement)
}

// CheckOrphans fails if the loads since the last call have made an orphan.
func (tx *Loader) CheckOrphans(ctx context.Context) error { return tx.watch.Verify(ctx, tx.session()) }

// Load implements [dialect.Backend.Load].
func (tx *Loader) Load(ctx context.Context, load *dialect.Load) (_ []dialect.Counts, err error) {
	if err := tx.Usable(dialect.ReadWrite); err != nil {
		return nil, err
	}
	load = WithRowIDs(load)
	loading := tx.session()
	if loading.spellings, err = learnSpellings(ctx, tx.Conn, &dialect.Migration{From: load.Schema}, load); err != nil {
		return nil, err
	}
	loading.triggered = map[string]bool{}
	for _, object := range load.Schema.Objects {
		loading.triggered[object.Table] = true
	}
	tx.watch.Cascades = tx.Enforced
	if tx.Enforced {
		if err := tx.Run(ctx, "PRAGMA defer_foreign_keys = ON"); err != nil {
			return nil, err
		}
	}
	if !tx.Borrowed() {
		loading.stored = load.Schema.TablesByName()
	}
	loading.unindexed = map[string]bool{}
	indexes, err := tx.liftIndexes(ctx, loading, load)
	if err != nil {
		return nil, err
	}
	counts, err := tx.write(ctx, loading, load)
	if err != nil {
		return nil, err
	}
	return counts, tx.Run(ctx, indexes...)
}

func (tx *Loader) write(ctx context.Context, loading session, load *dialect.Load) (_ []dialect.Counts, err error) {
	if !tx.Borrowed() {
		if err := tx.Run(ctx, tx.cacheFor(load)); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, tx.Run(context.WithoutCancel(ctx), conn.SortingCache)) }()
	}
	defer tx.Loaded()
	tables, virtual := splitVirtual(load)
	counts, err := relational.Load(ctx, scanning(ctx, tx.Tx, loading), tables, &tx.watch)
	if err == nil {
		err = refreshTextIndexes(ctx, tx.Conn, tables, counts)
	}
	if err != nil || len(virtual.Tables) == 0 {
		return counts, conn.WithAdvice(err)
	}
	more, err := relational.Load(ctx, loading, virtual, nil)
	return append(counts, more...), conn.WithAdvice(err)
}

// cacheFor gives a large cache to a load that goes back to many pages: those of indexes, or the first of many tables.
// In a scratch database, which stands in for a workbook, a table with no index goes without, to keep the memory flat.
func (tx *Loader) cacheFor(load *dialect.Load) string {
	const manyTables = 200
	usesIndexes := func(t dialect.TableLoad) bool {
		return !t.Fresh && tx.IsStoredFile() || writesIndexes(t.Table, t.Fresh)
	}
	if len(load.Tables) > manyTables || slices.ContainsFunc(load.Tables, usesIndexes) {
		return conn.LoadingCache
	}
	return conn.SortingCache
}

// writesIndexes reports whether rows go into an index as they are loaded. A new
// table gets its indexes afterwards, but for those that are part of it.
func writesIndexes(table *schema.Table, fresh bool) bool {
	return len(table.PrimaryKey) > 0 && syntax.RowIDAlias(table) == nil ||
		slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return !fresh || index.Constraint })
}

// splitVirtual takes the virtual tables off the end of a load. They are compared
// once the others are written, whose triggers may fill them.
func splitVirtual(load *dialect.Load) (tables, virtual *dialect.Load) {
	objects := load.Schema.ObjectsByID()
	first := len(load.Tables)
	for first > 0 && objects[schema.ObjectID{Kind: schema.VirtualTable, Name: load.Tables[first-1].Table.ID()}] != nil {
		first--
	}
	tables = new(*load)
	virtual = new(*load)
	tables.Tables = load.Tables[:first]
	virtual.Tables = slices.Clone(load.Tables[first:])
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

// Preview implements [dialect.Previewer.Preview].
func (tx *Loader) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.Usable(dialect.Scratch); err != nil {
		return nil, err
	}
	load = WithRowIDs(load)
	m = showingRowIDs(m, load)
	previewing := tx.session()
	var err error
	if previewing.spellings, err = learnSpellings(ctx, tx.Conn, m, load); err != nil {
		return nil, err
	}
	// A preview knows only tables, so the stored virtual ones pass for those.
	if _, virtual := splitVirtual(load); len(virtual.Tables) > 0 {
		m = new(*m)
		m.From = m.From.Clone()
		m.To = m.To.Clone()
		for _, object := range m.From.Objects {
			at := slices.IndexFunc(virtual.Tables, func(t dialect.TableLoad) bool { return t.Table.Name == object.Name })
			if at >= 0 && object.Kind == schema.VirtualTable {
				m.From.Tables = append(m.From.Tables, syntax.ParseVirtual(object.Definition).Shape(object.Name))
				m.To.Tables = append(m.To.Tables, *virtual.Tables[at].Table)
			}
		}
	}
	counts, err := relational.Preview(ctx, selectingRowIDs(scanning(ctx, tx.Tx, previewing), m, load), m, load)
	return counts, conn.WithAdvice(explainRowIDs(err, load))
}
