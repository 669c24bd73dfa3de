package postgres

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

type offline struct{}

// Offline returns the engine without a server. It plans and dumps for a database
// whose default schema is public, and compares expressions only as text.
func Offline() dialect.Dumper { return offline{} }

func (offline) Engine() dialect.Engine { return engine }

func (offline) Normalize(ctx context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	return normalize(ctx, nil, "public", desired, current)
}

func (offline) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	p, err := plan(m, utc)
	if err != nil {
		return nil, err
	}
	return p.withGuards(ctx, nil)
}
