package script

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// scriptRun is the reading of one script. What keeps it out of other databases
// is its user's rights; the rewriting here only lets it succeed within them.
type scriptRun struct {
	syntax.Server
	throwaway  *Throwaway
	conn       *conn.Conn
	collations conn.Collations
	// home is the database that the script fills, once that is known, and current
	// the one that it is in. aliases holds every name that stands for the throwaway.
	home, current string
	aliases       map[string]bool
	// defaults holds the character set clauses of each database that it creates.
	defaults map[string]string
	// statesText holds the tables whose statements name a character set or a
	// collation, and "" if their database's does.
	statesText map[string]bool
	// events are read and never created, since the server would run them.
	events []schema.Object
	// So are grants, which would be the server's, and the revocations that no later grant has replaced.
	grants, revokes []syntax.Grant
	// lexicon follows the sql_mode that the script sets.
	lexicon *sqltext.Lexicon
	// inDump is set from the first line of a dump until its closing lines.
	inDump bool
	last   sqlfile.Piece
}

var (
	dumpStart      = regexp.MustCompile(`^-- (MySQL|MariaDB) dump \d`)
	dumpedDatabase = regexp.MustCompile(`^-- Host: .*\sDatabase: (\S.*?)\s*$`)

	errCutShort = errors.New("the dump ends here, before its closing lines, so it was cut short; if that is meant, " +
		"remove its first comment")
)

// comment reads what a dump says of itself.
func (r *scriptRun) comment(text string) {
	r.inDump = dumpStart.MatchString(text) || r.inDump && !strings.HasPrefix(text, "-- Dump completed")
	if found := dumpedDatabase.FindStringSubmatch(text); found != nil && r.current == "" {
		r.current = found[1]
		r.aliases[found[1]] = true
	}
}

func (t *Throwaway) run(ctx context.Context, script *sqlfile.Script) (*scriptRun, error) {
	c, err := t.DB.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Discard() // with whatever settings and locks the script leaves
	r := &scriptRun{
		Server: t.DB.Server, throwaway: t, conn: c, collations: conn.NewCollations(c.Flavor, c),
		aliases: map[string]bool{}, defaults: map[string]string{}, statesText: map[string]bool{},
	}
	if err := c.Run(ctx, "SET NAMES utf8mb4"); err != nil {
		return nil, err
	}
	r.lexicon = sqltext.MySQL
	if err := script.Run(ctx, sqlfile.Engine{Lexicon: sqltext.MySQL, Comment: r.comment, Run: r.piece}); err != nil {
		return nil, err
	}
	if r.inDump {
		return nil, &sqlfile.Error{File: r.last.File, Line: r.last.Line, Err: errCutShort}
	}
	return r, c.Run(ctx, "COMMIT")
}

// piece runs a statement, and words its error.
func (r *scriptRun) piece(ctx context.Context, piece *sqlfile.Piece) error {
	r.last = *piece
	r.lexicon = &piece.Scanner.Lexicon
	sql := piece.SQL
	err := r.statement(ctx, sql)
	if err == nil && len(sql) < 1000 && strings.Contains(strings.ToLower(sql), "sql_mode") {
		r.inDump = r.inDump && !strings.Contains(sql, "SET SQL_MODE=@OLD_SQL_MODE")
		var mode []string
		if mode, err = r.conn.FirstRow(ctx, "SELECT @@sql_mode"); err == nil {
			r.lexicon.Backslashes = !strings.Contains(mode[0], "NO_BACKSLASH_ESCAPES")
		}
	}
	switch {
	case conn.HasNumber(err, conn.ErrPrivilegeNeeded) && r.lexicon.Cursor(r.Unversioned(r.lexicon, sql)).At("SET"):
		return nil // a setting that only an administrator may change says nothing of the schema
	case conn.IsDenied(err):
		return errors.New("a script is read with rights to its own database alone: " + r.ownMessage(err))
	case conn.IsRefusal(err):
		const advice = "; this statement is not UTF-8, so save the file as that, or start it with SET NAMES"
		return errors.New(r.ownMessage(err) + spell.When(!utf8.ValidString(sql), advice))
	default:
		return err
	}
}

