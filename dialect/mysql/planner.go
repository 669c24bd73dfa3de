package mysql

import (
	"context"
	"io"
	"regexp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/normalize"
	"github.com/schemactl/schemactl/dialect/mysql/internal/plan"
	"github.com/schemactl/schemactl/dialect/mysql/internal/rows"
	"github.com/schemactl/schemactl/dialect/mysql/internal/script"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// planner is a [dialect.Dumper] that asks no server.
type planner struct {
	rows.Limits
	server syntax.Server
}

func newPlanner(server syntax.Server) planner {
	return planner{Limits: rows.NewLimits(server), server: server}
}

// Normalize implements [dialect.Planner].
func (p planner) Normalize(ctx context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	return normalize.Schema(ctx, p.server, nil, nil, desired, current)
}

// Plan implements [dialect.Planner].
func (p planner) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	return plan.Statements(ctx, p.server, nil, m)
}

// Steps implements [dialect.Stepper].
func (p planner) Steps(statements []dialect.Statement) []string {
	return script.Steps(p.server, statements)
}

// Script implements [dialect.Planner]. The mysql client stops at the first
// error, so a guard that fails keeps the rest from running.
func (p planner) Script(statements []dialect.Statement) string {
	return script.ForClient(p.Steps(statements))
}

// Dump implements [dialect.Dumper].
func (p planner) Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	return script.Dump(ctx, p.server, w, before, load, after)
}

// Engine implements [dialect.Planner].
func (p planner) Engine() dialect.Engine {
	engine := dialect.Engine{
		Name: schema.MySQL, FoldName: sqltext.MySQL.Fold, LowersTables: p.server.TableCase == 1,
		MaxNameBytes: normalize.MaxName, LimitsCharacters: true,
		RenamesCase: true, OrdersColumns: true,
		CommitsDDL: true, NumberedKeys: numberedKeys,
	}
	if p.server.TableCase != 0 {
		engine.FoldTable = sqltext.MySQL.Fold
	}
	return engine
}

var numberedKeys = regexp.MustCompile(`_ibfk_\d+$`)

// Offline returns a planner that needs no server. Where the two servers spell a
// thing differently, its SQL has both spellings, each in a versioned comment.
func Offline() dialect.Dumper { return planner{} }

// File is the statements as a person would keep them, with only the settings that a statement cannot do without.
func (p planner) File(statements []dialect.Statement) string {
	return script.File(p.server, statements)
}
