package normalize

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// takeGrants removes the grants and revocations from the desired objects, and returns them.
func (n *normalizer) takeGrants() (objects []schema.Object) {
	n.desired.Objects = slices.DeleteFunc(n.desired.Objects, func(object schema.Object) bool {
		if object.IsPrivilege() {
			objects = append(objects, object)
		}
		return object.IsPrivilege()
	})
	return objects
}

// grants gives the desired schema one object for each privilege that is granted and not revoked.
func (n *normalizer) grants(ctx context.Context, objects []schema.Object) error {
	if len(objects) == 0 {
		return nil
	}
	if n.seen.IsUnseen(schema.ObjectID{Kind: schema.Grant}) {
		return n.withoutGrants(objects)
	}
	var grants []syntax.Grant
	revoked := map[syntax.Grant]bool{}
	grantable := map[syntax.Grant]bool{}
	for i := range objects {
		grant, err := n.GrantOf(&objects[i])
		if err != nil {
			return fmt.Errorf("%s: %w", objects[i].ID(), err)
		}
		n.followColumn(&grant)
		grantable[grant.Level()] = grantable[grant.Level()] || grant.Grantable
		grant.Grantable = false
		switch {
		case objects[i].Kind == schema.Revoke:
			revoked[grant] = true
		case !grant.Exists(n.desired) || n.live != nil && grant.Grantee == n.OwnGrantee() || n.seen.IsAutomatic(grant):
		case n.Flavor != syntax.Either && !slices.Contains(n.Privileges(grant.On), grant.Privilege):
			n.notes.Add(schema.NotCarried.OnObject(objects[i].ID(), "%s has no such privilege there", n.Flavor))
		default:
			grants = append(grants, grant)
		}
	}
	stored := n.current.ObjectsByID()
	added := map[schema.ObjectID]bool{}
	var newGrantees []string
	for _, grant := range grants {
		if revoked[grant] {
			continue
		}
		grant.Grantable = grantable[grant.Level()] && !revoked[grant.Level()]
		object := grant.Object()
		if old := stored[object.ID()]; old == nil {
			newGrantees = append(newGrantees, grant.Grantee)
		} else if was, _ := n.GrantOf(old); was == grant {
			object = *old // its text may have the name that its table had
		}
		if !added[object.ID()] {
			added[object.ID()] = true
			n.desired.Objects = append(n.desired.Objects, object)
		}
	}
	return n.requireAccounts(ctx, newGrantees)
}

// withoutGrants is for a user who may not see the target's. Leaving out a revocation would leave the target more open.
func (n *normalizer) withoutGrants(objects []schema.Object) error {
	for i := range objects {
		if objects[i].Kind == schema.Revoke {
			return fmt.Errorf("%s cannot be checked, since seeing grants needs SELECT on the mysql database", objects[i].ID())
		}
	}
	n.notes.Add(schema.NotCarried.Note("the source's grants are left out, since seeing the target's needs SELECT on the mysql database"))
	return nil
}

// followColumn gives a grant the name that its column will have, in the table's own letter case.
func (n *normalizer) followColumn(grant *syntax.Grant) {
	table := n.tables[schema.Name{Name: grant.Name}]
	if table == nil || grant.Column == "" || table.Column(grant.Column) != nil {
		return
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		if strings.EqualFold(column.Name, grant.Column) || column.RenamedFrom == grant.Column {
			grant.Column = column.Name
			return
		}
	}
}

// requireAccounts refuses the grantees that the server lacks.
func (n *normalizer) requireAccounts(ctx context.Context, grantees []string) error {
	if n.live == nil || len(grantees) == 0 {
		return nil
	}
	accounts, err := n.live.Accounts(ctx)
	slices.Sort(grantees)
	for _, grantee := range slices.Compact(grantees) {
		if accounts != nil && !slices.Contains(accounts, grantee) && (grantee != "PUBLIC" || n.Flavor != syntax.MariaDB) {
			n.refusals = append(n.refusals,
				fmt.Errorf("the source grants privileges to %s, which is no user or role of the target's server; "+
					"create it, map it with `--role %[1]s=NAME`, or pass `--no-grants`", grantee))
		}
	}
	return err
}
