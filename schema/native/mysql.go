package native

import (
	"strings"

	"github.com/schemactl/schemactl/schema"
)

var mysql = grammar{engine: schema.MySQL, title: "MySQL", column: mysqlColumn, index: mysqlIndex, check: mysqlCheck}

func mysqlColumn(c *cursor, into *schema.ColumnOptions) bool {
	column, known := into.MySQL.Get(), true
	switch start := c.Rest; {
	case c.Accept("ON", "UPDATE"):
		known = c.AtAny("CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP")
		c.Next()
		column.OnUpdate = "CURRENT_TIMESTAMP"
		if digits := ""; c.group(&digits) {
			column.OnUpdate += "(" + digits + ")"
		}
	case c.Accept("INVISIBLE"):
		column.Invisible = true
	case c.Accept("VISIBLE"):
	case c.Accept("COMPRESSED"):
		column.Compressed = true
		if c.Accept("=") {
			c.Next() // zlib is the only method
		}
	case c.Accept("SRID"):
		known = c.word(&column.SRID)
	case c.Accept("REF_SYSTEM_ID"):
		c.Accept("=")
		known = c.word(&column.RefSystemID)
	case c.Accept("STORAGE"):
		known = c.AtAny("DISK", "MEMORY") && c.word(&column.Storage)
	case c.Accept("COLUMN_FORMAT"):
		known = c.word(&column.Format)
	case c.Accept("CHECK"):
		known = c.group(&column.Check)
	case mysqlAttribute(c):
		column.Attributes = strings.TrimSpace(column.Attributes + " " + c.since(start))
	default:
		known = false
	}
	into.MySQL = schema.Pack(column)
	return known
}

// mysqlAttribute takes an attribute that belongs to a storage engine or to versioning.
func mysqlAttribute(c *cursor) bool {
	for _, phrase := range []string{
		"NOT SECONDARY", "WITH SYSTEM VERSIONING", "WITHOUT SYSTEM VERSIONING",
		"GENERATED ALWAYS AS ROW START", "GENERATED ALWAYS AS ROW END",
	} {
		if c.Accept(strings.Fields(phrase)...) {
			return true
		}
	}
	builtIn := c.AtAny("ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE")
	named := c.Next().IsName()
	assigned := c.Accept("=")
	return (builtIn || named && assigned) && c.Next().Text != ""
}

func mysqlIndex(c *cursor, into *schema.IndexOptions) bool {
	index := &into.MySQL
	switch start := c.Rest; {
	case c.Accept("INVISIBLE"):
		index.Invisible = true
	case c.Accept("IGNORED"):
		index.Ignored = true
	case c.Accept("VISIBLE"), c.Accept("NOT", "IGNORED"):
	case c.Accept("WITH", "PARSER"):
		return c.name(&index.Parser)
	case c.Accept("KEY_BLOCK_SIZE"):
		c.Accept("=")
		return c.word(&index.KeyBlockSize)
	case mysqlAttribute(c):
		value := start[len(start)-len(c.Rest)-1]
		index.Attributes = strings.TrimSpace(index.Attributes + " " + strings.ToUpper(start[0].Text) + "=" + value.Text)
	default:
		return false
	}
	return true
}

func mysqlCheck(c *cursor, into *schema.CheckOptions) bool {
	into.MySQL.NotEnforced = c.Accept("NOT")
	return c.Accept("ENFORCED")
}
