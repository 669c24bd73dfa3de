package postgres

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/schema"
)

// TenantParameter is the parameter of a URL that makes its default schema one tenant among many. Only that schema is then locked and
// inspected, with those that it is tied to and those in the parameter's value, which is a JSON list of names.
const TenantParameter = conn.TenantParameter

// changesShared reports whether a statement changes something outside the default schema.
func changesShared(statement dialect.Statement) bool {
	return statement.Table.Namespace != "" || slices.ContainsFunc(statement.Changes, func(change schema.Change) bool {
		switch c := change.(type) {
		case schema.AddObject:
			return c.Object.IsShared()
		case schema.ModifyObject:
			return c.To.IsShared()
		default:
			return change.Subject().Namespace != ""
		}
	})
}
