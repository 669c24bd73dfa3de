package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// catalog reads MySQL's information_schema, which is several times faster than
// SHOW CREATE TABLE, for the tables that it describes in full.
type catalog struct {
	server
	// plain holds the tables in which nothing has turned up yet that it cannot describe.
	plain map[string]*schema.Table
	types map[string]schema.Type
}

// readPlainTables adds the plain tables to the schema, and returns the others.
func (in *inspection) readPlainTables(ctx context.Context, listed []listedTable) ([]listedTable, error) {
	c := catalog{server: in.server, plain: make(map[string]*schema.Table, len(listed)), types: map[string]schema.Type{}}
	for _, t := range listed {
		if t.options == "" && t.engine == "InnoDB" {
			table := &schema.Table{Name: t.name, Comment: t.comment, Options: schema.Options{StorageEngine: t.engine}}
			table.Options.Charset, table.Options.Collation = c.complete("", t.collation)
			c.plain[t.name] = table
		}
	}
	// The rows carry their positions: sorting them would double the server's work.
	queries := []struct {
		sql  string
		read func(table *schema.Table, row []string) (plain bool)
	}{
		{
			"SELECT table_name FROM information_schema.table_constraints WHERE constraint_type = 'CHECK' AND " + c.here("table_schema"),
			func(*schema.Table, []string) bool { return false },
		},
		{
			"SELECT table_name, ordinal_position, column_name, column_type, is_nullable, column_default, extra, collation_name, column_comment " +
				"FROM information_schema.columns WHERE " + c.here("table_schema"), c.column,
		},
		{
			"SELECT table_name, seq_in_index, index_name, column_name, non_unique, collation, index_comment, " +
				"index_type = 'BTREE' AND is_visible = 'YES' AND sub_part IS NULL FROM information_schema.statistics WHERE " + c.here("table_schema"), c.indexPart,
		},
		{
			"SELECT table_name, ordinal_position, constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name " +
				"FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL AND " + c.here("table_schema"), c.foreignKeyPair,
		},
		{
			"SELECT table_name, constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints WHERE " +
				c.here("constraint_schema"), c.foreignKeyActions,
		},
	}
	for _, query := range queries {
		err := in.tx.eachRow(ctx, query.sql, func(row []string) {
			if table := c.plain[row[0]]; table != nil && !query.read(table, row[1:]) {
				delete(c.plain, row[0])
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(listed, func(t listedTable) bool {
		table := c.plain[t.name]
		// A gap is a column that this user may not see.
		if table == nil || len(table.Columns) == 0 || table.Column("") != nil {
			return false
		}
		slices.SortFunc(table.Indexes, func(a, b schema.Index) int { return strings.Compare(a.Name, b.Name) })
		slices.SortFunc(table.ForeignKeys, func(a, b schema.ForeignKey) int { return strings.Compare(a.Name, b.Name) })
		in.schema.Tables = append(in.schema.Tables, *table)
		return true
	}), nil
}

// place returns the item at a position counted from 1, growing the list to have it.
func place[T any](items *[]T, position string) *T {
	for n := atoi(position); len(*items) < n; {
		*items = append(*items, *new(T))
	}
	return &(*items)[atoi(position)-1]
}

// named returns the item with the name, appending blank if there is none.
func named[T any](items *[]T, name func(T) string, blank T) *T {
	at := slices.IndexFunc(*items, func(item T) bool { return name(item) == name(blank) })
	if at < 0 {
		at, *items = len(*items), append(*items, blank)
	}
	return &(*items)[at]
}

func (c catalog) column(table *schema.Table, row []string) bool {
	position, name, typeText, nullable, value, extra, collation, comment := row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]
	t, known := c.types[typeText]
	if !known {
		t = c.parseType(newCursor(typeText))
		c.types[typeText] = t
	}
	t.Values = slices.Clone(t.Values)
	column := place(&table.Columns, position)
	*column = schema.Column{Name: name, Type: t, Nullable: nullable == "YES", AutoIncrement: extra == "auto_increment", Comment: comment}
	if collation != null {
		setText(table, column, charsetOf(collation), canonicalCollation(collation))
	}
	computed := strings.HasPrefix(extra, "DEFAULT_GENERATED")
	switch extra = strings.TrimSpace(strings.TrimPrefix(extra, "DEFAULT_GENERATED")); {
	case value == null:
	case computed && strings.TrimRight(value, "(0123456)") == "CURRENT_TIMESTAMP":
		column.Default.Kind = schema.Now
	case computed || t.Kind.IsBytes() || baseOf(t) == "bit" || strings.Contains(value, "?"):
		return false
	default:
		column.Default.Kind = schema.Literal
		column.Default.Value, _ = canonicalLiteral(t, value) // one that is not valid, such as a zero date, stays as it is
	}
	if strings.TrimRight(extra, "(0123456)") == "on update CURRENT_TIMESTAMP" {
		column.Options.MySQL = schema.Pack(schema.MySQLColumn{OnUpdate: "CURRENT_TIMESTAMP" + fraction(t.Coarseness)})
		extra = ""
	}
	return (extra == "" || column.AutoIncrement) && !isGeometry(t) && !strings.Contains(typeText, "?")
}

func (catalog) indexPart(table *schema.Table, row []string) bool {
	position, name, column, unique, descending, comment, plain := row[0], row[1], row[2], row[3] == "0", row[4] == "D", row[5], row[6] == "1"
	if name == "PRIMARY" {
		*place(&table.PrimaryKey, position) = column
		return plain && !descending && comment == ""
	}
	index := named(&table.Indexes, func(x schema.Index) string { return x.Name }, schema.Index{Name: name, Comment: comment})
	*place(&index.Parts, position) = (schema.IndexPart{Column: column, Descending: descending})
	if unique {
		index.Type = schema.Unique
	}
	return plain && column != null
}

func foreignKeyNamed(table *schema.Table, name string) *schema.ForeignKey {
	return named(&table.ForeignKeys, func(k schema.ForeignKey) string { return k.Name }, schema.ForeignKey{Name: name})
}

func (c catalog) foreignKeyPair(table *schema.Table, row []string) bool {
	key := foreignKeyNamed(table, row[1])
	key.Parent.Name, *place(&key.Columns, row[0]), *place(&key.ParentColumns, row[0]) = row[4], row[2], row[5]
	return row[3] == c.database
}

func (catalog) foreignKeyActions(table *schema.Table, row []string) bool {
	key := foreignKeyNamed(table, row[0])
	key.OnDelete, key.OnUpdate = parseAction(row[1]), parseAction(row[2])
	return key.Columns != nil
}
