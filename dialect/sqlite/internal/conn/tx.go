package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
)

// Store is where a database lives, which decides how a transaction starts and ends.
type Store interface {
	begin(ctx context.Context, access dialect.Access) (*Tx, error)
	Close() error
}

// Tx is a connection with a transaction open on it.
type Tx struct {
	Conn
	// Name is the database's, for messages.
	Name   string
	access dialect.Access
	// Enforced is set if the engine enforces foreign keys, which it does only in a caller's transaction.
	Enforced bool
	// SharesConnection is set if the connection is used again after the transaction.
	SharesConnection bool

	// path is that of the file, if the database is one that was there already.
	path string
	// commit makes the work last. release undoes what was not committed, frees the connection, and is nil once it has.
	commit  func(context.Context) error
	release func() error
	// checkSnapshot, if set, fails if the file is read without a lock and has changed.
	checkSnapshot func() error
	// afterLoad, if set, is told that many rows may have been written.
	afterLoad func()
}

// Begin starts a transaction in the database that has this name in messages.
func Begin(ctx context.Context, in Store, name string, access dialect.Access) (*Tx, error) {
	tx, err := in.begin(ctx, access)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	tx.Name = name
	tx.access = access
	return tx, nil
}

// Borrowed reports whether the connection, and so its settings, are the caller's.
func (tx *Tx) Borrowed() bool {
	_, ok := tx.Link.(callerLink)
	return ok
}

// IsStoredFile reports whether the database is a file that was there already.
func (tx *Tx) IsStoredFile() bool { return tx.path != "" }

// Usable keeps calls off a connection that is closed or lent to someone else.
func (tx *Tx) Usable(needed dialect.Access) error {
	switch {
	case tx.release == nil:
		return errors.New("the transaction has ended")
	case tx.access < needed:
		return errors.New("the transaction may only read")
	default:
		return nil
	}
}

// AfterReading returns the error of a read, or first of all why what it gave cannot be trusted.
func (tx *Tx) AfterReading(err error) error {
	if tx.checkSnapshot == nil {
		return err
	}
	return cmp.Or(tx.checkSnapshot(), err)
}

// Loaded says that many rows may have been written.
func (tx *Tx) Loaded() {
	if tx.afterLoad != nil {
		tx.afterLoad()
	}
}

// Commit makes the work last, if the transaction may write, and ends it.
func (tx *Tx) Commit(ctx context.Context) error {
	if tx.access == dialect.ReadWrite {
		if err := tx.commit(ctx); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", tx.Name, err), tx.Rollback())
		}
	}
	return tx.Rollback()
}

// Rollback ends the transaction, unless it has ended.
func (tx *Tx) Rollback() error {
	release := tx.release
	tx.release = nil
	if release == nil {
		return nil
	}
	return release()
}
