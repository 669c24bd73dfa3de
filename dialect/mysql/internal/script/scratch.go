package script

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// A throwaway database and its user share a name: this, then random characters.
// It has no underscore, which GRANT takes for a wildcard.
const (
	throwawayPrefix = "schemactl0tmp"
	throwawayRandom = 16
)

// Throwaway is a throwaway database that a script has been run in.
type Throwaway struct {
	// admin signs in as the scratch URL says. It holds a lock with the
	// database's name for as long as that is in use.
	server *conn.Pool
	admin  *conn.Conn
	// DB signs in as a user who has rights to the throwaway database alone.
	DB       *conn.Pool
	database string
	account  string
	script   *scriptRun
}

// Read runs a script in a new database, as a new user with rights to that alone.
func Read(ctx context.Context, scratchURL string, script *sqlfile.Script) (_ *Throwaway, err error) {
	address, err := conn.ParseURL(scratchURL)
	if err != nil {
		return nil, err
	}
	address.Config.DBName = ""
	t := &Throwaway{database: throwawayPrefix + strings.ToLower(rand.Text()[:throwawayRandom])}
	if t.server, err = conn.Open(ctx, address); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, t.Close())
		}
	}()
	if err := t.create(ctx, address); err != nil {
		return nil, fmt.Errorf("make a throwaway database and user for %s on %s: %w", script.Name, address, err)
	}
	if t.script, err = t.run(ctx, script); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Throwaway) create(ctx context.Context, address conn.Address) (err error) {
	if t.admin, err = t.server.Connect(ctx); err != nil {
		return err
	}
	// The host is the one that the server sees: with %, an anonymous account for it would win.
	facts, err := t.admin.FirstRow(ctx, "SELECT SUBSTRING_INDEX(USER(), '@', -1), GET_LOCK("+syntax.QuoteText(t.database)+", 0)")
	if err != nil {
		return err
	}
	host := syntax.Quote(facts[0])
	password := rand.Text() + "-a1"
	t.removeAbandoned(ctx, host)
	if err := t.admin.Run(ctx, "CREATE DATABASE "+syntax.Quote(t.database)+" CHARACTER SET utf8mb4"); err != nil {
		return err
	}
	t.account = syntax.Quote(t.database) + "@" + host
	err = t.admin.Run(ctx, "CREATE USER "+t.account+" IDENTIFIED BY "+syntax.QuoteText(password),
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, REFERENCES, INDEX, ALTER, CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, "+
			"CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, TRIGGER ON "+syntax.Quote(t.database)+".* TO "+t.account)
	if err != nil {
		return err
	}
	address.Config = address.Config.Clone()
	address.Config.User = t.database
	address.Config.Passwd = password
	address.Config.DBName = t.database
	t.DB, err = conn.Open(ctx, address)
	return err
}

// removeAbandoned removes what runs that were killed have left: the throwaway
// databases whose lock nobody holds. It is no fault of this run if it cannot.
func (t *Throwaway) removeAbandoned(ctx context.Context, host string) {
	var abandoned []string
	_ = t.admin.EachRow(ctx, fmt.Sprintf("SELECT schema_name FROM information_schema.schemata WHERE schema_name REGEXP '^%s[a-z2-7]{%d}$'",
		throwawayPrefix, throwawayRandom), func(row []string) { abandoned = append(abandoned, row[0]) })
	for _, name := range abandoned {
		if free, err := t.admin.FirstRow(ctx, "SELECT IS_FREE_LOCK("+syntax.QuoteText(name)+")"); err == nil && free[0] == "1" {
			_ = t.remove(ctx, name, syntax.Quote(name)+"@"+host)
		}
	}
}

func (t *Throwaway) remove(ctx context.Context, database, account string) error {
	err := t.admin.Run(ctx, "DROP DATABASE IF EXISTS "+syntax.Quote(database))
	if dropErr := t.admin.Run(ctx, "DROP USER IF EXISTS "+account); !conn.IsDenied(dropErr) || t.DB != nil {
		err = errors.Join(err, dropErr) // a user who may not drop one has not made one either
	}
	return err
}

// Close removes the database and its user, even after the context was cancelled.
func (t *Throwaway) Close() (err error) {
	if t.DB != nil {
		err = t.DB.Close()
	}
	if t.admin != nil {
		t.admin.Discard()
		t.admin = nil
	}
	if t.account != "" {
		ctx := context.Background()
		var removeErr error
		if t.admin, removeErr = t.server.Connect(ctx); removeErr == nil { // the first may have been lost
			removeErr = t.remove(ctx, t.database, t.account)
			t.admin.Discard()
		}
		t.admin = nil
		t.account = ""
		if removeErr != nil {
			err = errors.Join(err, fmt.Errorf("remove the throwaway database and user %s: %w", t.database, removeErr))
		}
	}
	return errors.Join(err, t.server.Close())
}

// AsStored adds to the inspected schema the events and grants that the script was not allowed to make.
func (t *Throwaway) AsStored(s *schema.Schema) {
	s.Unmanaged = slices.DeleteFunc(s.Unmanaged, func(u schema.Unmanaged) bool { return u.What == inspect.UnseenEvents })
	s.Unstated &^= schema.Objects
	s.Name = t.script.home
	own := syntax.OwnNames(s)
	for _, event := range t.script.events {
		event.DependsOn = syntax.DefinitionOf(&event).Dependencies(own)
		s.Objects = append(s.Objects, event)
	}
	for _, grant := range t.script.grants {
		if grant.Exists(s) {
			s.Objects = append(s.Objects, grant.Object())
		}
	}
}

// AsWritten makes the inspected schema the one that the script states.
func (t *Throwaway) AsWritten(s *schema.Schema) {
	t.AsStored(s)
	for _, grant := range t.script.revokes {
		s.Objects = append(s.Objects, grant.Revocation())
	}
	// A table with no character set of its own takes the target's, as it would
	// if the script were run there.
	for i := range s.Tables {
		table := &s.Tables[i]
		if !t.script.statesText[""] && !t.script.statesText[table.Name] && table.Options.Collation == t.script.DefaultCollation {
			table.Options.Charset = ""
			table.Options.Collation = ""
		}
	}
}
