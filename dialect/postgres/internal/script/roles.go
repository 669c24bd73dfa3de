package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Statements that name roles run with stand-ins, since the scratch server need not have the real ones.

func (p piece) setsPrivileges() bool { return p.starts("GRANT", "REVOKE", "ALTER DEFAULT PRIVILEGES") }

// isOutsideSchema reports whether a GRANT or REVOKE is of a role, or on something that is not managed.
func (p piece) isOutsideSchema() bool {
	on := sqltext.Find(p.tokens, "ON")
	return on == len(p.tokens) || sqltext.StartsWith(p.tokens[on+1:], "FOREIGN", "LARGE") ||
		sqltext.StartsWith(p.tokens[on+1:], "DATABASE", "TABLESPACE", "PARAMETER", "LANGUAGE") &&
			!sqltext.At(p.tokens, on+2).IsAny("TO", "FROM", ",", ".")
}

func (r *scriptRun) privileges(ctx context.Context, p piece) error {
	if p.isOutsideSchema() {
		return nil
	}
	p.tokens = p.tokens[:sqltext.Find(p.tokens, "GRANTED BY")]
	creators := p.tokens[min(sqltext.Find(p.tokens, "FOR ROLE", "FOR USER")+2, len(p.tokens)):]
	creators = creators[:sqltext.Find(creators, "IN", "GRANT", "REVOKE")]
	grantees := p.tokens[min(sqltext.Find(p.tokens, "TO", "FROM")+1, len(p.tokens)):]
	grantees = grantees[:sqltext.Find(grantees, "WITH", "CASCADE", "RESTRICT")]
	sql, err := r.withStandIns(ctx, p.sql[:p.tokens[len(p.tokens)-1].End()], slices.Concat(creators, grantees))
	if err != nil {
		return err
	}
	err = r.try(ctx, sql)
	// These are on the server's own objects, or perhaps on something that was passed over.
	passedOver := len(r.extensions)+len(r.unmanaged) > 0 && slices.Contains([]string{"42P01", "42883", "42704", "3F000"}, conn.CodeOf(err))
	if passedOver || conn.CodeOf(err) == conn.InsufficientPrivilege {
		return nil
	}
	return err
}

// latePrivileges runs those of a folder, whose files have no order, once everything that they could be on exists.
func (r *scriptRun) latePrivileges(ctx context.Context) error {
	for _, late := range r.late {
		if err := r.privileges(ctx, piece{sql: late.SQL, tokens: lexicon.Tokens(late.SQL)}); err != nil {
			return &sqlfile.Error{File: late.File, Line: late.Line, Err: err}
		}
	}
	return nil
}

func (r *scriptRun) policy(ctx context.Context, p piece) error {
	head := p.tokens[:sqltext.Find(p.tokens, "USING", "WITH")]
	roles := head[min(sqltext.Find(head, "TO")+1, len(head)):]
	if at := slices.IndexFunc(roles, isCurrentRole); at >= 0 {
		return errors.New("a policy for " + roles[at].Text + " would be for the throwaway role; name the role")
	}
	sql, err := r.withStandIns(ctx, p.sql, roles)
	if err != nil {
		return err
	}
	_, err = r.link.Exec(ctx, sql)
	return err
}

func isCurrentRole(token sqltext.Token) bool {
	return token.IsAny("CURRENT_USER", "CURRENT_ROLE", "SESSION_USER")
}

// withStandIns replaces the roles among some tokens of sql.
func (r *scriptRun) withStandIns(ctx context.Context, sql string, roles []sqltext.Token) (string, error) {
	for _, token := range slices.Backward(roles) {
		role := lexicon.NameOf(token)
		if !token.IsName() || role == "public" || strings.HasPrefix(role, "pg_") || isCurrentRole(token) || token.Is("GROUP") {
			continue
		}
		if r.script.standIns[role] == "" {
			standIn := fmt.Sprintf("%s_%d_role", r.script.name, len(r.script.standIns))
			r.script.standIns[role] = standIn
			// Only a member may set a role's default privileges.
			if _, err := r.admin.Exec(context.WithoutCancel(ctx), "CREATE ROLE "+standIn+" ROLE "+r.script.name); err != nil {
				return "", err
			}
		}
		sql = sql[:token.Start] + r.script.standIns[role] + sql[token.End():]
	}
	return sql, nil
}

// restoreRoles gives back the names that the file used. The throwaway role stands for whoever runs it, and has none.
func (s *Throwaway) restoreRoles(stated *schema.Schema, home string) {
	names := map[string]string{s.name: ""}
	for role, standIn := range s.standIns {
		names[standIn] = role
	}
	restore := func(role string) string {
		if name, stoodIn := names[role]; stoodIn {
			return name
		}
		return role
	}
	for i := range stated.Objects {
		object := &stated.Objects[i]
		if p, err := syntax.ParsePrivilege(object); object.IsPrivilege() && err == nil {
			p.Role = restore(p.Role)
			p.Creator = restore(p.Creator)
			*object = p.Object(stated, home)
			continue
		}
		for role, standIn := range s.standIns {
			object.Definition = strings.ReplaceAll(object.Definition, standIn, lexicon.Quote(role))
		}
	}
	stated.Objects = slices.DeleteFunc(stated.Objects, func(o schema.Object) bool { return o.IsPrivilege() && o.Name == "" })
}
