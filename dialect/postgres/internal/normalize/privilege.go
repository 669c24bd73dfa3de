package normalize

import (
	"context"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// roles is what the server knows of them. Its zero value stands for no server.
type roles struct {
	user   string
	exists map[string]bool
	owners map[syntax.Grantable]string
}

const rolesQuery = `SELECT current_user; SELECT rolname FROM pg_roles;
SELECT class, nspname, name, pg_get_userbyid(owner) FROM pg_namespace n JOIN (
  SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, relnamespace, relname, relowner FROM pg_class
    WHERE oid {relations} AND relkind <> 'i'
  UNION ALL SELECT 'ROUTINE', pronamespace, proname, proowner FROM pg_proc WHERE oid {objects}
  UNION ALL SELECT 'TYPE', typnamespace, typname, typowner FROM pg_type WHERE oid {objects}
  UNION ALL SELECT 'SCHEMA', oid, '', nspowner FROM pg_namespace WHERE oid {schemas}
) o(class, namespace, name, owner) ON n.oid = namespace
WHERE n.oid {schemas} AND nspname !~ '^pg_' AND nspname <> 'information_schema'`

func readRoles(ctx context.Context, server *conn.Tx) (roles, error) {
	sets, err := server.Batch(ctx, server.Scoped(rolesQuery))
	if err != nil {
		return roles{}, err
	}
	r := roles{user: sets[0][0][0], exists: map[string]bool{syntax.Public: true, "": true}, owners: map[syntax.Grantable]string{}}
	for _, role := range sets[1] {
		r.exists[role[0]] = true
	}
	for _, owned := range sets[2] {
		r.owners[syntax.Grantable{Class: owned[0], On: syntax.NameIn(server.Home, owned[1], owned[2])}] = owned[3]
	}
	return r, nil
}

// ownerOf returns who owns what a privilege is on, or will once it is made.
func (r roles) ownerOf(p syntax.Privilege) string {
	on := syntax.Grantable{Class: p.Class, On: p.On}
	switch {
	case p.ForNew:
		return p.Creator
	case p.Column != "":
		on.Class = "TABLE"
	}
	if owner := r.owners[on]; owner != "" {
		return owner
	}
	return r.user
}

// privileges puts the grants and revokes in their one form. It leaves out those that
// would mean nothing here: on what will not exist, to its owner, or unknown to this version.
func (n *normalizer) privileges(ctx context.Context, server *conn.Tx, home string) (err error) {
	if !syntax.HasPrivileges(n.desired) {
		return nil
	}
	stored := n.current.ObjectsByID()
	isNew := func(o schema.Object) bool { return o.IsPrivilege() && stored[o.ID()] == nil }
	var known roles
	if server != nil && slices.ContainsFunc(n.desired.Objects, isNew) {
		if known, err = readRoles(ctx, server); err != nil {
			return err
		}
	}
	grantables := syntax.Grantables(n.desired)
	seen := map[schema.ObjectID]bool{}
	missing := map[string]bool{}
	var objects []schema.Object
	for _, object := range n.desired.Objects {
		if !object.IsPrivilege() {
			objects = append(objects, object)
			continue
		}
		p, err := syntax.ParsePrivilege(&object)
		if err != nil {
			n.refuse(object.ID().Name, "", "%s cannot be used: %v", object.ID(), err)
			continue
		}
		if p.ForNew && p.Creator == "" {
			p.Creator = known.user
		}
		object = p.Object(n.desired, home)
		before := stored[object.ID()]
		on := p.Grantable()
		if before == nil && p.Class == "ROUTINE" {
			on.Part = "" // only the server can tell whether a new signature is right
		}
		unknown := p.What == "MAINTAIN" && server != nil && conn.MajorVersion(server.Conn) < 17
		if grantables[on] == "" || seen[object.ID()] || unknown || before == nil && known.ownerOf(p) == p.Role {
			continue
		}
		if before != nil && lexicon.Has(before.Definition, "WITH GRANT OPTION") == p.MayPass {
			object.Definition = before.Definition
		}
		for _, role := range []string{p.Role, p.Creator} {
			if known.exists != nil && !known.exists[role] {
				missing[role] = true
			}
		}
		seen[object.ID()] = true
		objects = append(objects, object)
	}
	n.desired.Objects = objects
	for _, role := range slices.Sorted(maps.Keys(missing)) {
		n.refuse(schema.Name{Name: role}, "", "the source's privileges name this role, and the target's server has none of that name; "+
			"create it, pass --role %s=OTHER, or go without grants by --no-grants", role)
	}
	return nil
}
