package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// scriptRun is the reading of one script. What keeps it out of other databases
// is its user's rights; the rewriting here only lets it succeed within them.
type scriptRun struct {
	server
	throwaway  *Throwaway
	conn       *conn
	collations collations
	// home is the database that the script fills, once that is known, and current
	// the one that it is in. aliases holds every name that stands for the throwaway.
	home, current string
	aliases       map[string]bool
	// defaults holds the character set clauses of each database that it creates.
	defaults map[string]string
	// statesText holds the tables whose statements name a character set or a
	// collation, and "" if their database's does.
	statesText map[string]bool
	skipped    []schema.Unmanaged
	// inDump is set from the first line of a dump until its closing lines.
	inDump bool
}

var (
	dumpStart      = regexp.MustCompile(`^-- (MySQL|MariaDB) dump \d`)
	dumpedDatabase = regexp.MustCompile(`^-- Host: .*\sDatabase: (\S.*?)\s*$`)

	errCutShort = errors.New("the dump ends here, before its closing lines, so it was cut short; if that is meant, remove its first comment")
)

// comment reads what a dump says of itself.
func (r *scriptRun) comment(text string) {
	r.inDump = dumpStart.MatchString(text) || r.inDump && !strings.HasPrefix(text, "-- Dump completed")
	if found := dumpedDatabase.FindStringSubmatch(text); found != nil && r.current == "" {
		r.current, r.aliases[found[1]] = found[1], true
	}
}

func (t *Throwaway) run(ctx context.Context, script io.Reader) (*scriptRun, error) {
	c, err := t.db.dial(ctx, t.db.pool)
	if err != nil {
		return nil, err
	}
	defer c.discard() // with whatever settings and locks the script leaves
	r := &scriptRun{
		server: t.db.server, throwaway: t, conn: c, collations: collations{c, t.db.server.flavor, map[string]string{}},
		aliases: map[string]bool{}, defaults: map[string]string{}, statesText: map[string]bool{},
	}
	if err := c.run(ctx, "SET NAMES utf8mb4"); err != nil {
		return nil, err
	}
	statements := newSplitter(script)
	statements.comment = r.comment
	for {
		sql, line, err := statements.next()
		switch {
		case errors.Is(err, io.EOF) && r.inDump:
			err = errCutShort
		case errors.Is(err, io.EOF):
			return r, c.run(ctx, "COMMIT")
		case err == nil:
			err = r.statement(ctx, sql)
		}
		if err == nil && len(sql) < 1000 && strings.Contains(strings.ToLower(sql), "sql_mode") {
			r.inDump = r.inDump && !strings.Contains(sql, "SET SQL_MODE=@OLD_SQL_MODE")
			var mode []string
			if mode, err = c.firstRow(ctx, "SELECT @@sql_mode"); err == nil {
				statements.backslashes = !strings.Contains(mode[0], "NO_BACKSLASH_ESCAPES")
			}
		}
		switch {
		case isDenied(err):
			return nil, fmt.Errorf("%s:%d: a script is read with rights to its own database alone: %s", t.name, line, r.ownMessage(err))
		case isRefusal(err):
			return nil, fmt.Errorf("%s:%d: %s%s", t.name, line, r.ownMessage(err),
				spell.When(!utf8.ValidString(sql), "; this statement is not UTF-8, so save the file as that, or start it with SET NAMES"))
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", t.name, line, err)
		}
	}
}

func (r *scriptRun) ownMessage(err error) string {
	return strings.ReplaceAll(serverMessage(err), r.database+".", "")
}

func (r *scriptRun) statement(ctx context.Context, sql string) (err error) {
	// Rows, which are most of a dump, go through unread unless they name a database.
	if head := newCursor(sql[:min(len(sql), 300)]); head.AtAny("INSERT", "REPLACE") && r.current == r.home {
		head.until("INTO")
		head.Next()
		if database, _ := head.name(); database == "" && (r.home == "" || !strings.Contains(sql, r.home)) {
			return r.conn.run(ctx, sql)
		}
	}
	sql = r.unversioned(sql)
	c := newCursor(sql)
	if handled, err := r.aboutServer(ctx, c); handled || err != nil {
		return err
	}
	c = newCursor(sql)
	if !c.Peek().Is("SET") {
		if err := r.locate(ctx, c); err != nil {
			return err
		}
	}
	if sql, err = r.collations.respell(ctx, r.localized(sql)); err != nil {
		return err
	}
	if err = r.conn.run(ctx, sql); hasNumber(err, errBinlogNeedsSuper) {
		return r.createAsAdmin(ctx, sql)
	}
	return err
}

