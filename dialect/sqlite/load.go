package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/internal/relational"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func (tx *transaction) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return nil, err
	}
	loading := tx.session
	var err error
	if loading.spellings, err = learnSpellings(ctx, tx.conn, &dialect.Migration{From: load.Schema}, load); err != nil {
		return nil, err
	}
	loading.triggered = map[string]bool{}
	for _, object := range load.Schema.Objects {
		loading.triggered[object.Table] = true
	}
	if tx.watch.Cascades = tx.enforced; tx.enforced {
		if err := tx.run(ctx, "PRAGMA defer_foreign_keys = ON"); err != nil {
			return nil, err
		}
	}
	tables, virtual := splitVirtual(load)
	counts, err := relational.Load(ctx, loading, tables, &tx.watch)
	if err != nil || len(virtual.Tables) == 0 {
		return counts, err
	}
	more, err := relational.Load(ctx, loading, virtual, nil)
	return append(counts, more...), err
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
		filled := slices.ContainsFunc(load.Schema.Objects, func(o schema.Object) bool {
			return o.Kind == schema.Trigger && slices.Contains(o.DependsOn, table.Table.ID())
		})
		if table.Fresh = table.Fresh && !filled; filled && table.Mode == dialect.Append {
			table.Mode = dialect.Skip
		}
	}
	return tables, virtual
}

func (tx *transaction) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.Scratch); err != nil {
		return nil, err
	}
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
	return relational.Preview(ctx, previewing, m, load)
}

// insertValues is about how many values one INSERT takes. More gain nothing,
// and the oldest engines allow only 999.
const insertValues = 500

func (s session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (copied int64, err error) {
	width := len(into.Columns)
	inserter := inserter{session: s, into: into, prepared: map[int]driver.Stmt{}}
	defer func() { err = errors.Join(err, inserter.close()) }()
	args := make([]driver.NamedValue, 0, max(insertValues/width, 1)*width)
	err = row.Each(rows, func(batch *row.Batch) error {
		copied += int64(batch.Len())
		for c, column := range into.Columns {
			for at, spelling := c, s.spellings[column]; spelling != nil && at < len(batch.Values); at += width {
				batch.Values[at] = spelling.spell(batch.Values[at])
			}
		}
		for _, value := range batch.Values {
			if args = append(args, driver.NamedValue{Ordinal: len(args) + 1, Value: toDriver(value)}); len(args) == cap(args) {
				if err := inserter.insert(ctx, args); err != nil {
					return err
				}
				args = args[:0]
			}
		}
		return ctx.Err()
	})
	if err == nil && len(args) > 0 {
		err = inserter.insert(ctx, args)
	}
	return copied, err
}

// inserter keeps a prepared INSERT for each number of rows.
type inserter struct {
	session
	into     relational.Destination
	prepared map[int]driver.Stmt
}

func (i inserter) insert(ctx context.Context, args []driver.NamedValue) (err error) {
	width := len(i.into.Columns)
	count := len(args) / width
	statement := i.prepared[count]
	if statement == nil {
		tuple := "(?" + strings.Repeat(",?", width-1) + ")"
		statement, err = i.PrepareContext(ctx, i.InsertFrom(i.into, "VALUES "+tuple+strings.Repeat(","+tuple, count-1)))
		if err != nil {
			return explain(err)
		}
		i.prepared[count] = statement
	}
	// A context that can be cancelled would cost a goroutine each time.
	_, err = statement.(driver.StmtExecContext).ExecContext(context.Background(), args)
	return explain(err)
}

func (i inserter) close() (err error) {
	for _, statement := range i.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}