func (r *scriptRun) ownMessage(err error) string {
	return strings.ReplaceAll(conn.ServerMessage(err), r.Database+".", "")
}

func (r *scriptRun) statement(ctx context.Context, sql string) (err error) {
	// Rows, which are most of a dump, go through unread unless they name a database.
	if head := r.lexicon.Cursor(sql[:min(len(sql), 300)]); head.AtAny("INSERT", "REPLACE") && r.current == r.home {
		head.Until("INTO")
		head.Next()
		if database, _ := syntax.TakeName(head); database == "" && (r.home == "" || !strings.Contains(sql, r.home)) {
			return r.conn.Run(ctx, sql)
		}
	}
	sql = r.Unversioned(r.lexicon, sql)
	c := r.lexicon.Cursor(sql)
	if handled, err := r.aboutServer(ctx, c); handled || err != nil {
		return err
	}
	c = r.lexicon.Cursor(sql)
	if !c.Peek().Is("SET") {
		if err := r.locate(ctx, c); err != nil {
			return err
		}
	}
	if sql, err = r.collations.Respell(ctx, r.lexicon, r.localized(sql)); err != nil {
		return err
	}
	if handled, err := r.aboutEvent(ctx, sql); handled || err != nil {
		return err
	}
	if err = r.conn.Run(ctx, sql); conn.HasNumber(err, conn.ErrBinlogNeedsSuper) {
		return r.createAsAdmin(ctx, sql)
	}
	return err
}

// aboutServer deals with the statements that are not about what is in a database.
func (r *scriptRun) aboutServer(ctx context.Context, c *sqltext.Cursor) (handled bool, err error) {
	first := c.Next()
	second := c.Peek()
	switch {
	case first.Text == "":
	case first.Is("USE"):
		r.current = c.Next().Value()
		r.aliases[r.current] = r.home == "" || r.current == r.home
	case first.IsAny("CREATE", "ALTER", "DROP") && second.IsAny("DATABASE", "SCHEMA"),
		first.Is("CREATE") && sqltext.At(c.Rest, 2).IsAny("DATABASE", "SCHEMA") && c.Accept("OR", "REPLACE"):
		c.Next()
		_ = c.Accept("IF", "NOT", "EXISTS") || c.Accept("IF", "EXISTS")
		name := r.current
		if !c.AtAny("DEFAULT", "CHARACTER", "CHARSET", "COLLATE") {
			name = c.Next().Value()
		}
		r.defaults[name] = textClauses(c)
		if name == r.home && r.home != "" {
			err = r.applyDefaults(ctx)
		}
	case first.IsAny("GRANT", "REVOKE"):
		err = r.privileges(c.SQL, first.Is("GRANT"))
	case first.IsAny("FLUSH", "CHANGE", "RESET") ||
		first.IsAny("CREATE", "ALTER", "DROP") && second.IsAny("USER", "ROLE"),
		first.IsAny("START", "STOP") && second.IsAny("SLAVE", "REPLICA"):
	case first.Is("SET"):
		return slices.ContainsFunc(c.Rest, func(t sqltext.Token) bool { return t.IsAny("sql_log_bin", "gtid_purged", "gtid_slave_pos") }) &&
			sqltext.At(c.Rest, 1).Text != "MYSQLDUMP_TEMP_LOG_BIN" || second.IsAny("GLOBAL", "PERSIST", "PASSWORD") ||
			c.Accept("@", "@", "GLOBAL") || c.Accept("DEFAULT", "ROLE"), nil
	default:
		return false, nil
	}
	return true, err
}

// textClauses picks the character set and collation out of a database's options.
func textClauses(c *sqltext.Cursor) string {
	var clauses []string
	for !c.Done() {
		switch {
		case c.Accept("CHARACTER", "SET"), c.Accept("CHARSET"):
			clauses = append(clauses, "CHARACTER SET "+syntax.Quote(c.Value().Value()))
		case c.Accept("COLLATE"):
			clauses = append(clauses, "COLLATE "+syntax.Quote(c.Value().Value()))
		default:
			c.Next()
		}
	}
	return spell.Words(clauses...)
}

