package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// chooseGrants leaves out the source's grants if the options say so, and gives the
// roles their names in the target. What the source revokes stays, since going
// without that would open the target up.
func chooseGrants(s *schema.Schema, options Options) (notes schema.Notes) {
	if options.NoGrants {
		s.Objects = slices.DeleteFunc(s.Objects, func(o schema.Object) bool { return o.Kind == schema.Grant })
	}
	if len(options.Roles) == 0 {
		return nil
	}
	used := map[string]bool{}
	for i := range s.Objects {
		if object := &s.Objects[i]; object.IsPrivilege() || object.Kind == schema.Policy {
			renameRoles(object, sqltext.For(s.Engine), options.Roles, used)
		}
	}
	// Two roles may have become one.
	seen := map[schema.ObjectID]bool{}
	s.Objects = slices.DeleteFunc(s.Objects, func(o schema.Object) bool {
		repeated := seen[o.ID()]
		seen[o.ID()] = true
		return repeated && o.IsPrivilege()
	})
	for old := range options.Roles {
		if !used[old] {
			notes = append(notes, schema.UnusedOption.Note("--role %s matches nothing", old))
		}
	}
	slices.SortFunc(notes, func(a, b schema.Note) int { return strings.Compare(a.String(), b.String()) })
	return notes
}

// renameRoles rewrites the roles that an object names, and marks those as used.
func renameRoles(object *schema.Object, lexicon *sqltext.Lexicon, roles map[string]string, used map[string]bool) {
	rename := func(sql string) string {
		inList := false
		return lexicon.Rewrite(sql, func(tokens []sqltext.Token, at int) (sqltext.Edit, bool) {
			token, before := tokens[at], sqltext.At(tokens, at-1)
			starts := before.IsAny("TO", "ROLE") || before.Is("FROM") && object.Kind == schema.Revoke
			inList = starts || inList && (token.Is(",") || before.Is(","))
			old := lexicon.NameOf(token)
			if !inList || !token.IsName() || roles[old] == "" {
				return sqltext.Edit{}, false
			}
			used[old] = true
			return token.Replace(lexicon.Quote(roles[old])), true
		})
	}
	object.Definition = rename(object.Definition)
	if !object.IsPrivilege() {
		return
	}
	object.Arguments = rename(object.Arguments)
	if name := roles[object.Name]; name != "" {
		used[object.Name] = true
		object.Name = name
	}
}

// CheckRoles reports what is wrong with [Options.Roles].
func CheckRoles(roles map[string]string) error {
	for old, name := range roles {
		if old == "" || name == "" {
			return fmt.Errorf("--role %s=%s needs the name of a role on each side", old, name)
		}
	}
	return nil
}

// managedPrivileges returns the kinds of privilege that a source speaks of. One
// that has none leaves the target's alone: they are neither drift nor pruned.
func managedPrivileges(s *schema.Schema, options Options) map[schema.ObjectKind]bool {
	managed := map[schema.ObjectKind]bool{}
	for i := range s.Objects {
		if s.Objects[i].IsPrivilege() && !options.NoGrants {
			managed[s.Objects[i].Kind] = true
			managed[schema.Revoke] = true
		}
	}
	return managed
}

// dropStrayPrivileges removes the privileges on what from has and to has not.
func dropStrayPrivileges(to, from *schema.Schema) {
	if !slices.ContainsFunc(to.Objects, func(o schema.Object) bool { return o.IsPrivilege() }) {
		return
	}
	before, after := ownersIn(from), ownersIn(to)
	to.Objects = slices.DeleteFunc(to.Objects, func(o schema.Object) bool {
		return o.IsPrivilege() && before[o.GrantedOn()] && !after[o.GrantedOn()]
	})
}

// ownersIn lists the names that a privilege may be on. Types and namespaces are left to the engine, since columns can imply them.
func ownersIn(s *schema.Schema) map[schema.Name]bool {
	owners := map[schema.Name]bool{}
	for i := range s.Tables {
		owners[s.Tables[i].ID()] = true
	}
	for i := range s.Objects {
		if object := &s.Objects[i]; !object.IsPrivilege() && object.Kind != schema.Namespace && object.Kind != schema.CompositeType {
			owners[object.ID().Name] = true
		}
	}
	return owners
}

// withoutCreator is how a source states a default privilege for whoever applies it.
func withoutCreator(id schema.ObjectID) schema.ObjectID {
	id.Arguments, _, _ = strings.Cut(id.Arguments, " FOR ROLE ")
	return id
}
