package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// manyTables is where SHOW CREATE TABLE gets too slow on MySQL to use for all.
const manyTables = 200

// usualColumns is the room that a table starts with. Columns are large, and growing their list copies them.
const usualColumns = 16

// listedTable is a row of information_schema.tables.
type listedTable struct{ name, engine, collation, options, comment string }

// catalog reads MySQL's information_schema, which takes half as long as SHOW CREATE TABLE. It lacks
// only clauses that InnoDB ignores, such as USING BTREE, so it serves to compare but not to copy.
type catalog struct {
	syntax.Server
	// plain holds the tables in which nothing has turned up yet that it cannot describe.
	plain map[string]*schema.Table
	types map[string]schema.Type
}

// readPlainTables adds the plain tables to the schema, and returns the others.
func (in *Result) readPlainTables(ctx context.Context, listed []listedTable) ([]listedTable, error) {
	c := catalog{Server: in.Server, plain: make(map[string]*schema.Table, len(listed)), types: map[string]schema.Type{}}
	for _, t := range listed {
		if t.options == "" && t.engine == "InnoDB" {
			table := &schema.Table{Name: t.name, Comment: t.comment, Options: schema.Options{StorageEngine: t.engine}}
			table.Options.Charset, table.Options.Collation = c.Complete("", t.collation)
			c.plain[t.name] = table
		}
	}
	// The rows carry their positions: sorting them would double the server's work.
	queries := []struct {
		sql  string
		read func(table *schema.Table, row []string) (plain bool)
	}{
		{
			`SELECT table_name FROM information_schema.table_constraints WHERE constraint_type = 'CHECK' AND table_schema = %s`,
			func(*schema.Table, []string) bool { return false },
		},
		{
			`SELECT table_name, ordinal_position, column_name, column_type, is_nullable, column_default, extra, collation_name,
			column_comment FROM information_schema.columns WHERE table_schema = %s`, c.column,
		},
		{
			`SELECT table_name, seq_in_index, index_name, column_name, non_unique, collation, index_comment,
			index_type = 'BTREE' AND is_visible = 'YES' AND sub_part IS NULL
			FROM information_schema.statistics WHERE table_schema = %s`, indexPart,
		},
		{
			`SELECT table_name, ordinal_position, constraint_name, column_name, referenced_table_schema, referenced_table_name,
			referenced_column_name FROM information_schema.key_column_usage
			WHERE referenced_table_name IS NOT NULL AND table_schema = %s`, c.foreignKeyPair,
		},
		{
			`SELECT table_name, constraint_name, delete_rule, update_rule
			FROM information_schema.referential_constraints WHERE constraint_schema = %s`, foreignKeyActions,
		},
	}
	var batch []conn.Batched
	for _, query := range queries {
		batch = append(batch, conn.Text(fmt.Sprintf(query.sql, syntax.QuoteText(in.Database)), func(row []string) {
			if table := c.plain[row[0]]; table != nil && !query.read(table, row[1:]) {
				delete(c.plain, row[0])
			}
		}))
	}
	if _, err := in.conn.Batch(ctx, batch); err != nil {
		return nil, err
	}
	in.Schema.Tables = slices.Grow(in.Schema.Tables, len(listed))
	return slices.DeleteFunc(listed, func(t listedTable) bool {
		table := c.plain[t.name]
		// A gap is a column that this user may not see.
		if table == nil || len(table.Columns) == 0 || table.Column("") != nil {
			return false
		}
		slices.SortFunc(table.ForeignKeys, func(a, b schema.ForeignKey) int { return strings.Compare(a.Name, b.Name) })
		in.Schema.Tables = append(in.Schema.Tables, *table)
		return true
	}), nil
}

// place returns the item at a position counted from 1, growing the list to have it.
func place[T any](items *[]T, position string) *T {
	n := syntax.Atoi(position)
	*items = append(*items, make([]T, max(n-len(*items), 0))...)
	return &(*items)[n-1]
}

// column reads: position, name, type, nullable, default, extra, collation, comment.
func (c catalog) column(table *schema.Table, row []string) (plain bool) {
	t, known := c.types[row[2]]
	if !known {
		t = c.ParseType(sqltext.MySQL.Cursor(row[2]))
		c.types[row[2]] = t
	}
	t.Values = slices.Clone(t.Values)
	extra, computed := strings.CutPrefix(row[5], "DEFAULT_GENERATED")
	extra = strings.TrimSpace(extra)
	if table.Columns == nil {
		table.Columns = make([]schema.Column, 0, usualColumns)
	}
	column := place(&table.Columns, row[0])
	*column = schema.Column{Name: row[1], Type: t, Nullable: row[3] == "YES", AutoIncrement: extra == "auto_increment", Comment: row[7]}
	if collation := row[6]; collation != conn.Null {
		syntax.SetText(table, column, syntax.CharsetOf(collation), syntax.CanonicalCollation(collation))
	}
	switch value := row[4]; {
	case value == conn.Null:
	case computed && strings.TrimRight(value, "(0123456)") == "CURRENT_TIMESTAMP":
		column.Default.Kind = schema.Now
	case computed || t.Kind.IsBytes() || syntax.BaseOf(t) == "bit" || hasQuestionMark(value):
		return false
	default:
		column.Default.Kind = schema.Literal
		column.Default.Value, _ = syntax.CanonicalLiteral(t, value) // one that is not valid, such as a zero date, stays as it is
	}
	if strings.TrimRight(extra, "(0123456)") == "on update CURRENT_TIMESTAMP" {
		column.Options.MySQL = schema.Pack(schema.MySQLColumn{OnUpdate: "CURRENT_TIMESTAMP"})
		syntax.NormalizeOnUpdate(column)
		extra = ""
	}
	return (extra == "" || column.AutoIncrement) && !syntax.IsGeometry(t) && !hasQuestionMark(row[2])
}

// indexPart reads: position, index, column, not unique, order, comment, whether it is plain.
func indexPart(table *schema.Table, row []string) (plain bool) {
	part := schema.IndexPart{Column: row[2], Descending: row[4] == "D"}
	plain = row[6] == "1" && part.Column != conn.Null
	if row[1] == "PRIMARY" {
		*place(&table.PrimaryKey, row[0]) = part.Column
		return plain && !part.Descending && row[5] == ""
	}
	at := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Name == row[1] })
	if at < 0 {
		at = len(table.Indexes)
		table.Indexes = append(table.Indexes, schema.Index{Name: row[1], Comment: row[5]})
	}
	*place(&table.Indexes[at].Parts, row[0]) = part
	if row[3] == "0" {
		table.Indexes[at].Type = schema.Unique
	}
	return plain
}

func foreignKeyNamed(table *schema.Table, name string) *schema.ForeignKey {
	at := slices.IndexFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return key.Name == name })
	if at < 0 {
		at = len(table.ForeignKeys)
		table.ForeignKeys = append(table.ForeignKeys, schema.ForeignKey{Name: name})
	}
	return &table.ForeignKeys[at]
}

// foreignKeyPair reads: position, key, column, and the parent's database, table and column.
func (c catalog) foreignKeyPair(table *schema.Table, row []string) (plain bool) {
	key := foreignKeyNamed(table, row[1])
	key.Parent.Name = row[4]
	*place(&key.Columns, row[0]) = row[2]
	*place(&key.ParentColumns, row[0]) = row[5]
	return row[3] == c.Database
}

func foreignKeyActions(table *schema.Table, row []string) (plain bool) {
	key := foreignKeyNamed(table, row[0])
	key.OnDelete = parseAction(row[1])
	key.OnUpdate = parseAction(row[2])
	return key.Columns != nil
}
