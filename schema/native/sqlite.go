package native

import (
	"strings"

	"github.com/schemactl/schemactl/schema"
)

var sqlite = grammar{
	engine: schema.SQLite, title: "SQLite",
	column:     sqliteColumn,
	index:      func(c *cursor, into *schema.IndexOptions) bool { return sqliteConflict(c, &into.SQLite.OnConflict) },
	foreignKey: sqliteForeignKey,
	check:      func(c *cursor, into *schema.CheckOptions) bool { return sqliteConflict(c, &into.SQLite.OnConflict) },
}

func sqliteConflict(c *cursor, into *schema.Conflict) bool {
	return c.Accept("ON", "CONFLICT") && c.AtAny("ROLLBACK", "ABORT", "FAIL", "IGNORE", "REPLACE") && c.word((*string)(into))
}

func sqliteColumn(c *cursor, into *schema.ColumnOptions) bool {
	column := schema.SQLiteColumn{NotNull: true}
	if c.Accept("CONSTRAINT") && !c.name(&column.Name) {
		return false
	}
	if !c.Accept("NOT", "NULL") || c.At("ON") && !sqliteConflict(c, &column.OnConflict) {
		return false
	}
	into.SQLite = schema.Pack(column)
	return true
}

func sqliteForeignKey(c *cursor, into *schema.ForeignKey) bool {
	if c.Accept("MATCH") {
		return c.word(&into.Options.SQLite.Match)
	}
	if !c.Accept("ON", "INSERT") {
		return false
	}
	for _, action := range []schema.Action{schema.NoAction, schema.Cascade, schema.Restrict, schema.SetNull, schema.SetDefault} {
		if c.Accept(strings.Fields(action.String())...) {
			into.Options.SQLite.OnInsert = action.String()
			return true
		}
	}
	return false
}
