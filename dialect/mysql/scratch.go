package mysql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// A throwaway database and its user share a name: this, then random characters.
// It has no underscore, which GRANT takes for a wildcard.
const (
	throwawayPrefix = "schemactl0tmp"
	throwawayRandom = 16
)

// Throwaway is a script that a server has read into a database of its own. It is
// a [dialect.Source]; Close removes the database.
type Throwaway struct {
	dialect.AutoCommit
	name string
	// admin signs in as the scratch URL says. It holds a lock with the
	// database's name for as long as that is in use.
	server *DB
	admin  *conn
	// db signs in as a user who has rights to the throwaway database alone.
	db       *DB
	database string
	account  string
	script   *scriptRun
}

// ReadScript runs a script, hand-written or from mysqldump, in a new database on
// the server of scratchURL, whose user must be allowed to create databases and
// users. The script runs as a new user with rights to that database alone, which
// stands in for the one that the script names. name is the script's, for messages.
func ReadScript(ctx context.Context, scratchURL, name string, script io.Reader) (_ *Throwaway, err error) {
	address, err := parseURL(scratchURL)
	if err != nil {
		return nil, err
	}
	address.config.DBName = ""
	t := &Throwaway{name: name, database: throwawayPrefix + strings.ToLower(rand.Text()[:throwawayRandom])}
	t.AutoCommit = dialect.AutoCommit{Transactor: t}
	if t.server, err = open(ctx, address); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, t.Close())
		}
	}()
	if err := t.create(ctx, address); err != nil {
		return nil, fmt.Errorf("make a throwaway database and user for %s on %s: %w", name, address, err)
	}
	if t.script, err = t.run(ctx, script); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Throwaway) create(ctx context.Context, address address) (err error) {
	if t.admin, err = t.server.connect(ctx, t.server.pool); err != nil {
		return err
	}
	// The host is the one that the server sees: with %, an anonymous account for it would win.
	facts, err := t.admin.firstRow(ctx, "SELECT SUBSTRING_INDEX(USER(), '@', -1), GET_LOCK("+quoteText(t.database)+", 0)")
	if err != nil {
		return err
	}
	host, password := quote(facts[0]), rand.Text()+"-a1"
	t.removeAbandoned(ctx, host)
	if err := t.admin.run(ctx, "CREATE DATABASE "+quote(t.database)+" CHARACTER SET utf8mb4"); err != nil {
		return err
	}
	t.account = quote(t.database) + "@" + host
	err = t.admin.run(ctx, "CREATE USER "+t.account+" IDENTIFIED BY "+quoteText(password),
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, REFERENCES, INDEX, ALTER, CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, "+
			"CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, TRIGGER ON "+quote(t.database)+".* TO "+t.account)
	if err != nil {
		return err
	}
	address.config = address.config.Clone()
	address.config.User, address.config.Passwd, address.config.DBName = t.database, password, t.database
	t.db, err = open(ctx, address)
	return err
}

// removeAbandoned removes what runs that were killed have left: the throwaway
// databases whose lock nobody holds. It is no fault of this run if it cannot.
func (t *Throwaway) removeAbandoned(ctx context.Context, host string) {
	var abandoned []string
	_ = t.admin.eachRow(ctx, fmt.Sprintf("SELECT schema_name FROM information_schema.schemata WHERE schema_name REGEXP '^%s[a-z2-7]{%d}$'",
		throwawayPrefix, throwawayRandom), func(row []string) { abandoned = append(abandoned, row[0]) })
	for _, name := range abandoned {
		if free, err := t.admin.firstRow(ctx, "SELECT IS_FREE_LOCK("+quoteText(name)+")"); err == nil && free[0] == "1" {
			_ = t.remove(ctx, name, quote(name)+"@"+host)
		}
	}
}

func (t *Throwaway) remove(ctx context.Context, database, account string) error {
	err := t.admin.run(ctx, "DROP DATABASE IF EXISTS "+quote(database))
	if dropErr := t.admin.run(ctx, "DROP USER IF EXISTS "+account); !isDenied(dropErr) || t.db != nil {
		err = errors.Join(err, dropErr) // a user who may not drop one has not made one either
	}
	return err
}

// Close removes the database and its user, even after the context was cancelled.
func (t *Throwaway) Close() (err error) {
	if t.db != nil {
		err = t.db.Close()
	}
	if t.admin != nil {
		t.admin.discard()
		t.admin = nil
	}
	if t.account != "" {
		ctx := context.Background()
		var removeErr error
		if t.admin, removeErr = t.server.connect(ctx, t.server.pool); removeErr == nil { // the first may have been lost
			removeErr = t.remove(ctx, t.database, t.account)
			t.admin.discard()
		}
		t.admin, t.account = nil, ""
		if removeErr != nil {
			err = errors.Join(err, fmt.Errorf("remove the throwaway database and user %s: %w", t.database, removeErr))
		}
	}
	return errors.Join(err, t.server.Close())
}

// String is the script's name.
func (t *Throwaway) String() string { return t.name }

// Begin implements [dialect.Transactor]. It is always for reading.
func (t *Throwaway) Begin(ctx context.Context, _ dialect.Access) (dialect.Tx, error) {
	inner, err := t.db.begin(ctx, dialect.ReadOnly)
	if err != nil {
		return nil, err
	}
	inner.origin = t.name // nobody else uses the database, so it needs no freezing
	return scriptTx{inner, t.script}, nil
}

// scriptTx shows the database as the script has it.
type scriptTx struct {
	dialect.Tx
	script *scriptRun
}

func (t scriptTx) Inspect(ctx context.Context) (*schema.Schema, error) {
	s, err := t.Tx.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	s.Name, s.Unmanaged = t.script.home, append(s.Unmanaged, t.script.skipped...)
	// A table with no character set of its own takes the target's, as it would
	// if the script were run there.
	for i := range s.Tables {
		if table := &s.Tables[i]; !t.script.statesText[""] && !t.script.statesText[table.Name] && table.Options.Collation == t.script.collation {
			table.Options.Charset, table.Options.Collation = "", ""
		}
	}
	return s, nil
}
