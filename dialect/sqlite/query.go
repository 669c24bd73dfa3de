package sqlite

import (
	"context"

	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/rows"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var _ query.Runner = (*transaction)(nil)

func (tx *transaction) Describe(ctx context.Context, sql string) ([]schema.Column, error) {
	return rows.Describe(ctx, tx.open, sql)
}

func (tx *transaction) Query(ctx context.Context, sql string, columns []schema.Column, origin *row.Origin) (row.Reader, error) {
	return rows.Query(ctx, tx.open, sql, columns, origin)
}

func (tx *transaction) Picker(_ *schema.Schema, table *schema.Table) query.Picker {
	return rows.Picker(tx.open, table)
}
