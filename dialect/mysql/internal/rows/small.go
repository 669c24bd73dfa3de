package rows

import (
	"context"
	"database/sql"

	"github.com/schemactl/schemactl/dialect/kit/smalltables"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/row"
)

// fetchSmall implements [smalltables.Group.Fetch].
func (s *Source) fetchSmall(ctx context.Context, tables []*smalltables.Table) (bool, error) {
	readable := true
	_, err := s.Batch(ctx, spell.Each(tables, func(table *smalltables.Table) conn.Batched {
		return conn.Batched{SQL: table.Query, OnlyValues: true, Read: func(result *sql.Rows) error {
			scanner, err := newTableScanner(result, table.Stored, table.Columns)
			values := make([]row.Value, len(table.Columns))
			for err == nil && result.Next() {
				err = scanner.scan(values)
				table.Add(values)
			}
			readable = readable && err == nil
			return nil
		}}
	}))
	if conn.IsDenied(err) {
		return false, nil
	}
	return readable, err
}
