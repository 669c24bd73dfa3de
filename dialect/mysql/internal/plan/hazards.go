package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// takesAName reports whether a change takes away something that a program may use.
func (p *planning) takesAName(change schema.Change) bool {
	switch c := change.(type) {
	case schema.DropTable:
		return !dialect.IsMemo(c.Table.ID())
	case schema.DropColumn, schema.RenameTable, schema.RenameColumn:
		return true
	case schema.DropObject:
		return c.Object.Kind != schema.Trigger && c.Object.Kind != schema.Event
	default:
		return false
	}
}

// markLocked gives a statement under LOCK TABLES the hazards of that.
func markLocked(statement *dialect.Statement) {
	statement.Hazards = slices.DeleteFunc(statement.Hazards, func(hazard dialect.Hazard) bool { return hazard == dialect.BlocksWrites })
	statement.Hazards = slices.Insert(statement.Hazards, len(statement.Hazards)-1, dialect.BlocksWrites, dialect.BlocksReads)
	statement.AlsoBlocks = nil
	for _, table := range statement.Lock {
		if table != statement.Table {
			statement.AlsoBlocks = append(statement.AlsoBlocks, dialect.Blocked{Table: table, Hazard: dialect.BlocksReads})
		}
	}
}

// addSizes gives its table's size to each statement that reads or copies all of a stored one.
func (p *planning) addSizes(ctx context.Context) error {
	var heavy []*dialect.Statement
	var tables []string
	for i := range p.statements {
		statement := &p.statements[i]
		buildsIndex := slices.ContainsFunc(statement.Changes, syntax.IsChange[schema.AddIndex])
		if !p.isNew(statement.Table) && (statement.Guard != nil || statement.Has(dialect.RewritesTable) || buildsIndex) {
			heavy = append(heavy, statement)
			tables = append(tables, syntax.QuoteText(p.m.StoredTable(statement.Table).Name))
		}
	}
	if p.live == nil || heavy == nil {
		return nil
	}
	sizes := map[string]int64{}
	query := fmt.Sprintf("SELECT table_name, data_length + index_length FROM information_schema.tables WHERE %s AND table_name IN (%s)",
		p.Here("table_schema"), spell.List(tables))
	err := p.live.EachRow(ctx, query, func(row []string) { sizes[row[0]] = int64(syntax.Atoi(row[1])) })
	for _, statement := range heavy {
		statement.Bytes = sizes[p.m.StoredTable(statement.Table).Name]
	}
	return err
}
