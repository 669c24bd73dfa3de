package postgres

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/normalize"
	"github.com/schemactl/schemactl/dialect/postgres/internal/plan"
	"github.com/schemactl/schemactl/dialect/postgres/internal/rows"
	"github.com/schemactl/schemactl/dialect/postgres/internal/script"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// tx is a transaction, or a savepoint in the caller's.
type tx struct {
	*rows.Store
	// applied holds the definitions that objects were given here.
	applied map[schema.ObjectID]string
}

var (
	_ dialect.Tx         = (*tx)(nil)
	_ dialect.Planner    = (*tx)(nil)
	_ dialect.Stepper    = (*tx)(nil)
	_ dialect.Emulator   = (*tx)(nil)
	_ dialect.Previewer  = (*tx)(nil)
	_ dialect.Limiter    = (*tx)(nil)
	_ dialect.Extender   = (*tx)(nil)
	_ dialect.Identifier = (*tx)(nil)
	_ dialect.Zoned      = (*tx)(nil)
)

var engine = dialect.Engine{Name: schema.Postgres, KeyAfterRows: true, HasNamespaces: true, MaxNameBytes: syntax.MaxNameBytes}

func (t *tx) Engine() dialect.Engine {
	own := engine
	own.OneTenant = t.Database.NamesOneSchema()
	return own
}

func (t *tx) TimeZone(context.Context) (string, error) {
	return spell.When(t.Zone != syntax.UTC, t.Zone), nil
}

func (t *tx) Normalize(ctx context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	return normalize.Schema(ctx, t.Tx, t.applied, desired, current)
}

func (t *tx) Emulate(desired, current *schema.Schema, wanted []dialect.Behaviour) []dialect.Behaviour {
	return normalize.Emulate(desired, current, wanted, func(extension string) bool {
		// If the connection has failed, the next query says so.
		found, _ := t.Records(context.Background(), "SELECT true FROM pg_available_extensions WHERE name = "+syntax.Literal(extension)+
			" AND has_database_privilege(current_database(), 'CREATE')")
		return len(found) > 0
	})
}

func (t *tx) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	return plan.Statements(ctx, t.Tx, m)
}

func (t *tx) Script(statements []dialect.Statement) string {
	return script.Write(statements, spell.When(t.Home != "public", sqltext.Postgres.Quote(t.Home)+", "+t.Path))
}

func (*tx) Steps(statements []dialect.Statement) []string { return script.Steps(statements) }

func (t *tx) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard != nil {
		return t.Guard(ctx, statement)
	}
	if changesShared(statement) {
		if err := t.LockForShared(ctx); err != nil {
			return err
		}
	}
	if _, err := t.Exec(ctx, statement.SQL); err != nil {
		return err
	}
	t.note(statement)
	return nil
}

// note remembers what an applied statement has made.
func (t *tx) note(statement dialect.Statement) {
	for _, change := range statement.Changes {
		switch c := change.(type) {
		case schema.AddTable:
			t.Created[c.Table.ID()] = true
		case schema.AddObject:
			if c.Object.Kind == schema.Sequence && sqltext.StartsWith(sqltext.Postgres.Tokens(statement.SQL), "CREATE") {
				t.Created[c.Object.ID().Name] = true
			}
			t.applied[c.Object.ID()] = c.Object.Definition
		case schema.ModifyObject:
			t.applied[c.To.ID()] = c.To.Definition
		}
	}
}
