package sqlite

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/normalize"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/plan"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/rows"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/script"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// planner is the part of the engine that needs no connection.
type planner struct{}

// Offline returns the planner that writes SQLite's SQL with no database.
func Offline() dialect.Dumper { return planner{} }

func (planner) Engine() dialect.Engine {
	return dialect.Engine{Name: schema.SQLite, FoldName: syntax.Fold, FoldTable: syntax.Fold, ConstraintsWithTable: true}
}

func (planner) Normalize(_ context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	return normalize.Schema(desired, current)
}

func (planner) Emulate(desired, current *schema.Schema, wanted []dialect.Behaviour) []dialect.Behaviour {
	return normalize.Emulate(desired, current, wanted)
}

func (planner) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	return plan.Statements(ctx, m, plan.Live{})
}

func (planner) Script(statements []dialect.Statement) string { return script.Write(statements) }

func (planner) Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	return script.Dump(ctx, w, before, load, after)
}

// Limit refuses what SQLite would store as something else.
func (planner) Limit(table *schema.Table, column *schema.Column) row.Converter {
	return rows.Limit(table, column.Type)
}
