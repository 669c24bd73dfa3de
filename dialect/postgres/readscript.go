package postgres

import (
	"context"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/dialect/postgres/internal/script"
	"github.com/schemactl/schemactl/schema"
)

// Script is a source whose schema and rows come from a SQL file. Close removes
// the throwaway database that holds them.
type Script struct {
	db        *DB
	throwaway *script.Throwaway
}

var (
	_ dialect.Source     = (*Script)(nil)
	_ dialect.Transactor = (*Script)(nil)
	_ fmt.Stringer       = (*Script)(nil)
	_ io.Closer          = (*Script)(nil)
)

// ReadScript runs a SQL file, written by hand or by pg_dump, in a new database on
// the server at scratchURL, whose user must be able to create databases and
// roles. The file runs as a new role that has rights to that database alone.
// Statements about databases, roles, owners and grants are passed over. name is
// for messages.
func ReadScript(ctx context.Context, scratchURL, name string, file io.Reader) (*Script, error) {
	return ReadSQL(ctx, scratchURL, sqlfile.FromReader(name, file))
}

// ReadSQL is [ReadScript] for a file or a folder. On a private server, the extensions that need a superuser are installed too.
func ReadSQL(ctx context.Context, scratchURL string, files *sqlfile.Script) (*Script, error) {
	made, err := script.ReadFile(ctx, scratchURL, files)
	if err != nil {
		return nil, err
	}
	return &Script{db: newDB(made.Database), throwaway: made}, nil
}

// String is the name of the file.
func (s *Script) String() string { return s.db.String() }

// Inspect implements [dialect.Source].
func (s *Script) Inspect(context.Context) (*schema.Schema, error) {
	return s.throwaway.Stated.Clone(), nil
}

// Rows implements [dialect.Source].
func (s *Script) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	return s.db.Rows(ctx, want)
}

// Begin implements [dialect.Transactor], for reading only.
func (s *Script) Begin(ctx context.Context, _ dialect.Access) (dialect.Tx, error) {
	begun, err := s.db.begin(ctx, dialect.ReadOnly)
	if err != nil {
		return nil, err
	}
	return scriptTx{begun, s}, nil
}

// Backend is the schema as the target of a diff. It cannot be changed, and is closed with the script.
func (s *Script) Backend() dialect.Backend { return dialect.AutoCommit{Transactor: s} }

// Close removes the throwaway database and roles.
func (s *Script) Close() error { return s.throwaway.Close() }

type scriptTx struct {
	*tx
	script *Script
}

func (t scriptTx) Inspect(ctx context.Context) (*schema.Schema, error) { return t.script.Inspect(ctx) }
