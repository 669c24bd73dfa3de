package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/internal/relational"
	"github.com/schemactl/schemactl/row"
)

func (tx *transaction) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return nil, err
	}
	loading := tx.session
	loading.triggered = map[string]bool{}
	for _, object := range load.Schema.Objects {
		loading.triggered[object.Table] = true
	}
	if tx.enforced {
		return relational.Load(ctx, loading, load, nil)
	}
	return relational.Load(ctx, loading, load, &tx.watch)
}

func (tx *transaction) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.Scratch); err != nil {
		return nil, err
	}
	return relational.Preview(ctx, tx.session, m, load)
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
