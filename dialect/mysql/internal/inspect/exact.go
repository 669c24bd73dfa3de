package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// makeExact mends what SHOW CREATE TABLE prints only roughly. The servers keep characters
// beyond U+FFFF in a definition, and show question marks. They show six digits of a float.
func (in *Result) makeExact(ctx context.Context) error {
	var rough []tableColumn
	for i := range in.Schema.Tables {
		table := &in.Schema.Tables[i]
		garbled := slices.ContainsFunc(table.Expressions(), func(sql *string) bool { return isGarbled(*sql) })
		for c := range table.Columns {
			column := &table.Columns[c]
			if err := in.recoverMembers(ctx, table, column); err != nil {
				return err
			}
			if in.hasRoughDefault(table, column) {
				rough = append(rough, tableColumn{table, column})
			}
			// The default of a text column is an expression to MySQL, even if it is a literal to us.
			garbled = garbled || isGarbled(column.Default.Value)
		}
		if garbled && in.Flavor == syntax.MySQL && !in.IsOld() {
			if err := in.recoverExpressions(ctx, table); err != nil {
				return err
			}
		}
	}
	const together = 100
	for some := range slices.Chunk(rough, together) {
		if err := in.recoverDefaults(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

type tableColumn struct {
	table  *schema.Table
	column *schema.Column
}

func hasQuestionMark(text string) bool { return strings.Contains(text, "?") }

func (in *Result) hasRoughDefault(table *schema.Table, column *schema.Column) bool {
	charset, _ := syntax.TextOf(table, column)
	switch value := column.Default.Value; {
	case column.Default.Kind != schema.Literal:
		return false
	case column.Type.Kind == schema.SmallFloat:
		return value != "0"
	case !syntax.HasCollation(column.Type) || in.CharWidth(charset) < 4:
		return false
	case in.Flavor == syntax.MariaDB || in.IsOld():
		return hasQuestionMark(value)
	default: // MySQL prints the bytes in the column's own character set
		return charset != "utf8mb4" && value != "" && !syntax.IsLong(column.Type)
	}
}

// recoverDefaults asks for the defaults themselves.
func (in *Result) recoverDefaults(ctx context.Context, columns []tableColumn) error {
	found, err := in.conn.FirstRow(ctx, "SELECT "+spell.List(spell.Each(columns, in.defaultQuery)))
	if conn.IsDenied(err) && len(columns) > 1 {
		half := len(columns) / 2
		return errors.Join(in.recoverDefaults(ctx, columns[:half]), in.recoverDefaults(ctx, columns[half:]))
	}
	if conn.IsDenied(err) {
		in.unmanaged(columns[0].table.Name, "the exact default of "+columns[0].column.Name+", which this user may not read", "")
		return nil
	}
	for i, value := range found {
		column := columns[i].column
		if value != conn.Null {
			column.Default.Value, _ = syntax.CanonicalLiteral(column.Type, value) // with an error it is the text as it is
		}
	}
	return err
}

// defaultQuery selects a column's default. DEFAULT needs a row, and each server has a way to have one of an empty table.
func (in *Result) defaultQuery(of tableColumn) string {
	table := syntax.Quote(of.table.Name)
	column := syntax.Quote(of.column.Name)
	value := "CONVERT(DEFAULT(" + column + ") USING utf8mb4)"
	if of.column.Type.Kind == schema.SmallFloat {
		value = "DEFAULT(" + column + ") * 1e0"
	}
	ofEmpty := fmt.Sprintf("SELECT v FROM (SELECT %s AS v, COUNT(*) FROM %s) t", value, table)
	if in.Flavor == syntax.MariaDB {
		ofEmpty = fmt.Sprintf("SELECT %s FROM (SELECT 1 AS schemactl_one) o LEFT JOIN (SELECT %s FROM %s LIMIT 0) t ON TRUE",
			value, column, table)
	}
	return fmt.Sprintf("COALESCE((SELECT %s FROM %s LIMIT 1), (%s))", value, table, ofEmpty)
}

// isGarbled reports whether MySQL may have printed the four bytes of an emoji in an expression.
func isGarbled(sql string) bool { return strings.Contains(sql, "????") }

// recoverExpressions reads MySQL's catalog, which has each byte of an expression
// as a character of its own, and quotes escaped once more.
func (in *Result) recoverExpressions(ctx context.Context, table *schema.Table) error {
	here := in.Here("table_schema") + " AND table_name = " + syntax.QuoteText(table.Name)
	query := `SELECT 'column', column_name, 0, IF(generation_expression <> '', generation_expression, column_default)
FROM information_schema.columns WHERE extra LIKE '%GENERATED%' AND ` + here + `
UNION ALL SELECT 'index', index_name, seq_in_index, expression
FROM information_schema.statistics WHERE expression IS NOT NULL AND ` + here + `
UNION ALL SELECT 'check', constraint_name, 0, check_clause FROM information_schema.check_constraints WHERE ` + in.Here("constraint_schema")
	return in.conn.EachRow(ctx, query, func(row []string) {
		sort := row[0]
		name := row[1]
		bytes := spell.Each([]rune(row[3]), func(r rune) byte { return byte(r) })
		c := sqltext.MySQL.Cursor(strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(string(bytes)))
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

// recoverMembers finds the true values of an enum or a set in which the server may have printed
// an emoji as a question mark. It stores each in a temporary copy of the column, and reads it back.
func (in *Result) recoverMembers(ctx context.Context, table *schema.Table, column *schema.Column) error {
	charset, _ := syntax.TextOf(table, column)
	members := syntax.Members(column.Type)
	if !slices.ContainsFunc(members, hasQuestionMark) || in.CharWidth(charset) < 4 {
		return nil
	}
	inserted := make([]string, len(members))
	for i := range members {
		inserted[i] = fmt.Sprintf("(%d, %[1]d)", i+1)
		if column.Type.Kind != schema.Enum {
			inserted[i] = fmt.Sprintf("(%d, 1 << %[1]d)", i)
		}
	}
	name := syntax.Quote(column.Name)
	probe := fmt.Sprintf("(schemactl_row int PRIMARY KEY) SELECT 0 AS schemactl_row, %s FROM %s LIMIT 0", name, syntax.Quote(table.Name))
	var stored []string
	err := in.conn.WithProbe(ctx, probe, func(c *conn.Conn) error {
		if err := c.Run(ctx, "INSERT INTO "+conn.ProbeTable+" VALUES "+spell.List(inserted)); err != nil {
			return err
		}
		query := "SELECT " + name + " FROM " + conn.ProbeTable + " ORDER BY schemactl_row"
		return c.EachRow(ctx, query, func(row []string) { stored = append(stored, row[0]) })
	})
	switch {
	case conn.IsRefusal(err):
		what := "any emoji that a ? stands for in the definition of " + column.Name + "; telling needs CREATE TEMPORARY TABLES"
		in.unmanaged(table.Name, what, "")
	case err != nil:
		return err
	case column.Type.Kind == schema.Enum:
		column.Type.Values = stored
	default:
		column.Type = syntax.SetOf(stored)
	}
	return nil
}
