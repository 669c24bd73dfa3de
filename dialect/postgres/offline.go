package postgres

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/normalize"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/plan"
	"github.com/schemactl/schemactl/dialect/postgres/internal/rows"
	"github.com/schemactl/schemactl/dialect/postgres/internal/script"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

type offline struct{}

var (
	_ dialect.Dumper   = offline{}
	_ dialect.Stepper  = offline{}
	_ dialect.Splitter = offline{}
	_ dialect.Emulator = offline{}
	_ dialect.Limiter  = offline{}
	_ dialect.Extender = offline{}
)

// Offline returns the engine without a server. It plans and dumps for a database whose
// default schema is public and whose time zone is UTC, and compares expressions only as text.
func Offline() dialect.Dumper { return offline{} }

func (offline) Engine() dialect.Engine { return engine }

func (offline) Normalize(ctx context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	online.Conclude(desired, current, false)
	return normalize.Schema(ctx, nil, nil, desired, current)
}

func (offline) Emulate(desired, current *schema.Schema, wanted []dialect.Behaviour) []dialect.Behaviour {
	return normalize.Emulate(desired, current, wanted, func(string) bool { return true })
}

func (offline) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	return plan.Statements(ctx, nil, m)
}

func (offline) Script(statements []dialect.Statement) string { return script.Write(statements, "") }

func (offline) Steps(statements []dialect.Statement) []string { return script.Steps(statements) }

func (offline) Parts(statements []dialect.Statement) []dialect.Part { return script.Parts(statements) }

func (offline) Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	return script.Dump(ctx, w, before, load, after)
}

func (offline) Limit(_ *schema.Table, column *schema.Column) row.Converter { return rows.Limit(column) }

func (offline) Holds(column *schema.Column, value string) bool { return rows.Holds(column.Type, value) }
