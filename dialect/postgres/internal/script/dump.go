package script

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/rows"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Dump is [dialect.Dumper.Dump].
func Dump(ctx context.Context, w io.Writer, before []dialect.Statement, load *dialect.Load, after []dialect.Statement) error {
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	fmt.Fprint(out, stopOnError, beginScript, strings.Join(spell.Each(conn.SpelledFor, conn.Setting.Local), ";\n"), ";\n\n")
	writeStatements(out, before)
	for i := range load.Tables {
		if err := dumpRows(ctx, out, &load.Tables[i]); err != nil {
			return fmt.Errorf("%s: %w", load.Tables[i].Table.ID(), err)
		}
	}
	fmt.Fprintln(out)
	dumpCounters(out, load)
	writeStatements(out, after)
	fmt.Fprint(out, "\nCOMMIT;\n")
	return out.Flush()
}

func dumpRows(ctx context.Context, out io.Writer, load *dialect.TableLoad) error {
	if len(load.Columns) == 0 && len(load.Table.Columns) > 0 || load.Open == nil {
		return nil
	}
	columns := spell.Each(load.Columns, load.Table.Column)
	// COPY has no way to ask for a default.
	if load.Defaults && slices.ContainsFunc(columns, func(c *schema.Column) bool {
		return c.AutoIncrement || !c.Nullable && c.Default.Kind != schema.NoDefault
	}) {
		fmt.Fprintln(out)
		return dumpInserts(ctx, out, load)
	}
	reader, err := load.Open(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nCOPY %s FROM stdin;\n", syntax.WithColumns(lexicon.QuoteName(load.Table.ID()), load.Columns))
	var buffer []byte
	err = row.Each(reader, func(batch *row.Batch) (err error) {
		if buffer, err = rows.AppendText(buffer[:0], batch); err == nil {
			_, err = out.Write(buffer)
		}
		return err
	})
	fmt.Fprint(out, "\\.\n")
	return err
}

// dumpInserts writes the rows that have an id first, so that the others are
// numbered after them.
func dumpInserts(ctx context.Context, out io.Writer, load *dialect.TableLoad) error {
	auto := slices.IndexFunc(load.Columns, func(name string) bool { return load.Table.Column(name).AutoIncrement })
	blanks := false
	write := func(blank bool) error {
		some := *load
		some.Open = func(ctx context.Context) (row.Reader, error) {
			rows, err := load.Open(ctx)
			if err != nil || auto < 0 {
				return rows, err
			}
			return row.Map(rows, func(batch *row.Batch) error {
				batch.Keep(func(i int) bool {
					blanks = blanks || batch.Row(i)[auto].IsNull()
					return batch.Row(i)[auto].IsNull() == blank
				})
				return nil
			}), nil
		}
		return relational.WriteInserts(ctx, out, syntax.Dialect{TypesExist: true}, &some, spell.When(auto >= 0, "OVERRIDING SYSTEM VALUE "),
			func(to []byte, _ *schema.Column, value row.Value) []byte {
				return append(to, syntax.Literal(value.String())...)
			})
	}
	if err := write(false); err != nil || !blanks {
		return err
	}
	dumpCounters(out, &dialect.Load{Tables: []dialect.TableLoad{*load}})
	return write(true)
}

// dumpCounters moves each sequence past the source's and past the rows.
func dumpCounters(out io.Writer, load *dialect.Load) {
	used := map[string][]string{}
	for _, name := range slices.SortedFunc(maps.Keys(load.Sequences), schema.Name.Compare) {
		fmt.Fprint(out, syntax.SetCounter(name, load.Sequences[name]), ";\n")
	}
	for _, loaded := range load.Tables {
		counter := loaded.Counter
		for i := range loaded.Table.Columns {
			column := &loaded.Table.Columns[i]
			if name := syntax.SequenceBehind(loaded.Table, column); name != "" {
				used[name] = append(used[name], syntax.Furthest(loaded.Table, column, name))
				if column.AutoIncrement && counter > 0 {
					used[name] = append(used[name], fmt.Sprint(counter))
					counter = 0
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		fmt.Fprint(out, syntax.CatchUp(name, spell.List(used[name])), ";\n")
	}
}
