package inspect

import (
	"context"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// readGrants adds the grants, if this user may see everybody's. It leaves out the user's own, which belong to the
// connection more than to the schema, and those that the server gives to the creator of a routine.
func (in *Result) readGrants(ctx context.Context) (err error) {
	if in.Grants, err = in.conn.Grants(ctx); err != nil {
		return err
	}
	if !in.Grants.SeesAll {
		in.unseen[schema.ObjectID{Kind: schema.Grant}] = true
		return nil
	}
	var objects []schema.Object
	for _, grant := range in.Grants.List {
		if grant.Grantee != in.OwnGrantee() && !in.IsAutomatic(grant) && grant.Exists(in.Schema) {
			objects = append(objects, grant.Object())
		}
	}
	in.Schema.Objects = append(in.Schema.Objects, objects...)
	return nil
}

// IsAutomatic reports whether a grant is to the account that its routine runs as.
func (in *Result) IsAutomatic(grant syntax.Grant) bool {
	if in == nil || grant.On == "TABLE" {
		return false
	}
	definer := in.Definers[schema.ObjectID{Kind: schema.ObjectKind(strings.ToLower(grant.On)), Name: schema.Name{Name: grant.Name}}]
	return strings.TrimSuffix(definer, "@`%`") == syntax.Account(grant.Grantee)
}
