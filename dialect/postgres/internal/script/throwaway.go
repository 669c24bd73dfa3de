package script

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/inspect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Throwaway is a database, and a role to own it, that hold what a SQL file makes.
type Throwaway struct {
	// Database is open as that role, and stated is its schema as the file states it.
	Database *conn.Database
	Stated   *schema.Schema
	admin    *pgconn.Config
	// name is that of both the database and the role.
	name string
	// standIns maps each role that the file names to the one made in its place.
	standIns map[string]string
}

// ReadFile runs a script in a new database on the server at scratchURL.
func ReadFile(ctx context.Context, scratchURL string, files *sqlfile.Script) (_ *Throwaway, err error) {
	name := files.Name
	admin, err := conn.ParseConfig(scratchURL)
	if err != nil {
		return nil, err
	}
	path := cmp.Or(admin.RuntimeParams["search_path"], "public")
	conn.TakeSettings(admin)
	session, err := conn.Connect(ctx, admin)
	if err != nil {
		return nil, err
	}
	defer conn.Disconnect(session)
	sweep(ctx, conn.Link{Conn: session})
	s := &Throwaway{admin: admin, standIns: map[string]string{}}
	s.name = fmt.Sprintf("schemactl_scratch_%d_%s", time.Now().Unix(), strings.ToLower(rand.Text()[:12]))
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	config := admin.Copy()
	config.User = s.name
	config.Database = s.name
	config.Password = rand.Text()
	delete(config.RuntimeParams, "options")
	if err := s.create(ctx, conn.Link{Conn: session}, config.Password); err != nil {
		return nil, fmt.Errorf("%s needs a throwaway database and role on %s, so its user needs CREATEDB and CREATEROLE: %w",
			name, conn.DisplayName(admin), err)
	}
	if files.Private {
		if _, err := (conn.Link{Conn: session}).Exec(ctx, "GRANT SET ON PARAMETER session_replication_role TO "+s.name); err != nil {
			return nil, err
		}
	}
	r := &scriptRun{script: s, admin: conn.Link{Conn: session}, name: name, private: files.Private, unordered: files.Unordered()}
	if err := r.run(ctx, config, files); err != nil {
		return nil, err
	}
	config.RuntimeParams["search_path"] = path
	if s.Database, err = conn.Open(ctx, config, name); err != nil {
		return nil, err
	}
	return s, s.takeSchema(ctx, r)
}

func (s *Throwaway) create(ctx context.Context, admin conn.Link, password string) error {
	// If one of these were interrupted, Close could come before its effect.
	return admin.Run(context.WithoutCancel(ctx), []string{
		"CREATE ROLE " + s.name + " LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION PASSWORD " + syntax.Literal(password),
		"GRANT " + s.name + " TO CURRENT_USER",
		"CREATE DATABASE " + s.name + " OWNER " + s.name + " TEMPLATE template0 ENCODING 'UTF8'",
		"REVOKE ALL ON DATABASE " + s.name + " FROM PUBLIC",
	})
}

// takeSchema notes the schema as the file states it, and then makes all rows readable.
func (s *Throwaway) takeSchema(ctx context.Context, r *scriptRun) (err error) {
	tx, err := s.Database.Begin(ctx, dialect.ReadWrite)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Rollback()) }()
	stated, err := inspect.Schema(ctx, tx)
	if err != nil {
		return err
	}
	stated.Name = ""
	r.complete(stated)
	s.restoreRoles(stated, tx.Home)
	syntax.DropImplied(stated)
	stated.Sort()
	s.Stated = stated
	for _, table := range stated.Tables {
		if err := tx.Run(ctx, syntax.RowSecuritySQL(table.ID(), table.Options.RowSecurity, "")); err != nil {
			return err
		}
	}
	return tx.Commit(ctx)
}

// Close removes the throwaway database and roles.
func (s *Throwaway) Close() error {
	if s.Database != nil {
		s.Database.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 6*conn.CleanupTimeout)
	defer cancel()
	session, err := conn.Connect(ctx, s.admin)
	if err == nil {
		defer conn.Disconnect(session)
		err = discard(ctx, conn.Link{Conn: session}, s.name)
	}
	if err != nil {
		return fmt.Errorf("the throwaway database and role %s are left on %s; drop them yourself: %w",
			s.name, conn.DisplayName(s.admin), err)
	}
	return nil
}

// discard removes a throwaway's database, its role, and the stand-ins named after it.
func discard(ctx context.Context, admin conn.Link, throwaway string) error {
	roles, err := admin.Records(ctx, "SELECT quote_ident(rolname) FROM pg_roles WHERE starts_with(rolname, "+syntax.Literal(throwaway)+")")
	if err != nil || len(roles) == 0 {
		return err
	}
	// The owner can mark its database as a template, which cannot be dropped.
	_, _ = admin.Exec(ctx, "ALTER DATABASE "+throwaway+" IS_TEMPLATE false")
	_, _ = admin.Exec(ctx, "REVOKE SET ON PARAMETER session_replication_role FROM "+throwaway) // only a private server grants it
	return admin.Run(ctx, []string{
		"DROP DATABASE IF EXISTS " + throwaway + " WITH (FORCE)",
		"DROP ROLE " + spell.List(spell.Each(roles, func(r conn.Record) string { return r[0] })),
	})
}

// sweep removes what this user's killed runs left: throwaways that nobody is
// connected to, and that were made more than an hour ago.
func sweep(ctx context.Context, admin conn.Link) {
	stale, _ := admin.Records(ctx, `SELECT rolname FROM pg_roles r
WHERE substring(rolname FROM '^schemactl_scratch_([0-9]{10})_[a-z2-7]{12}$')::bigint < extract(epoch FROM now()) - 3600
AND EXISTS (SELECT FROM pg_auth_members WHERE roleid = r.oid AND pg_get_userbyid(member) = current_user)
AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE usesysid = r.oid)`)
	for _, r := range stale {
		_ = discard(ctx, admin, r[0]) // it is no concern of this run's, and the next tries again
	}
}
