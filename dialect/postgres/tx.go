package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

const (
	// lockTimeout bounds the wait for a table, unless the session has its own.
	lockTimeout = "5s"
	// runTimeout bounds the wait for another run, which holds nobody else up.
	runTimeout = "10min"
	// runLock is the key of the advisory lock: "schemact" in ASCII.
	runLock = 0x736368656d616374
)

// settings make text mean the same on every server. A value is SQL.
var settings = [][2]string{
	{"TimeZone", "'UTC'"},
	{"DateStyle", "'ISO, YMD'"},
	{"IntervalStyle", "'postgres'"},
	{"extra_float_digits", "'3'"},
	{"bytea_output", "'hex'"},
	{"client_encoding", "'UTF8'"},
	{"standard_conforming_strings", "'on'"},
	{"quote_all_identifiers", "'off'"},
	{"check_function_bodies", "'off'"},
	{"row_security", "'off'"}, // an error, rather than some of the rows
	{"synchronize_seqscans", "'off'"},
	{"cursor_tuple_fraction", "'1'"},
	{"jit", "'off'"},
	{"work_mem", atLeast("work_mem", "64MB")},
	{"maintenance_work_mem", atLeast("maintenance_work_mem", "128MB")},
	{"lock_timeout", "coalesce(nullif(current_setting('lock_timeout'), '0'), '" + lockTimeout + "')"},
	{"search_path", "concat_ws(', ', nullif(current_setting('search_path'), ''), 'pg_temp')"},
}

func atLeast(setting, size string) string {
	return fmt.Sprintf("greatest(pg_size_bytes(current_setting('%s')), pg_size_bytes('%s')) / 1024 || 'kB'", setting, size)
}

// setupQuery gives the default schema and the earlier values of the settings,
// then makes the settings.
func setupQuery(local bool) string {
	before, after := []string{"current_schema()"}, []string(nil)
	for _, s := range settings {
		before = append(before, "current_setting('"+s[0]+"')")
		after = append(after, fmt.Sprintf("set_config('%s', %s, %t)", s[0], s[1], local))
	}
	return "SELECT " + spell.List(before) + "; SELECT " + spell.List(after)
}

// tx is a transaction, or a savepoint in the caller's.
type tx struct {
	link
	db     *DB
	access dialect.Access
	done   bool
	// home is the default schema: the first on the search path.
	home string
	// earlier holds the session's own values of the settings.
	earlier map[string]string
	// applied holds the definitions that objects were given here.
	applied map[schema.ObjectID]string
	// created holds the tables that were made here.
	created map[schema.Name]bool
	// atCommit holds statements that a rollback would not take back.
	atCommit []string
	cursors  int
}

// Begin implements [dialect.Transactor].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	if db.caller != nil {
		return db.begin(ctx, link{db.caller.Conn().PgConn()}, access)
	}
	if conn := db.takeIdle(); conn != nil {
		// The server may have ended the connection while it was idle.
		if t, err := db.begin(ctx, link{conn}, access); err == nil || !conn.IsClosed() {
			return t, err
		}
	}
	conn, err := connect(ctx, db.config)
	if err != nil {
		return nil, err
	}
	return db.begin(ctx, link{conn}, access)
}

func (db *DB) begin(ctx context.Context, l link, access dialect.Access) (dialect.Tx, error) {
	if err := checkVersion(l.conn); err != nil {
		return nil, err
	}
	start := map[dialect.Access]string{
		dialect.ReadOnly:  "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
		dialect.Scratch:   "BEGIN ISOLATION LEVEL REPEATABLE READ",
		dialect.ReadWrite: "BEGIN ISOLATION LEVEL READ COMMITTED",
	}[access]
	if db.caller != nil {
		if l.conn.TxStatus() != 'T' {
			return nil, errors.New("the caller's transaction has ended or failed")
		}
		start = "SAVEPOINT schemactl"
	}
	t := &tx{link: l, db: db, access: access, earlier: map[string]string{}, applied: map[schema.ObjectID]string{}}
	t.created = map[schema.Name]bool{}
	sets, err := l.script(ctx, start+"; "+setupQuery(true))
	if err == nil {
		t.home = sets[0][0][0]
		for i, s := range settings {
			t.earlier[s[0]] = sets[0][0][i+1]
		}
		if t.home == "" {
			err = fmt.Errorf("no schema of the search path (%s) exists and may be used; create one, or name another with ?search_path= in the URL",
				t.earlier["search_path"])
		} else if access == dialect.ReadWrite {
			err = t.lock(ctx)
		}
	}
	if err != nil {
		return nil, errors.Join(err, t.Rollback())
	}
	return t, nil
}

