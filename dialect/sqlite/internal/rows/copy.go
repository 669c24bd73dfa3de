package rows

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// insertValues is about how many values one INSERT takes. More gain nothing,
// and the oldest engines allow only 999.
const insertValues = 500

func (s session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (copied int64, err error) {
	in := inserter{session: s, into: into, most: s.insertRows(into), prepared: map[int]conn.Insertion{}}
	defer func() {
		for _, statement := range in.prepared {
			err = errors.Join(err, statement.Close())
		}
	}()
	ids := s.nextIDsOf(into)
	err = row.Each(rows, func(batch *row.Batch) error {
		if copied > 0 { // a small table would not repay the query
			if err := ids.leaveOut(ctx, batch); err != nil {
				return err
			}
		}
		written, err := in.write(ctx, batch)
		copied += written
		return err
	})
	return copied, err
}

// inserter keeps a prepared INSERT for one row, and one for many.
type inserter struct {
	session
	into     relational.Destination
	most     int
	prepared map[int]conn.Insertion
}

func (in inserter) write(ctx context.Context, batch *row.Batch) (written int64, err error) {
	for c, column := range in.into.Columns {
		if spelling := in.spellings[column]; spelling != nil {
			for at := c; at < len(batch.Values); at += batch.Width {
				batch.Values[at] = spelling.spell(batch.Values[at])
			}
		}
	}
	width := len(in.into.Columns)
	rows := in.most
	for values := batch.Values; len(values) > 0; values = values[rows*width:] {
		if len(values) < rows*width {
			rows = 1
		}
		statement, err := in.statement(ctx, rows)
		if err != nil {
			return written, err
		}
		count, err := statement.Insert(values[:rows*width])
		if err != nil {
			return written, err
		}
		written += count
	}
	return written, ctx.Err()
}

// insertRows is how many rows one INSERT takes.
func (s session) insertRows(into relational.Destination) int {
	if table := into.Table; table != nil && mayAbort(table) && writesIndexes(table, into.Fresh || s.unindexed[table.Name]) {
		return 1
	}
	return max(insertValues/max(len(into.Columns), 1), 1)
}

// mayAbort reports whether an INSERT of several rows needs a journal of its own,
// as it does for a rowid or a function. The engine then copies each page that the
// statement changes, which in an index is about one for each row.
func mayAbort(table *schema.Table) bool {
	return syntax.RowIDAlias(table) != nil || hasAddedRowID(table) ||
		slices.ContainsFunc(table.Expressions(), func(sql *string) bool { return strings.Contains(*sql, "(") })
}

func (in inserter) statement(ctx context.Context, rows int) (conn.Insertion, error) {
	if in.prepared[rows] == nil {
		tuple := "(?" + strings.Repeat(",?", len(in.into.Columns)-1) + ")"
		statement, err := in.PrepareInsert(ctx, in.InsertFrom(in.into, "VALUES "+tuple+strings.Repeat(","+tuple, rows-1)))
		if err != nil {
			return nil, err
		}
		in.prepared[rows] = statement
	}
	return in.prepared[rows], nil
}
