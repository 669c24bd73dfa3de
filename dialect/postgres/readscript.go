package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Script is a source whose schema and rows come from a SQL file. Close removes
// the throwaway database that holds them.
type Script struct {
	db     *DB
	schema *schema.Schema
	admin  *pgconn.Config
	// throwaway names the database and the role that owns it.
	throwaway string
	// standIns maps each role that a policy names to the one made in its place.
	standIns map[string]string
}

// ReadScript runs a SQL file, written by hand or by pg_dump, in a new database on
// the server at scratchURL, whose user must be able to create databases and
// roles. The file runs as a new role that has rights to that database alone.
// Statements about databases, roles, owners and grants are passed over. name is
// for messages.
func ReadScript(ctx context.Context, scratchURL, name string, file io.Reader) (_ *Script, err error) {
	admin, err := parseConfig(scratchURL)
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctx, admin)
	if err != nil {
		return nil, err
	}
	defer disconnect(conn)
	sweep(ctx, link{conn})
	s := &Script{admin: admin, standIns: map[string]string{}}
	s.throwaway = fmt.Sprintf("schemactl_scratch_%d_%s", time.Now().Unix(), strings.ToLower(rand.Text()[:12]))
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	config := admin.Copy()
	config.User, config.Database, config.Password = s.throwaway, s.throwaway, rand.Text()
	delete(config.RuntimeParams, "search_path")
	delete(config.RuntimeParams, "options")
	for _, sql := range []string{
		"CREATE ROLE %[1]s LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION PASSWORD " + text(config.Password),
		"GRANT %[1]s TO CURRENT_USER",
		"CREATE DATABASE %[1]s OWNER %[1]s TEMPLATE template0 ENCODING 'UTF8'",
		"REVOKE ALL ON DATABASE %[1]s FROM PUBLIC",
	} {
		// If one of these were interrupted, Close could come before its effect.
		if _, err := (link{conn}).Exec(context.WithoutCancel(ctx), fmt.Sprintf(sql, s.throwaway)); err != nil {
			return nil, fmt.Errorf("%s needs a throwaway database and role on %s, so its user needs CREATEDB and CREATEROLE: %w", name, displayName(admin), err)
		}
	}
	r := &scriptRun{script: s, admin: link{conn}, name: name}
	if err := r.run(ctx, config, file); err != nil {
		return nil, err
	}
	config.RuntimeParams["search_path"] = cmp.Or(admin.RuntimeParams["search_path"], "public")
	if s.db, err = open(ctx, config, name); err != nil {
		return nil, err
	}
	return s, s.settle(ctx, r)
}

// settle takes the schema as the file states it, then makes all rows readable.
func (s *Script) settle(ctx context.Context, r *scriptRun) (err error) {
	if s.schema, err = s.db.Inspect(ctx); err != nil {
		return err
	}
	s.schema.Name = ""
	s.schema.Objects, s.schema.Unmanaged = append(s.schema.Objects, r.extensions...), append(s.schema.Unmanaged, r.unmanaged...)
	for i := range s.schema.Objects {
		for role, standIn := range s.standIns {
			s.schema.Objects[i].Definition = strings.ReplaceAll(s.schema.Objects[i].Definition, standIn, quote(role))
		}
	}
	dropImplied(s.schema)
	s.schema.Sort()
	for _, table := range s.schema.Tables {
		for _, sql := range rowSecuritySQL(table.ID(), table.Options.RowSecurity, "") {
			err = errors.Join(err, s.db.Apply(ctx, dialect.Statement{SQL: sql}))
		}
	}
	return err
}

// String is the name of the file.
func (s *Script) String() string { return s.db.name }

// Inspect implements [dialect.Source].
func (s *Script) Inspect(context.Context) (*schema.Schema, error) { return s.schema.Clone(), nil }

// Rows implements [dialect.Source].
func (s *Script) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	return s.db.Rows(ctx, want)
}

// Begin implements [dialect.Transactor], for reading only.
func (s *Script) Begin(ctx context.Context, _ dialect.Access) (dialect.Tx, error) {
	tx, err := s.db.Begin(ctx, dialect.ReadOnly)
	if err != nil {
		return nil, err
	}
	return scriptTx{tx, s}, nil
}

type scriptTx struct {
	dialect.Tx
	script *Script
}

func (t scriptTx) Inspect(ctx context.Context) (*schema.Schema, error) { return t.script.Inspect(ctx) }

// Close removes the throwaway database and roles.
func (s *Script) Close() error {
	if s.db != nil {
		_ = s.db.Close() // it only disconnects
	}
	ctx, cancel := context.WithTimeout(context.Background(), 6*cleanupTimeout)
	defer cancel()
	conn, err := connect(ctx, s.admin)
	if err == nil {
		defer disconnect(conn)
		err = discard(ctx, link{conn}, s.throwaway)
	}
	if err != nil {
		return fmt.Errorf("the throwaway database and role %s are left on %s; drop them yourself: %w", s.throwaway, displayName(s.admin), err)
	}
	return nil
}

// discard removes a throwaway's database, its role, and the stand-ins named after it.
func discard(ctx context.Context, admin link, throwaway string) error {
	roles, err := admin.records(ctx, "SELECT quote_ident(rolname) FROM pg_roles WHERE starts_with(rolname, "+text(throwaway)+")")
	if err != nil || len(roles) == 0 {
		return err
	}
	// The owner can mark its database as a template, which cannot be dropped.
	_, _ = admin.Exec(ctx, "ALTER DATABASE "+throwaway+" IS_TEMPLATE false")
	return admin.run(ctx, []string{
		"DROP DATABASE IF EXISTS " + throwaway + " WITH (FORCE)", "DROP ROLE " + spell.List(spell.Each(roles, func(r record) string { return r[0] })),
	})
}

// sweep removes what this user's killed runs left: throwaways that nobody is
// connected to, and that were made more than an hour ago.
func sweep(ctx context.Context, admin link) {
	stale, _ := admin.records(ctx, `SELECT rolname FROM pg_roles r
WHERE substring(rolname FROM '^schemactl_scratch_([0-9]{10})_[a-z2-7]{12}$')::bigint < extract(epoch FROM now()) - 3600
AND EXISTS (SELECT FROM pg_auth_members WHERE roleid = r.oid AND pg_get_userbyid(member) = current_user)
AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE usesysid = r.oid)`)
	for _, r := range stale {
		_ = discard(ctx, admin, r[0]) // it is no concern of this run's, and the next tries again
	}
}
