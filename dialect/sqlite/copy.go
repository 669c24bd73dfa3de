package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// insertValues is about how many values one INSERT takes. More gain nothing,
// and the oldest engines allow only 999.
const insertValues = 500

func (s session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (copied int64, err error) {
	in := inserter{session: s, into: into, most: insertRows(into), prepared: map[int]insertion{}}
	defer func() {
		for _, statement := range in.prepared {
			err = errors.Join(err, statement.Close())
		}
	}()
	err = row.Each(rows, func(batch *row.Batch) error {
		copied += int64(batch.Len())
		return in.write(ctx, batch)
	})
	return copied, err
}

// inserter keeps a prepared INSERT for one row, and one for many.
type inserter struct {
	session
	into     relational.Destination
	most     int
	prepared map[int]insertion
}

type insertion interface {
	exec(values []row.Value) error
	io.Closer
}

func (in inserter) write(ctx context.Context, batch *row.Batch) error {
	for c, column := range in.into.Columns {
		for at, spelling := c, in.spellings[column]; spelling != nil && at < len(batch.Values); at += batch.Width {
			batch.Values[at] = spelling.spell(batch.Values[at])
		}
	}
	width, rows := len(in.into.Columns), in.most
	for values := batch.Values; len(values) > 0; values = values[rows*width:] {
		if len(values) < rows*width {
			rows = 1
		}
		statement, err := in.statement(ctx, rows)
		if err != nil {
			return err
		}
		if err := statement.exec(values[:rows*width]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// insertRows is how many rows one INSERT takes.
func insertRows(into relational.Destination) int {
	if table := into.Table; table != nil && mayAbort(table) && writesIndexes(table, into.Fresh) {
		return 1
	}
	return max(insertValues/max(len(into.Columns), 1), 1)
}

// mayAbort reports whether an INSERT of several rows needs a journal of its own,
// as it does for a rowid or a function. The engine then copies each page that the
// statement changes, which in an index is about one for each row.
func mayAbort(table *schema.Table) bool {
	return rowidAlias(table) != nil || slices.ContainsFunc(table.Expressions(), func(sql *string) bool { return strings.Contains(*sql, "(") })
}

func (in inserter) statement(ctx context.Context, rows int) (insertion, error) {
	if in.prepared[rows] == nil {
		tuple := "(?" + strings.Repeat(",?", len(in.into.Columns)-1) + ")"
		statement, err := in.PrepareContext(ctx, in.InsertFrom(in.into, "VALUES "+tuple+strings.Repeat(","+tuple, rows-1)))
		if err != nil {
			return nil, explain(err)
		}
		in.prepared[rows] = driverInsertion{statement}
		if fast := nativeOf(statement); fast != nil {
			in.prepared[rows] = fast
		}
	}
	return in.prepared[rows], nil
}

type driverInsertion struct{ driver.Stmt }

func (d driverInsertion) exec(values []row.Value) error {
	args := make([]driver.NamedValue, len(values))
	for i, value := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: toDriver(value)}
	}
	// A context that can be cancelled would cost a goroutine each time.
	_, err := d.Stmt.(driver.StmtExecContext).ExecContext(context.Background(), args)
	return explain(err)
}
