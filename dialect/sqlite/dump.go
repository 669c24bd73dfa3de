package sqlite

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func (planner) Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	out := bufio.NewWriter(w)
	write := func(statements []dialect.Statement) {
		for _, statement := range statements {
			fmt.Fprintf(out, "%s;\n", statement.SQL)
		}
	}
	fmt.Fprint(out, "PRAGMA foreign_keys = OFF;\nBEGIN;\n")
	write(before)
	load = withRowIDs(load)
	for i := range load.Tables {
		table := &load.Tables[i]
		if err := relational.WriteInserts(ctx, out, syntax{}, table, "", appendLiteral); err != nil {
			return fmt.Errorf("%s: %w", table.Table.Name, err)
		}
		if hasCounter(table.Table) && table.Counter > 0 {
			for _, sql := range advanceCounter(table.Table.Name, table.Counter) {
				fmt.Fprintf(out, "%s;\n", sql)
			}
		}
	}
	write(after)
	fmt.Fprint(out, "COMMIT;\n")
	return out.Flush()
}

// Limit implements [dialect.Limiter]: it refuses what SQLite would store as something else.
func (planner) Limit(table *schema.Table, column *schema.Column) row.Converter {
	return limit(table, column.Type)
}
