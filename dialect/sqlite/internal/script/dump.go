package script

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/rows"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
)

// Dump implements [dialect.Dumper.Dump].
func Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	out := bufio.NewWriter(w)
	write := func(statements []dialect.Statement) {
		for _, statement := range statements {
			fmt.Fprintf(out, "%s;\n", statement.SQL)
		}
	}
	fmt.Fprint(out, "PRAGMA foreign_keys = OFF;\nBEGIN;\n")
	write(before)
	load = rows.WithRowIDs(load)
	for i := range load.Tables {
		table := &load.Tables[i]
		if err := relational.WriteInserts(ctx, out, syntax.SQLite{}, table, "", syntax.AppendLiteral); err != nil {
			return fmt.Errorf("%s: %w", table.Table.Name, err)
		}
		if syntax.HasCounter(table.Table) && table.Counter > 0 {
			for _, sql := range rows.AdvanceCounter(table.Table.Name, table.Counter) {
				fmt.Fprintf(out, "%s;\n", sql)
			}
		}
	}
	write(after)
	fmt.Fprint(out, "COMMIT;\n")
	return out.Flush()
}
