package dialect

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// AutoCommit makes a [Source] and a [Backend] of a [Transactor], with one
// transaction for each call. A database embeds it, and implements only its [Tx].
type AutoCommit struct{ Transactor }

// Inspect implements [Source] and [Backend].
func (a AutoCommit) Inspect(ctx context.Context) (s *schema.Schema, err error) {
	err = a.within(ctx, ReadOnly, func(tx Tx) (err error) {
		s, err = tx.Inspect(ForSchemaOnly(ctx))
		return err
	})
	return s, err
}

// Apply implements [Backend].
func (a AutoCommit) Apply(ctx context.Context, statement Statement) error {
	return a.within(ctx, ReadWrite, func(tx Tx) error { return tx.Apply(ctx, statement) })
}

// Load implements [Backend].
func (a AutoCommit) Load(ctx context.Context, load *Load) (counts []Counts, err error) {
	err = a.within(ctx, ReadWrite, func(tx Tx) (err error) {
		counts, err = tx.Load(ctx, load)
		return err
	})
	return counts, err
}

// Rows implements [Source]. Each reader has its own transaction: to read several
// tables as of one moment, use [Snapshot].
func (a AutoCommit) Rows(ctx context.Context, want *schema.Schema) (contents *Contents, err error) {
	err = a.within(ctx, ReadOnly, func(tx Tx) (err error) {
		contents, err = tx.Rows(ctx, want)
		return err
	})
	if err != nil {
		return nil, err
	}
	for name, rows := range contents.Tables {
		rows.Open = func(ctx context.Context) (row.Reader, error) { return a.open(ctx, want, name) }
	}
	return contents, nil
}

func (a AutoCommit) open(ctx context.Context, want *schema.Schema, name schema.Name) (_ row.Reader, err error) {
	tx, err := a.Begin(ctx, ReadOnly)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, tx.Rollback())
		}
	}()
	contents, err := tx.Rows(ctx, want)
	if err != nil {
		return nil, err
	}
	if contents.Tables[name] == nil {
		return nil, errors.New(name.String() + " no longer exists")
	}
	reader, err := contents.Tables[name].Open(ctx)
	return ownedReader{reader, tx}, err
}

type ownedReader struct {
	row.Reader
	tx Tx
}

func (r ownedReader) Close() error { return errors.Join(r.Reader.Close(), r.tx.Rollback()) }

func (a AutoCommit) within(ctx context.Context, access Access, do func(Tx) error) error {
	tx, err := a.Begin(ctx, access)
	if err != nil {
		return err
	}
	if err = do(tx); err == nil && access == ReadWrite {
		err = tx.Commit(ctx)
	}
	return errors.Join(err, tx.Rollback())
}

type schemaOnlyKey struct{}

// ForSchemaOnly returns a context for a transaction that is never asked for rows, and so need keep no copy of the schema that it gives.
func ForSchemaOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, schemaOnlyKey{}, true)
}

// IsForSchemaOnly reports whether a context comes from [ForSchemaOnly].
func IsForSchemaOnly(ctx context.Context) bool { return ctx.Value(schemaOnlyKey{}) != nil }
