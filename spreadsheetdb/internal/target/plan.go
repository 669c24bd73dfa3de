package target

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// A target is a [dialect.Planner] so that a dry run checks its rows, and a load
// can fill a column before that is tightened. Its statements are only changes.

// Engine is the one whose spelling `__schema` uses, if any.
func (tx *Tx) Engine() dialect.Engine {
	return dialect.Engine{Name: tx.saved.document.Schema.Engine, HasNamespaces: true, ConstraintsWithTable: true}
}

// Normalize changes nothing, since `__schema` can say whatever a schema can.
func (*Tx) Normalize(context.Context, *schema.Schema, *schema.Schema) (schema.Notes, error) {
	return nil, nil
}

// Plan implements [dialect.Planner].
func (tx *Tx) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	tx.stage.Schema.Engine = cmp.Or(tx.stage.Schema.Engine, m.To.Engine)
	statements, err := tx.stage.Guards(ctx, m)
	statements = append(statements, m.PlainStatements()...)
	dialect.SortByPhase(statements)
	return statements, err
}

// Script lists the changes as comments.
func (*Tx) Script(statements []dialect.Statement) string {
	var script strings.Builder
	script.WriteString("-- A workbook runs no SQL. These are its changes:\n")
	for _, statement := range statements {
		for _, change := range statement.Changes {
			script.WriteString("-- " + strconv.Quote(change.Subject().String()+": "+change.String()) + "\n")
		}
	}
	return script.String()
}
