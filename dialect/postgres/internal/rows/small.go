package rows

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/smalltables"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/row"
)

const pageBytes = 8 << 10

// mayReadWithOthers reports whether a table seems small. A caller's transaction may write to it before it is opened.
func (t *Store) mayReadWithOthers(s selection, pages int64) bool {
	// The catalog does not say how large a table of partitions is.
	isSmall := s.size <= smalltables.MostRows && pages*pageBytes <= smalltables.MostBytes && s.table.Options.Partitioning == ""
	return isSmall && len(s.columns) > 0 && !t.InCaller
}

// fetchSmall implements [smalltables.Group.Fetch].
func (t *Store) fetchSmall(ctx context.Context, tables []*smalltables.Table) (bool, error) {
	queries := spell.Each(tables, func(table *smalltables.Table) conn.Piped {
		return conn.Piped{SQL: table.Query, Read: func(result *pgconn.ResultReader) {
			_ = eachRow(result, func(values []row.Value) error { // it returns only our own error
				table.Add(values)
				return nil
			})
		}}
	})
	if _, takeBack, err := t.TryPipeline(ctx, queries); err != nil {
		return false, takeBack()
	}
	return true, nil
}