func (t *tx) lock(ctx context.Context) error {
	forRun, forTables := runTimeout, lockTimeout
	if own := t.earlier["lock_timeout"]; own != "0" {
		forRun, forTables = own, own
	}
	_, err := t.script(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %s; SELECT pg_advisory_xact_lock(%d); SET LOCAL lock_timeout = %s",
		text(forRun), int64(runLock), text(forTables)))
	if codeOf(err) == lockNotAvailable {
		return &explained{"another run is still changing this database after " + forRun + "; try again when it has finished", []error{err}}
	}
	return err
}

// Commit implements [dialect.Tx].
func (t *tx) Commit(ctx context.Context) error {
	if t.done {
		return errors.New("the transaction has already ended")
	}
	if t.access != dialect.ReadWrite {
		return t.Rollback()
	}
	last := t.atCommit
	if t.db.caller != nil {
		for name, value := range t.earlier {
			last = append(last, fmt.Sprintf("SELECT set_config('%s', %s, true)", name, text(value)))
		}
		_, err := t.script(ctx, strings.Join(append(last, "RELEASE schemactl"), "; "))
		t.done = err == nil
		return err
	}
	// This also finds a transaction that has failed or lost its connection, whose
	// outcome is known.
	if _, err := t.script(ctx, strings.Join(append([]string{"SET CONSTRAINTS ALL IMMEDIATE"}, last...), "; ")); err != nil {
		return err
	}
	_, err := t.Exec(context.WithoutCancel(ctx), "COMMIT")
	if err != nil && t.conn.IsClosed() {
		err = fmt.Errorf("%w: %w", dialect.ErrUnknownOutcome, err)
	}
	t.done = true
	t.db.release(t.conn)
	return err
}

// Rollback implements [dialect.Tx].
func (t *tx) Rollback() error {
	if t.done {
		return nil
	}
	t.done = true
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if t.db.caller != nil {
		_, err := t.script(ctx, "ROLLBACK TO schemactl; RELEASE schemactl")
		return err
	}
	_, _ = t.script(ctx, "ROLLBACK") // if it fails, release disconnects, which rolls back too
	t.db.release(t.conn)
	return nil
}

// Apply implements [dialect.Backend].
func (t *tx) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard != nil {
		return t.guard(ctx, statement)
	}
	if _, err := t.Exec(ctx, statement.SQL); err != nil {
		return err
	}
	for _, change := range statement.Changes {
		switch c := change.(type) {
		case schema.AddTable:
			t.created[c.Table.ID()] = true
		case schema.AddObject:
			t.applied[c.Object.ID()] = c.Object.Definition
		case schema.ModifyObject:
			t.applied[c.To.ID()] = c.To.Definition
		}
	}
	return nil
}

// guard runs the guard's own SQL where it can, because that takes the lock which
// keeps the rows as they were checked.
func (t *tx) guard(ctx context.Context, statement dialect.Statement) error {
	var failure error
	if t.access == dialect.ReadWrite {
		failure = t.attempt(ctx, true, func() error {
			_, err := t.Exec(ctx, statement.SQL)
			return err
		})
		if codeOf(failure) != raisedException {
			return failure
		}
	}
	if err := relational.CheckGuard(ctx, &session{tx: t}, statement); err != nil {
		return err
	}
	return failure
}
