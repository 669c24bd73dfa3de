package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// scriptRun is one pass over a file.
type scriptRun struct {
	script      *Throwaway
	link, admin conn.Link
	name        string
	// private is set on a server that was started for this script alone.
	private bool
	// database is what the file last connected to, and filled the one that it has
	// put something in.
	database, filled string
	used             bool
	// extensions are those that only a superuser can create.
	extensions []schema.Object
	unmanaged  []schema.Unmanaged
	// eventTriggers are only noted, since only a superuser can create one.
	eventTriggers []schema.Object
	// reaches holds, for each publication, the part of it that only a superuser can give it.
	reaches map[string]reach
	// refreshes wait for a statement that could read their views. A dump ends with
	// them, and they may read rows that row security hides from the role.
	refreshes []string
	// late holds the privileges of a folder, if unordered is set.
	late      []sqlfile.Piece
	unordered bool
	// inSteps is set within a transaction that the file leaves to its migration tool.
	inSteps bool
}

func (r *scriptRun) run(ctx context.Context, config *pgconn.Config, files *sqlfile.Script) error {
	session, err := conn.Connect(ctx, config)
	if err != nil {
		return fmt.Errorf("%s runs as a new role, which the scratch server must let in with a password: %w", r.name, err)
	}
	defer conn.Disconnect(session)
	r.link = conn.Link{Conn: session}
	if _, err := r.link.Batch(ctx, "SET synchronous_commit = off; SET TimeZone = 'UTC'"); err != nil {
		return err
	}
	if err := files.Run(ctx, sqlfile.Engine{Lexicon: lexicon, Run: r.statement}); err != nil {
		return err
	}
	if err := r.endSteps(ctx); err != nil {
		return err
	}
	if err := r.latePrivileges(ctx); err != nil {
		return err
	}
	if session.TxStatus() != 'I' {
		return errors.New(r.name + ": the file ends inside a transaction; is it cut short?")
	}
	_, err = r.link.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS public")
	return err
}

func (r *scriptRun) statement(ctx context.Context, given *sqlfile.Piece) error {
	if given.IsCommand {
		return r.command(given.SQL)
	}
	p := piece{sql: given.SQL, tokens: lexicon.Tokens(given.SQL), line: given.Line}
	if r.unordered && p.setsPrivileges() {
		r.late = append(r.late, *given)
		return nil
	}
	// The steps of a migration file of ours pass values on in settings, which last for the transaction that the tool gives them.
	if strings.Contains(p.sql, "set_config('"+savedSettings+"'") && r.link.Conn.TxStatus() == 'I' {
		r.inSteps = true
		if err := r.exec(ctx, "BEGIN"); err != nil {
			return err
		}
	}
	err := r.piece(ctx, p, given.Scanner)
	given.Line = p.lineOf(err)
	if err == nil && strings.Contains(p.sql, "current_setting('"+savedSettings+"')") {
		return r.endSteps(ctx)
	}
	return err
}

func (r *scriptRun) endSteps(ctx context.Context) error {
	if !r.inSteps {
		return nil
	}
	r.inSteps = false
	return r.exec(ctx, "COMMIT")
}

// try runs a statement whose failure is to leave the file's own transaction usable.
func (r *scriptRun) try(ctx context.Context, sql string) error {
	run := func() error { return r.link.Run(ctx, []string{sql}) }
	if r.link.Conn.TxStatus() == 'T' {
		return r.link.Attempt(ctx, true, run)
	}
	return run()
}

// set passes over a setting that this server lacks, or that the role may not change.
func (r *scriptRun) set(ctx context.Context, p piece) error {
	// Without this one, triggers would fire on rows that the file means to load as they are.
	if lexicon.Mentions(p.sql, "session_replication_role") {
		return r.exec(ctx, p.sql)
	}
	err := r.try(ctx, p.sql)
	if code := conn.CodeOf(err); code == conn.InsufficientPrivilege || code == conn.UndefinedObject {
		return nil
	}
	return err
}

// The statements that are passed over, because they concern the server and not
// the schema, or because nothing manages what they make.
var (
	aboutTheServer = []string{
		"CREATE DATABASE", "DROP DATABASE", "ALTER DATABASE", "COMMENT ON DATABASE",
		"CREATE ROLE", "ALTER ROLE", "DROP ROLE", "COMMENT ON ROLE", "CREATE USER", "ALTER USER", "DROP USER", "CREATE GROUP",
		"REASSIGN OWNED", "SET ROLE", "SET LOCAL ROLE", "SET SESSION AUTHORIZATION", "SET default_tablespace", "SET default_with_oids",
		"SET transaction_timeout", "CREATE TABLESPACE", "COMMENT ON EXTENSION plpgsql", "SECURITY LABEL",
	}
	neverManaged = []string{"SUBSCRIPTION", "SERVER", "FOREIGN TABLE", "FOREIGN DATA WRAPPER"}
)

func (p piece) starts(phrases ...string) bool { return sqltext.StartsWith(p.tokens, phrases...) }

// about reports whether the statement creates, alters, drops or comments on an object of a kind, and names it.
func (p piece) about(kind string) (name string, ok bool) {
	for _, verb := range []string{"CREATE ", "ALTER ", "DROP ", "COMMENT ON "} {
		if p.starts(verb + kind) {
			named, _ := syntax.LeadingName(p.tokens[len(strings.Fields(verb+kind)):])
			return named.Name, true
		}
	}
	return "", false
}

func (p piece) onlySetsOwner() bool {
	return p.starts("ALTER") && sqltext.Find(p.tokens, "OWNER TO") == len(p.tokens)-3 &&
		sqltext.Find(p.tokens, "RENAME", ",") == len(p.tokens)
}

