package mysql

import (
	"context"

	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var _ query.Hasher = (*tx)(nil)

// Describe implements [query.Runner].
func (t *tx) Describe(ctx context.Context, sql string) ([]schema.Column, error) {
	return t.source.Describe(ctx, sql)
}

// Query implements [query.Runner].
func (t *tx) Query(ctx context.Context, sql string, columns []schema.Column, origin *row.Origin) (row.Reader, error) {
	return t.source.Query(ctx, sql, columns, origin)
}

// Picker implements [query.Runner].
func (t *tx) Picker(stored *schema.Schema, table *schema.Table) query.Picker {
	return t.source.Picker(stored, table)
}

// Hash implements [query.Hasher].
func (t *tx) Hash(columns []*schema.Column) string { return t.source.Hash(columns) }

// Totals implements [query.Hasher].
func (t *tx) Totals(ctx context.Context, sql string) ([][]string, error) {
	return t.source.Totals(ctx, sql)
}

// SendsFaster implements [query.Hasher]. The server has no hash that is both quick and sound.
func (t *tx) SendsFaster() bool { return !t.conn.IsFar() }

// Quote implements [query.Hasher].
func (t *tx) Quote(name string) string { return t.source.Quote(name) }