func (r *scriptRun) applyDefaults(ctx context.Context) error {
	clauses, err := r.collations.Respell(ctx, r.lexicon, r.defaults[r.home])
	if clauses == "" || err != nil {
		return err
	}
	r.statesText[""] = true
	return r.conn.Run(ctx, "ALTER DATABASE "+syntax.Quote(r.Database)+" "+clauses)
}

// locate works out which database a statement is for. The first that anything is
// created in is the script's, and it may have only one.
func (r *scriptRun) locate(ctx context.Context, c *sqltext.Cursor) error {
	verb := c.Next()
	database := ""
	if verb.IsAny("CREATE", "ALTER", "DROP") {
		if kinds := []string{"TABLE", "VIEW", "FUNCTION", "PROCEDURE", "TRIGGER", "EVENT"}; !c.AtAny(kinds...) {
			c.Until(append(kinds, "ON")...)
		}
		c.Next()
		_ = c.Accept("IF", "NOT", "EXISTS") || c.Accept("IF", "EXISTS")
		var name string
		database, name = syntax.TakeName(c)
		if slices.ContainsFunc(c.Rest, func(t sqltext.Token) bool { return t.IsAny("CHARSET", "CHARACTER", "COLLATE") }) {
			r.statesText[name] = r.statesText[name] || name != ""
		}
	}
	if database == "" {
		database = r.current
	}
	switch {
	case r.home == "" && database != "" && !isSystemDatabase(database):
		r.aliases[database] = true
		if verb.Is("CREATE") { // until then the throwaway is empty
			r.home = database
			r.aliases = map[string]bool{database: true}
			return r.applyDefaults(ctx)
		}
	case database != r.home && database != "":
		return fmt.Errorf("this is for the database %s%s; a script can fill only one", database,
			spell.When(r.home != "", ", and what came before for "+r.home))
	}
	return nil
}

func isSystemDatabase(name string) bool {
	return slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, strings.ToLower(name))
}

// localized removes DEFINER, and puts the throwaway in place of the script's database.
func (r *scriptRun) localized(sql string) string {
	for alias, stands := range r.aliases {
		if stands {
			sql = syntax.Unqualify(r.lexicon, sql, alias, func(string) bool { return true })
		}
	}
	return r.lexicon.Rewrite(syntax.WithoutDefiner(r.lexicon, sql), func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		if in[i].Kind != sqltext.String || !sqltext.At(in, i-1).Is("=") || !sqltext.At(in, i-2).Is("sql_mode") {
			return sqltext.Edit{}, false
		}
		return in[i].Replace(syntax.QuoteText(r.KnownMode(in[i].Value()))), true // a dump from the other server has its words
	})
}

// createAsAdmin creates a trigger or a function where the binary log keeps that
// for administrators. Only its name goes in a database, the throwaway, and it is
// not run now; later it runs as the throwaway's user.
func (r *scriptRun) createAsAdmin(ctx context.Context, sql string) error {
	admin := r.throwaway.admin
	session, err := r.session(ctx)
	if err != nil {
		return err
	}
	d, err := syntax.ParseDefinition(session.Comments() + sql)
	statement := d.Statement("CREATE", r.throwaway.account)
	if c := r.lexicon.Cursor(sql); c.Accept("DROP", "TRIGGER") {
		c.Accept("IF", "EXISTS")
		_, name := syntax.TakeName(c)
		statement = "DROP TRIGGER IF EXISTS " + syntax.Quote(name)
	} else if err != nil {
		return err
	}
	// The script's session may hold the table, in LOCK TABLES or in a transaction.
	if err := r.conn.Run(ctx, "COMMIT", "UNLOCK TABLES"); err != nil {
		return err
	}
	if err := admin.Run(ctx, "USE "+syntax.Quote(r.Database)); err != nil {
		return err
	}
	settings, statement := r.SplitSettings(statement)
	return admin.With(ctx, settings, func() error { return admin.Run(ctx, statement) })
}

// session returns the settings that an object would get from the script just now.
func (r *scriptRun) session(ctx context.Context) (syntax.Session, error) {
	facts, err := r.conn.FirstRow(ctx, "SELECT @@sql_mode, @@character_set_client, @@collation_connection")
	if err != nil {
		return syntax.Session{}, err
	}
	return r.WithText(r.WithMode(syntax.Session{}, facts[0]), facts[1], facts[2]), nil
}
