package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// scriptRun is one pass over a file.
type scriptRun struct {
	script      *Script
	link, admin link
	name        string
	// database is what the file last connected to, and filled the one that it has
	// put something in.
	database, filled string
	used             bool
	// extensions are those that only a superuser can create.
	extensions []schema.Object
	unmanaged  []schema.Unmanaged
	// refreshes wait for a statement that could read their views. A dump ends with
	// them, and they may read rows that row security hides from the role.
	refreshes []string
}

func (r *scriptRun) run(ctx context.Context, config *pgconn.Config, file io.Reader) error {
	conn, err := connect(ctx, config)
	if err != nil {
		return fmt.Errorf("%s runs as a new role, which the scratch server must let in with a password: %w", r.name, err)
	}
	defer disconnect(conn)
	r.link = link{conn}
	if _, err := r.link.script(ctx, "SET synchronous_commit = off; SET TimeZone = 'UTC'"); err != nil {
		return err
	}
	pieces := newSplitter(file)
	for {
		piece, err := pieces.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = r.piece(ctx, piece, pieces)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", r.name, piece.lineOf(err), err)
		}
	}
	if conn.TxStatus() != 'I' {
		return errors.New(r.name + ": the file ends inside a transaction; is it cut short?")
	}
	_, err = r.link.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS public")
	return err
}

// The statements that are passed over, because they concern the server and not
// the schema, or because nothing manages what they make.
var (
	aboutTheServer = []string{
		"CREATE DATABASE", "DROP DATABASE", "ALTER DATABASE", "COMMENT ON DATABASE", "GRANT", "REVOKE", "ALTER DEFAULT PRIVILEGES",
		"CREATE ROLE", "ALTER ROLE", "DROP ROLE", "COMMENT ON ROLE", "CREATE USER", "ALTER USER", "DROP USER", "CREATE GROUP", "REASSIGN OWNED",
		"SET ROLE", "SET LOCAL ROLE", "SET SESSION AUTHORIZATION", "SET default_tablespace", "SET default_with_oids", "SET transaction_timeout",
		"CREATE TABLESPACE", "COMMENT ON EXTENSION plpgsql", "SECURITY LABEL",
	}
	neverManaged = []string{"EVENT TRIGGER", "PUBLICATION", "SUBSCRIPTION", "SERVER", "FOREIGN TABLE", "FOREIGN DATA WRAPPER"}
)

