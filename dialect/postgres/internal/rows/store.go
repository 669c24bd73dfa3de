// Package rows reads and loads the rows of a PostgreSQL database, and moves its counters.
package rows

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/inspect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

// Store is the rows of a database, as one transaction sees them.
type Store struct {
	*conn.Tx
	// Created holds the tables and sequences that the transaction has made.
	Created map[schema.Name]bool
	// converted holds the types, of those that only the server can read, whose values come from another type.
	converted map[string]bool
	// inspected is the schema in the snapshot of a transaction that only reads.
	inspected *schema.Schema
	// cursors counts the readers that have been opened.
	cursors int
	// passing holds the indexes that are only there for a load.
	passing []online.Work
}

// NewStore takes a transaction that has just begun.
func NewStore(begun *conn.Tx) *Store {
	return &Store{Tx: begun, Created: map[schema.Name]bool{}, converted: map[string]bool{}}
}

// Inspect implements [dialect.Source] and [dialect.Backend].
func (t *Store) Inspect(ctx context.Context) (*schema.Schema, error) {
	if len(t.passing) > 0 {
		found, err := inspect.Schema(ctx, t.Tx)
		if err != nil {
			return nil, err
		}
		found.Tables = slices.DeleteFunc(found.Tables, t.isPassingMemo)
		return found, nil
	}
	if t.Access != dialect.ReadOnly || t.InCaller || dialect.IsForSchemaOnly(ctx) {
		return inspect.Schema(ctx, t.Tx)
	}
	if t.inspected == nil {
		inspected, err := inspect.Schema(ctx, t.Tx)
		if err != nil {
			return nil, err
		}
		t.inspected = inspected
	}
	return t.inspected.Clone(), nil
}

// Guard runs the guard's own SQL where it can, because that takes the lock which
// keeps the rows as they were checked.
func (t *Store) Guard(ctx context.Context, statement dialect.Statement) error {
	var failure error
	if t.Access == dialect.ReadWrite {
		failure = t.Attempt(ctx, true, func() error {
			_, err := t.Exec(ctx, statement.SQL)
			return err
		})
		if conn.CodeOf(failure) != conn.RaisedException {
			return failure
		}
	}
	if err := relational.CheckGuard(ctx, &session{Store: t}, statement); err != nil {
		return err
	}
	return failure
}
