package postgres

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var _ dialect.KeyValidator = (*tx)(nil)

// ValidateKey implements [dialect.KeyValidator].
func (t *tx) ValidateKey(ctx context.Context, table schema.Name, key string) (bool, error) {
	err := t.Attempt(ctx, true, func() error {
		_, err := t.Exec(ctx, syntax.AlterTable(table, "VALIDATE CONSTRAINT "+sqltext.Postgres.Quote(key)))
		return err
	})
	if conn.CodeOf(err) == conn.ForeignKeyViolation {
		return false, nil
	}
	return err == nil, err
}