// aboutServer deals with the statements that are not about what is in a database.
func (r *scriptRun) aboutServer(ctx context.Context, c *cursor) (handled bool, err error) {
	first, second := c.Next(), c.Peek()
	switch {
	case first.Text == "":
	case first.Is("USE"):
		r.current = c.Next().Value()
		r.aliases[r.current] = r.home == "" || r.current == r.home
	case isAny(first, "CREATE", "ALTER", "DROP") && isAny(second, "DATABASE", "SCHEMA"),
		first.Is("CREATE") && isAny(at(c.Rest, 2), "DATABASE", "SCHEMA") && c.Accept("OR", "REPLACE"):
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
	case isAny(first, "GRANT", "REVOKE", "FLUSH", "CHANGE", "RESET") || isAny(first, "CREATE", "ALTER", "DROP") && isAny(second, "USER", "ROLE"),
		isAny(first, "START", "STOP") && isAny(second, "SLAVE", "REPLICA"), first.Is("DROP") && second.Is("EVENT"):
	case first.Is("SET"):
		return slices.ContainsFunc(c.Rest, func(t sqltext.Token) bool { return isAny(t, "sql_log_bin", "gtid_purged", "gtid_slave_pos") }) &&
			at(c.Rest, 1).Text != "MYSQLDUMP_TEMP_LOG_BIN" || isAny(second, "GLOBAL", "PERSIST", "PASSWORD") ||
			c.Accept("@", "@", "GLOBAL") || c.Accept("DEFAULT", "ROLE"), nil
	case first.Is("CREATE"):
		c.Accept("OR", "REPLACE")
		if c.Accept("DEFINER") {
			c.until(afterDefiner()...)
		}
		if !c.Accept("EVENT") {
			return false, nil
		}
		c.Accept("IF", "NOT", "EXISTS")
		_, name := c.name()
		r.skipped = append(r.skipped, schema.Unmanaged{What: "event " + name})
	default:
		return false, nil
	}
	return true, err
}

// textClauses picks the character set and collation out of a database's options.
func textClauses(c *cursor) string {
	var clauses []string
	for !c.Done() {
		switch {
		case c.Accept("CHARACTER", "SET"), c.Accept("CHARSET"):
			clauses = append(clauses, "CHARACTER SET "+quote(c.value().Value()))
		case c.Accept("COLLATE"):
			clauses = append(clauses, "COLLATE "+quote(c.value().Value()))
		default:
			c.Next()
		}
	}
	return spell.Words(clauses...)
}

func (r *scriptRun) applyDefaults(ctx context.Context) error {
	clauses, err := r.collations.respell(ctx, r.defaults[r.home])
	if clauses == "" || err != nil {
		return err
	}
	r.statesText[""] = true
	return r.conn.run(ctx, "ALTER DATABASE "+quote(r.database)+" "+clauses)
}

// locate works out which database a statement is for. The first that anything is
// created in is the script's, and it may have only one.
func (r *scriptRun) locate(ctx context.Context, c *cursor) error {
	verb, database := c.Next(), ""
	if isAny(verb, "CREATE", "ALTER", "DROP") {
		if !c.AtAny("TABLE", "VIEW", "FUNCTION", "PROCEDURE", "TRIGGER") {
			c.until("TABLE", "VIEW", "FUNCTION", "PROCEDURE", "TRIGGER", "ON")
		}
		c.Next()
		_ = c.Accept("IF", "NOT", "EXISTS") || c.Accept("IF", "EXISTS")
		var name string
		database, name = c.name()
		if slices.ContainsFunc(c.Rest, func(t sqltext.Token) bool { return isAny(t, "CHARSET", "CHARACTER", "COLLATE") }) {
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
			r.home, r.aliases = database, map[string]bool{database: true}
			return r.applyDefaults(ctx)
		}
	case database != r.home && database != "":
		return fmt.Errorf("this is for the database %s%s; a script can fill only one", database, spell.When(r.home != "", ", and what came before for "+r.home))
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
			sql = unqualify(sql, alias, func(string) bool { return true })
		}
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		switch token := in[i]; {
		case token.Is("DEFINER") && at(in, i+1).Is("=") && i < 8 && isAny(in[0], "CREATE", "ALTER"):
			definer := cursorOver(sql, in[i:]).until(afterDefiner()...)
			return edit{token.Start, definer[len(definer)-1].End(), ""}, true
		case token.Kind == sqltext.String && at(in, i-1).Is("=") && at(in, i-2).Is("sql_mode"):
			var d definition // a dump from the other server has its words
			r.setMode(&d, token.Value())
			if !d.hasMode {
				d.mode = r.factoryMode()
			}
			return replacing(token, quoteText(d.mode)), true
		default:
			return edit{}, false
		}
	})
}

// createAsAdmin creates a trigger or a function where the binary log keeps that
// for administrators. Only its name goes in a database, the throwaway, and it is
// not run now; later it runs as the throwaway's user.
func (r *scriptRun) createAsAdmin(ctx context.Context, sql string) error {
	admin := r.throwaway.admin
	d, err := parseDefinition(sql)
	statement := d.statement("CREATE", r.throwaway.account)
	if c := newCursor(sql); c.Accept("DROP", "TRIGGER") {
		c.Accept("IF", "EXISTS")
		_, name := c.name()
		statement = "DROP TRIGGER IF EXISTS " + quote(name)
	} else if err != nil {
		return err
	}
	session, err := r.conn.firstRow(ctx, "SELECT @@sql_mode, @@character_set_client, @@collation_connection")
	if err != nil {
		return err
	}
	// The script's session may hold the table, in LOCK TABLES or in a transaction.
	if err := r.conn.run(ctx, "COMMIT", "UNLOCK TABLES"); err != nil {
		return err
	}
	if err := admin.run(ctx, "USE "+quote(r.database)); err != nil {
		return err
	}
	settings := []setting{{"sql_mode", quoteText(session[0])}, {"character_set_client", quoteText(session[1])}, {"collation_connection", quoteText(session[2])}}
	return admin.with(ctx, settings, func() error { return admin.run(ctx, statement) })
}
