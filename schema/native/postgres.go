package native

import (
	"strconv"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var postgres = grammar{
	engine: schema.Postgres, title: "PostgreSQL",
	column: postgresColumn, index: postgresIndex, part: postgresPart, foreignKey: postgresForeignKey, check: postgresCheck,
}

func postgresColumn(c *cursor, into *schema.ColumnOptions) bool {
	column, known := into.Postgres.Get(), true
	switch {
	case c.Accept("SEQUENCE"):
		known = c.At("(")
		if known {
			column.Sequence, known = PostgresSequence(c.Group())
		}
	case c.Accept("STORAGE"):
		known = c.AtAny("PLAIN", "EXTERNAL", "EXTENDED", "MAIN") && c.word(&column.Storage)
	case c.Accept("COMPRESSION"):
		known = c.word(&column.Compression)
	case c.Accept("STATISTICS"):
		known = c.word(&column.Statistics)
	case c.Accept("DEFAULT", "NULL"):
		column.NullDefault = true
	case c.Accept("CONSTRAINT"):
		known = c.Peek().IsName()
		column.NotNullName = postgresName(c.Next())
	case c.Accept("VIRTUAL"):
		column.Virtual = true
	case c.Accept("INHERITED"):
		column.Inherited = true
	default:
		known = c.AtAny("CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "CURRENT_TIME") && c.word(&column.Synonym)
	}
	into.Postgres = schema.Pack(column)
	return known
}

var integerTypes = map[string]string{
	"smallint": "smallint", "int2": "smallint", "integer": "integer", "int": "integer", "int4": "integer",
	"bigint": "bigint", "int8": "bigint",
}

// PostgresSequence reads the options of a sequence, and reports whether it knew them all.
func PostgresSequence(tokens []sqltext.Token) (s schema.PostgresSequence, known bool) {
	c := &cursor{sqltext.Cursor{Rest: tokens}}
	numbers := map[string]*string{
		"increment": &s.Increment, "minvalue": &s.Lowest, "maxvalue": &s.Highest, "start": &s.Start, "cache": &s.Cache,
	}
	for known = true; known && !c.Done(); {
		switch option := postgresName(c.Next()); option {
		case "cycle":
			s.Cycle = true
		case "no":
			known = c.Accept("CYCLE") || c.Accept("MINVALUE") || c.Accept("MAXVALUE")
		case "name":
			s.Name = postgresName(c.Next())
			known = s.Name != ""
		case "as":
			s.As = integerTypes[postgresName(c.Next())]
			known = s.As != ""
		default:
			known = numbers[option] != nil && sequenceNumber(c, numbers[option])
		}
	}
	return s, known
}

func sequenceNumber(c *cursor, into *string) bool {
	if c.AtAny("BY", "WITH") {
		c.Next()
	}
	*into = ""
	if c.Accept("-") {
		*into = "-"
	}
	*into += c.Next().Text
	_, err := strconv.ParseInt(*into, 10, 64)
	return err == nil
}

func postgresName(token sqltext.Token) string { return sqltext.Postgres.NameOf(token) }

func postgresIndex(c *cursor, into *schema.IndexOptions) bool {
	switch {
	case c.Accept("NULLS", "NOT", "DISTINCT"):
		into.Postgres.NullsNotDistinct = true
	case c.Accept("NULLS", "DISTINCT"):
	default:
		return c.Accept("WITH") && c.group(&into.Postgres.Parameters)
	}
	return true
}

func postgresPart(c *cursor, into *schema.PartOptions) bool {
	switch start := c.Rest; {
	case c.Accept("NULLS", "FIRST"):
		into.Postgres.NullsFirst = true
	case c.Accept("NULLS", "LAST"):
		into.Postgres.NullsLast = true
	case c.Peek().IsName() && into.Postgres.OperatorClass == "":
		c.Next()
		if c.Accept(".") {
			c.Next()
		}
		c.Group()
		into.Postgres.OperatorClass = c.since(start)
	default:
		return false
	}
	return true
}

func postgresForeignKey(c *cursor, into *schema.ForeignKey) bool {
	switch {
	case c.Accept("MATCH", "FULL"):
		into.Options.Postgres.MatchFull = true
	case c.Accept("MATCH", "SIMPLE"):
	case c.Accept("NOT", "VALID"):
		into.Options.Postgres.NotValid = true
	default:
		return c.Accept("ON", "DELETE") && c.names(&into.SetColumns)
	}
	return true
}

func postgresCheck(c *cursor, into *schema.CheckOptions) bool {
	switch {
	case c.Accept("NO", "INHERIT"):
		into.Postgres.NoInherit = true
	case c.Accept("NOT", "ENFORCED"):
		into.Postgres.NotEnforced = true
	case c.Accept("NOT", "VALID"):
		into.Postgres.NotValid = true
	default:
		return false
	}
	return true
}
