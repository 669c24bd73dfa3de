package relational

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Small enough for every engine's limit on a statement, at its default.
const (
	dumpRows  = 200
	dumpBytes = 256 << 10
)

// WriteInserts writes a table's rows as INSERT statements, for a [dialect.Dumper].
// clause goes before VALUES, and literal appends a value that is not NULL.
func WriteInserts(ctx context.Context, w io.Writer, syntax Syntax, load *dialect.TableLoad, clause string,
	literal func(to []byte, column *schema.Column, value row.Value) []byte) error {
	rows, err := load.Open(ctx)
	if err != nil {
		return err
	}
	columns := columnsOf(load.Table, load.Columns)
	head := "INSERT INTO " + syntax.Table(load.Table.ID()) + " (" +
		spell.List(speller{Syntax: syntax}.of("", load.Columns)) + ") " + clause + "VALUES\n("
	t := tableWork{TableLoad: *load}
	var statement []byte
	return row.Each(rows, func(batch *row.Batch) error {
		count := 0
		for i := range batch.Len() {
			if count == 0 {
				statement = append(statement[:0], head...)
			} else {
				statement = append(statement, "),\n("...)
			}
			for c, value := range batch.Row(i) {
				if c > 0 {
					statement = append(statement, ", "...)
				}
				switch {
				case !value.IsNull():
					statement = literal(statement, columns[c], value)
				case t.takesDefault(columns[c]):
					statement = append(statement, syntax.Default(columns[c])...)
				case columns[c].AutoIncrement && syntax.Name() == schema.Postgres:
					statement = append(statement, "DEFAULT"...)
				default:
					statement = append(statement, "NULL"...)
				}
			}
			if count++; count == dumpRows || len(statement) >= dumpBytes || i == batch.Len()-1 {
				if _, err := w.Write(append(statement, ");\n"...)); err != nil {
					return err
				}
				count = 0
			}
		}
		return nil
	})
}
