package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/normalize"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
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
	// misfit is set once the work before the transaction has met a row that the wanted schema cannot hold.
	misfit bool
}

var (
	_ dialect.Tx         = (*tx)(nil)
	_ dialect.Planner    = (*tx)(nil)
	_ dialect.Stepper    = (*tx)(nil)
	_ dialect.Splitter   = (*tx)(nil)
	_ dialect.Undoer     = (*tx)(nil)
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
	online.Conclude(desired, current, t.Database.NamesOneSchema())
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

func (*tx) Parts(statements []dialect.Statement) []dialect.Part { return script.Parts(statements) }

func (t *tx) run(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard == nil && changesShared(statement) {
		if err := t.LockForShared(ctx); err != nil {
			return err
		}
	}
	if statement.Phase == dialect.Ahead && statement.Guard == nil {
		return t.runAhead(ctx, statement)
	}
	if err := t.Resume(ctx); err != nil {
		return err
	}
	if statement.Guard != nil {
		return t.Guard(ctx, statement)
	}
	_, err := t.Exec(ctx, statement.SQL)
	return err
}

func (t *tx) runAhead(ctx context.Context, statement dialect.Statement) error {
	if err := t.Pause(ctx); err != nil {
		return err
	}
	err := t.Database.RunOutside(ctx, statement)
	const badValue, brokenConstraint = "22", "23"
	t.misfit = strings.HasPrefix(conn.CodeOf(err), badValue) || strings.HasPrefix(conn.CodeOf(err), brokenConstraint)
	return err
}

// Undo implements [dialect.Undoer]. Hidden work is kept for the next run, unless a row does not fit: the trigger would keep
// the application from changing that row.
func (t *tx) Undo(ctx context.Context, applied []dialect.Statement) (undone int) {
	if !t.misfit {
		return 0
	}
	for i, statement := range slices.Backward(applied) {
		if statement.Undo == "" {
			continue
		}
		statement.SQL = statement.Undo
		if t.Database.RunOutside(ctx, statement) != nil {
			break
		}
		undone = len(applied) - i
	}
	return undone
}

func (t *tx) Apply(ctx context.Context, statement dialect.Statement) error {
	if err := t.run(ctx, statement); err != nil {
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
