package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// databaseFor is how a grant on the whole database names it. A second spelling for one grantee would hide the first.
func (p *planning) databaseFor(grant syntax.Grant) string {
	if p.live == nil {
		return "*"
	}
	pattern := cmp.Or(p.live.Grants.Patterns[grant.Grantee], p.DatabasePattern())
	if pattern == p.Database {
		return "*"
	}
	return syntax.Quote(pattern) + ".*"
}

func (p *planning) give(grant syntax.Grant) string { return grant.Give(p.databaseFor(grant)) }

func (p *planning) revoke(grant syntax.Grant) string { return grant.Revoke(p.databaseFor(grant)) }

// grantOf reads an object that Inspect or Normalize has given.
func (p *planning) grantOf(object *schema.Object) syntax.Grant {
	grant, _ := p.GrantOf(object)
	return grant
}

// storedGrants lists the privileges on a table or routine as the database has them.
func (p *planning) storedGrants(on, name string) []syntax.Grant {
	if p.live == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.live.Grants.List), func(g syntax.Grant) bool { return g.On != on || g.Name != name })
}

// isRevoked reports whether the migration takes away a grant, which has its new names.
func (p *planning) isRevoked(grant syntax.Grant) bool {
	now := grant.Object()
	grant.Column = p.m.StoredColumn(schema.Name{Name: grant.Name}, grant.Column)
	was := grant.Object()
	return p.m.From.ObjectsByID()[was.ID()] != nil && p.m.To.ObjectsByID()[now.ID()] == nil
}

// grants plans the grants once everything that they are on is there, and the revocations after
// them, so that an application is never without a privilege that only changes its form.
func (p *planning) grants() {
	keepsOption := map[syntax.Grant]bool{}
	for i := range p.m.To.Objects {
		if object := &p.m.To.Objects[i]; object.IsPrivilege() && p.grantOf(object).Grantable {
			keepsOption[p.grantOf(object).Level()] = true
		}
	}
	var options []dialect.Statement
	takeOption := func(was syntax.Grant, changes []schema.Change) (planned bool) {
		if !was.Grantable || keepsOption[was.Level()] {
			return false
		}
		keepsOption[was.Level()] = true // it is taken once
		options = append(options, p.revocation(was.Level(), changes))
		return true
	}
	var revocations []dialect.Statement
	for _, change := range p.m.Changes {
		causes := []schema.Change{change}
		switch c := change.(type) {
		case schema.AddObject:
			if c.Object.IsPrivilege() {
				grant := p.grantOf(c.Object)
				undo := spell.When(!grant.Grantable, p.revoke(grant))
				p.add(dialect.Statement{Phase: dialect.CreateObjects, Table: c.Subject(), SQL: p.give(grant), Undo: undo, Changes: causes})
			}
		case schema.ModifyObject:
			if c.To.IsPrivilege() && !takeOption(p.grantOf(c.From), causes) {
				p.add(dialect.Statement{Phase: dialect.CreateObjects, Table: c.Subject(), SQL: p.give(p.grantOf(c.To)), Changes: causes})
			}
		case schema.DropObject:
			if c.Object.IsPrivilege() {
				takeOption(p.grantOf(c.Object), nil)
				revocations = append(revocations, p.revocation(p.grantOf(c.Object), causes))
			}
		}
	}
	// Revoking on a table revokes on its columns too, and revoking the last privilege removes the entry.
	onColumn := func(s dialect.Statement) bool { return strings.Contains(s.SQL, "`) ON ") }
	others := slices.DeleteFunc(slices.Clone(revocations), onColumn)
	revocations = slices.DeleteFunc(revocations, func(s dialect.Statement) bool { return !onColumn(s) })
	for _, statement := range slices.Concat(options, revocations, others, p.regrants) {
		p.add(statement)
	}
}

// revocation takes a privilege from under the stored name of its table.
func (p *planning) revocation(grant syntax.Grant, causes []schema.Change) dialect.Statement {
	table := schema.Name{Name: grant.Name}
	if grant.On == "TABLE" {
		grant.Name = p.m.StoredTable(table).Name
	}
	statement := dialect.Statement{Phase: dialect.Drop, Table: table, SQL: p.revoke(grant), Undo: p.give(grant), Changes: causes}
	if grant.On == "FUNCTION" || grant.On == "PROCEDURE" {
		statement.Phase = dialect.SetAside // dropping the routine would revoke it
	}
	if causes != nil && grant.Column == "" && grant.On == "TABLE" {
		p.keepColumnGrants(grant, table)
	}
	return statement
}

// keepColumnGrants notes the grants on columns that go with the revocation of one on their table, and are to stay.
func (p *planning) keepColumnGrants(revoked syntax.Grant, table schema.Name) {
	for i := range p.m.To.Objects {
		object := &p.m.To.Objects[i]
		if !object.IsPrivilege() || object.Table != table.Name {
			continue
		}
		if kept := p.grantOf(object); kept.Column != "" && kept.Privilege == revoked.Privilege && kept.Grantee == revoked.Grantee {
			p.regrants = append(p.regrants, dialect.Statement{Phase: dialect.Drop, Table: table, SQL: p.give(kept)})
		}
	}
}
