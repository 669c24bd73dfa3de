package mysql

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/script"
	"github.com/schemactl/schemactl/schema"
)

// Throwaway is a script that a server has read into a database of its own. It is
// a [dialect.Source]; Close removes the database.
type Throwaway struct {
	dialect.AutoCommit
	name    string
	scratch *script.Throwaway
}

// ReadScript runs a script, hand-written or from mysqldump, in a new database on
// the server of scratchURL, whose user must be allowed to create databases and
// users. The script runs as a new user with rights to that database alone, which
// stands in for the one that the script names. name is the script's, for messages.
func ReadScript(ctx context.Context, scratchURL, name string, file io.Reader) (*Throwaway, error) {
	return ReadSQL(ctx, scratchURL, sqlfile.FromReader(name, file))
}

// ReadSQL is [ReadScript] for a file that may include others, or for a folder.
func ReadSQL(ctx context.Context, scratchURL string, sql *sqlfile.Script) (*Throwaway, error) {
	scratch, err := script.Read(ctx, scratchURL, sql)
	if err != nil {
		return nil, err
	}
	t := &Throwaway{name: sql.Name, scratch: scratch}
	t.AutoCommit = dialect.AutoCommit{Transactor: t}
	return t, nil
}

// Close removes the database and its user, even after the context was cancelled.
func (t *Throwaway) Close() error { return t.scratch.Close() }

// String is the script's name.
func (t *Throwaway) String() string { return t.name }

// Begin implements [dialect.Transactor]. It is always for reading.
func (t *Throwaway) Begin(ctx context.Context, _ dialect.Access) (dialect.Tx, error) {
	return t.begin(ctx, t.scratch.AsWritten)
}

func (t *Throwaway) begin(ctx context.Context, complete func(*schema.Schema)) (dialect.Tx, error) {
	inner, err := begin(ctx, t.scratch.DB, dialect.ReadOnly)
	if err != nil {
		return nil, err
	}
	inner.source.Origin = t.name
	return scriptTx{inner, complete}, nil
}

// scriptTx shows the database with what the script states and was not allowed to do.
type scriptTx struct {
	*tx
	complete func(*schema.Schema)
}

// Inspect implements [dialect.Source].
func (t scriptTx) Inspect(ctx context.Context) (*schema.Schema, error) {
	s, err := t.tx.Inspect(ctx)
	if err == nil {
		t.seen.SeeAll()
		t.complete(s)
	}
	return s, err
}

// Backend is the database as a target that holds the script would be, for comparing. It cannot be changed.
func (t *Throwaway) Backend() dialect.Backend {
	backend := &scriptBackend{source: t}
	backend.AutoCommit = dialect.AutoCommit{Transactor: backend}
	return backend
}

type scriptBackend struct {
	dialect.AutoCommit
	source *Throwaway
}

// String is the script's name.
func (b *scriptBackend) String() string { return b.source.name }

// Begin implements [dialect.Transactor].
func (b *scriptBackend) Begin(ctx context.Context, _ dialect.Access) (dialect.Tx, error) {
	return b.source.begin(ctx, b.source.scratch.AsStored)
}