// passesOver reports whether a statement is not to be run now, and notes what it says.
func (r *scriptRun) passesOver(p piece) bool {
	for _, kind := range neverManaged {
		if name, ok := p.about(kind); ok {
			if p.starts("CREATE") {
				r.unmanaged = append(r.unmanaged, schema.Unmanaged{What: strings.ToLower(kind) + " " + name})
			}
			return true
		}
	}
	if p.starts("REFRESH MATERIALIZED VIEW") {
		r.refreshes = append(r.refreshes, p.sql)
		return true
	}
	return p.starts(aboutTheServer...) || p.onlySetsOwner()
}

func (r *scriptRun) piece(ctx context.Context, p piece, pieces *sqltext.Scanner) error {
	if r.passesOver(p) {
		return nil
	}
	if err := r.link.Run(ctx, r.refreshes); err != nil {
		return fmt.Errorf("refreshing a materialized view before this: %w", err)
	}
	r.refreshes = nil
	if p.starts("CREATE") {
		if r.used && r.filled != r.database {
			return errors.New("the file fills more than one database, and a source is one; dump each to a file of its own")
		}
		r.used = true
		r.filled = r.database
	}
	if name, ok := p.about("EVENT TRIGGER"); ok {
		return r.eventTrigger(p, name)
	}
	if name, ok := p.about("PUBLICATION"); ok {
		return r.publication(ctx, p, name)
	}
	extension, _ := p.about("EXTENSION")
	switch {
	case p.starts("COPY") && lexicon.Has(p.sql, "FROM STDIN"):
		data := pieces.Data()
		_, err := r.link.Conn.CopyFrom(ctx, data, p.sql)
		return cmp.Or(data.Err(), r.link.Explain(ctx, err))
	case p.setsPrivileges():
		return r.privileges(ctx, p)
	case p.starts("CREATE POLICY"), p.starts("ALTER POLICY") && !lexicon.Has(p.sql, "RENAME"):
		return r.policy(ctx, p)
	case p.starts("CREATE SCHEMA AUTHORIZATION") && len(p.tokens) == 4:
		return r.exec(ctx, "CREATE SCHEMA "+p.tokens[3].Text)
	case p.starts("CREATE SCHEMA") && sqltext.Find(p.tokens, "AUTHORIZATION") == len(p.tokens)-2:
		return r.exec(ctx, sqltext.Span(p.sql, p.tokens[:len(p.tokens)-2]))
	case p.starts("SET") && !p.starts("SET CONSTRAINTS", "SET TRANSACTION"):
		return r.set(ctx, p)
	case r.private && extension != "":
		return r.asAdministrator(ctx, p)
	case p.starts("CREATE EXTENSION"):
		return r.extension(ctx, p)
	case p.starts("COMMENT ON EXTENSION") && slices.ContainsFunc(r.extensions, func(o schema.Object) bool { return o.Name == extension }):
		return nil
	default:
		return r.exec(ctx, p.sql)
	}
}

func (r *scriptRun) exec(ctx context.Context, sql string) error {
	_, err := r.link.Exec(ctx, sql)
	switch server, _ := errors.AsType[*pgconn.PgError](err); {
	case conn.CodeOf(err) == conn.InsufficientPrivilege:
		return conn.Reword(err, server.Message+"; a SQL file runs with rights to its throwaway database alone")
	case strings.HasPrefix(conn.CodeOf(err), "42") && len(r.extensions) > 0:
		return fmt.Errorf("%w; extension %s was not installed, because only a superuser may: "+
			"restore the file yourself, and use that database as the source", err, r.extensions[0].Name)
	default:
		return err
	}
}

// command takes a line of psql's own. None is run.
func (r *scriptRun) command(line string) error {
	name, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch name {
	case `\connect`, `\c`:
		r.database = strings.Trim(argument, `"; `)
	case `\restrict`, `\unrestrict`, `\echo`, `\qecho`, `\warn`, `\timing`, `\pset`, `\encoding`, `\set`, `\unset`:
	default:
		return fmt.Errorf("psql's command %s is not run: a source is one file of SQL, and may reach nothing else", name)
	}
	return nil
}

// extension notes one that the role may not install, or that this server lacks.
// On a server that others use, installing it as the administrator could lend the file those rights.
func (r *scriptRun) extension(ctx context.Context, p piece) error {
	if err := r.try(ctx, p.sql); !slices.Contains([]string{conn.InsufficientPrivilege, "0A000", "58P01"}, conn.CodeOf(err)) {
		return err
	}
	tokens := lexicon.Tokens(lexicon.Without(p.sql, "IF NOT EXISTS"))
	name, _ := syntax.LeadingName(tokens[2:])
	namespace, _ := syntax.LeadingName(tokens[min(sqltext.Find(tokens, "SCHEMA")+1, len(tokens)):])
	name.Namespace = spell.When(namespace.Name != "public", namespace.Name)
	r.extensions = append(r.extensions, schema.Object{
		Kind: schema.Extension, Namespace: name.Namespace, Name: name.Name, Definition: syntax.ExtensionSQL(name.Name, name.Namespace),
	})
	return nil
}

// piece is a statement of the file.
type piece struct {
	sql    string
	tokens []sqltext.Token
	line   int
}

// lineOf is the line that an error points to.
func (p piece) lineOf(err error) int {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return p.line
	}
	if match := conn.CopyContext.FindStringSubmatch(server.Where); match != nil {
		return p.line + strings.Count(p.sql, "\n") + int(syntax.Number(match[1]))
	}
	characters := []rune(p.sql)
	return p.line + strings.Count(string(characters[:min(int(server.Position), len(characters))]), "\n")
}
