package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// recoverEmoji mends what SHOW CREATE TABLE has printed as question marks: the
// servers keep characters beyond U+FFFF in a definition, and cannot show them.
func (in *Result) recoverEmoji(ctx context.Context, table *schema.Table) error {
	for c := range table.Columns {
		if err := in.recoverText(ctx, table, &table.Columns[c]); err != nil {
			return err
		}
	}
	// The default of a text column is an expression to MySQL, even if it is a literal to us.
	if in.Flavor == syntax.MySQL && (slices.ContainsFunc(table.Expressions(), func(sql *string) bool { return isGarbled(*sql) }) ||
		slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return isGarbled(c.Default.Value) })) {
		return in.recoverExpressions(ctx, table)
	}
	return nil
}

// isGarbled reports whether MySQL may have printed the four bytes of an emoji in an expression.
func isGarbled(sql string) bool { return strings.Contains(sql, "????") }

// recoverExpressions reads MySQL's catalog, which has each byte of an expression
// as a character of its own, and quotes escaped once more.
func (in *Result) recoverExpressions(ctx context.Context, table *schema.Table) error {
	here := in.Here("table_schema") + " AND table_name = " + syntax.QuoteText(table.Name)
	query := `SELECT 'column', column_name, 0, IF(generation_expression <> '', generation_expression, column_default)
FROM information_schema.columns WHERE extra LIKE '%GENERATED%' AND ` + here + `
UNION ALL SELECT 'index', index_name, seq_in_index, expression FROM information_schema.statistics WHERE expression IS NOT NULL AND ` + here + `
UNION ALL SELECT 'check', constraint_name, 0, check_clause FROM information_schema.check_constraints WHERE ` + in.Here("constraint_schema")
	return in.conn.EachRow(ctx, query, func(row []string) {
		sort, name := row[0], row[1]
		c := sqltext.MySQL.Cursor(strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(string(spell.Each([]rune(row[3]), func(r rune) byte { return byte(r) }))))
		mend := func(printed *string) {
			if isGarbled(*printed) {
				*printed = syntax.ExpressionOf(c, c.Rest)
			}
		}
		if column := table.Column(name); sort == "column" && column != nil {
			mend(&column.Generated)
			if isGarbled(column.Default.Value) {
				column.Default = syntax.ParseDefault(column.Type, c.SQL)
			}
		}
		for i := range table.Indexes {
			if sort == "index" && table.Indexes[i].Name == name {
				mend(&table.Indexes[i].Parts[syntax.Atoi(row[2])-1].Expression)
			}
		}
		for i := range table.Checks {
			if sort == "check" && table.Checks[i].Name == name {
				mend(&table.Checks[i].Expression)
			}
		}
	})
}

// recoverText finds the true values of an enum, a set or a default in which the
// server may have printed an emoji as a question mark. It stores each in a
// temporary copy of the column, and reads it back.
func (in *Result) recoverText(ctx context.Context, table *schema.Table, column *schema.Column) error {
	doubtful := func(text string) bool { return strings.Contains(text, "?") }
	charset, _ := syntax.TextOf(table, column)
	values, literal := syntax.Members(column.Type), column.Default.Kind == schema.Literal && in.Flavor == syntax.MariaDB
	if !syntax.HasCollation(column.Type) || in.CharWidth(charset) < 4 || !slices.ContainsFunc(values, doubtful) && (!literal || !doubtful(column.Default.Value)) {
		return nil
	}
	inserted := make([]string, len(values))
	for i := range values {
		inserted[i] = fmt.Sprintf("(%d)", i+1)
		if column.Type.Kind != schema.Enum {
			inserted[i] = fmt.Sprintf("(1 << %d)", i)
		}
	}
	if literal {
		inserted = append(inserted, "(DEFAULT)")
	}
	var stored []string
	err := in.conn.Aside(ctx, func(c *conn.Conn) error {
		return c.WithProbe(ctx, fmt.Sprintf("SELECT %s FROM %s LIMIT 0", syntax.Quote(column.Name), syntax.Quote(table.Name)), func() error {
			if err := c.Run(ctx, "INSERT INTO "+conn.ProbeTable+" VALUES "+spell.List(inserted)); err != nil {
				return err
			}
			return c.EachRow(ctx, "SELECT "+syntax.Quote(column.Name)+" FROM "+conn.ProbeTable, func(row []string) { stored = append(stored, row[0]) })
		})
	})
	switch {
	case conn.IsRefusal(err):
		in.unmanaged(table.Name, fmt.Sprintf("any emoji that a ? stands for in the definition of %s; telling needs CREATE TEMPORARY TABLES", column.Name))
		return nil
	case err != nil:
		return err
	case column.Type.Kind == schema.Enum:
		column.Type.Values = stored[:len(values):len(values)]
	case values != nil:
		column.Type = syntax.SetOf(stored[:len(values)])
	}
	if literal {
		column.Default.Value = stored[len(values)]
	}
	return nil
}