func (r *scriptRun) piece(ctx context.Context, p piece, pieces *splitter) error {
	if p.tokens == nil {
		return r.command(p.sql)
	}
	starts := func(phrase string) bool { return startsWith(p.tokens, phrase) }
	if slices.ContainsFunc(aboutTheServer, starts) || starts("ALTER") && find(p.tokens, "OWNER TO") == len(p.tokens)-3 && !has(p.sql, "RENAME") && !has(p.sql, ",") {
		return nil
	}
	for _, kind := range neverManaged {
		if starts("CREATE " + kind) {
			name, _ := leadingName(p.tokens[1+len(strings.Fields(kind)):])
			r.unmanaged = append(r.unmanaged, schema.Unmanaged{What: strings.ToLower(kind) + " " + name.Name})
		}
		if slices.ContainsFunc([]string{"CREATE ", "ALTER ", "DROP ", "COMMENT ON "}, func(verb string) bool { return starts(verb + kind) }) {
			return nil
		}
	}
	if starts("REFRESH MATERIALIZED VIEW") {
		r.refreshes = append(r.refreshes, p.sql)
		return nil
	}
	if err := r.link.run(ctx, r.refreshes); err != nil {
		return fmt.Errorf("refreshing a materialized view before this: %w", err)
	}
	r.refreshes = nil
	if starts("CREATE") {
		if r.used && r.filled != r.database {
			return errors.New("the file fills more than one database, and a source is one; dump each to a file of its own")
		}
		r.used, r.filled = true, r.database
	}
	switch {
	case starts("COPY") && has(p.sql, "FROM STDIN"):
		data := pieces.data()
		_, err := r.link.conn.CopyFrom(ctx, data, p.sql)
		if data.err != nil {
			return data.err
		}
		return r.link.explain(ctx, err)
	case starts("CREATE POLICY"), starts("ALTER POLICY") && !has(p.sql, "RENAME"):
		return r.policy(ctx, p)
	case starts("CREATE SCHEMA") && find(p.tokens, "AUTHORIZATION") == len(p.tokens)-2:
		if p.sql = sqltext.Span(p.sql, p.tokens[:len(p.tokens)-2]); strings.EqualFold(p.sql, "CREATE SCHEMA") {
			p.sql += " " + p.tokens[len(p.tokens)-1].Text
		}
	case starts("CREATE EXTENSION"):
		return r.extension(ctx, p)
	case starts("COMMENT ON EXTENSION") && slices.ContainsFunc(r.extensions, func(o schema.Object) bool { return mentions(p.sql, o.Name) }):
		return nil
	}
	_, err := r.link.Exec(ctx, p.sql)
	switch server, _ := errors.AsType[*pgconn.PgError](err); {
	case codeOf(err) == insufficientPrivilege:
		return &explained{server.Message + "; a SQL file runs with rights to its throwaway database alone", []error{err}}
	case strings.HasPrefix(codeOf(err), "42") && len(r.extensions) > 0:
		return fmt.Errorf("%w; extension %s was not installed, because only a superuser may: restore the file yourself, and use that database as the source",
			err, r.extensions[0].Name)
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

// policy names stand-ins, since the scratch server need not have the real roles.
func (r *scriptRun) policy(ctx context.Context, p piece) error {
	sql, first := p.sql, find(p.tokens, "TO")+1
	for at := find(p.tokens, "USING", "WITH") - 1; at >= first; at-- {
		token := p.tokens[at]
		role := identifier(token)
		if !token.IsName() || role == "public" || strings.HasPrefix(role, "pg_") {
			continue
		}
		if token.Is("CURRENT_USER") || token.Is("CURRENT_ROLE") || token.Is("SESSION_USER") {
			return errors.New("a policy for " + token.Text + " would be for the throwaway role; name the role")
		}
		if r.script.standIns[role] == "" {
			r.script.standIns[role] = fmt.Sprintf("%s_%d_role", r.script.throwaway, len(r.script.standIns))
			if _, err := r.admin.Exec(context.WithoutCancel(ctx), "CREATE ROLE "+r.script.standIns[role]); err != nil {
				return err
			}
		}
		sql = sql[:token.Start] + r.script.standIns[role] + sql[token.End():]
	}
	_, err := r.link.Exec(ctx, sql)
	return err
}

// extension notes one that the role may not install, or that this server lacks.
// Installing it as the administrator could lend the file those rights.
func (r *scriptRun) extension(ctx context.Context, p piece) error {
	create := func() error {
		_, err := r.link.Exec(ctx, p.sql)
		return err
	}
	if r.link.conn.TxStatus() == 'T' {
		inTransaction := create
		create = func() error { return r.link.attempt(ctx, true, inTransaction) }
	}
	if err := create(); !slices.Contains([]string{insufficientPrivilege, "0A000", "58P01"}, codeOf(err)) {
		return err
	}
	tokens := tokenize(without(p.sql, "IF NOT EXISTS"))
	name, _ := leadingName(tokens[2:])
	namespace, _ := leadingName(tokens[min(find(tokens, "SCHEMA")+1, len(tokens)):])
	name.Namespace = spell.When(namespace.Name != "public", namespace.Name)
	r.extensions = append(r.extensions, schema.Object{
		Kind: schema.Extension, Namespace: name.Namespace, Name: name.Name, Definition: extensionSQL(name.Name, name.Namespace),
	})
	return nil
}
