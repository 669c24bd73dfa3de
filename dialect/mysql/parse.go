package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/sqltext"
)

// tableParser reads what SHOW CREATE TABLE prints. Every clause ends up in the
// model, or in unmanaged.
type tableParser struct {
	server
	table     schema.Table
	unmanaged []string
}

func (s server) parseTable(sql string) (schema.Table, []string) {
	p := tableParser{server: s}
	c := newCursor(s.unversioned(sql))
	c.until("TABLE")
	c.Next()
	_, p.table.Name = c.name()
	items := sqltext.SplitList(c.Group())
	p.options(c)
	for _, item := range items {
		p.item(c.over(item))
	}
	return p.table, p.unmanaged
}

func (p *tableParser) item(c *cursor) {
	whole, name := c.remainder(), ""
	if c.Accept("CONSTRAINT") {
		name = c.Next().Value()
	}
	switch {
	case c.Peek().Kind == sqltext.Identifier:
		p.column(c)
	case c.Accept("PRIMARY", "KEY"):
		p.primaryKey(c)
	case c.Accept("KEY"):
		p.namedIndex(c, schema.Regular)
	case c.AtAny("UNIQUE", "FULLTEXT", "SPATIAL") && !slices.ContainsFunc(c.Rest, func(t sqltext.Token) bool { return t.Is("OVERLAPS") }):
		indexType := schema.IndexType(strings.ToLower(c.Next().Text))
		c.Accept("KEY")
		p.namedIndex(c, indexType)
	case c.Accept("FOREIGN", "KEY"):
		p.foreignKey(c, name)
	case c.Accept("CHECK"):
		check := schema.Check{Name: name, Expression: c.expression(c.Group())}
		p.checkRead("check "+name, native.Check(schema.MySQL, c.remainder(), &check.Options))
		p.table.Checks = append(p.table.Checks, check)
	default:
		p.unmanaged = append(p.unmanaged, whole)
	}
}

func (p *tableParser) column(c *cursor) {
	column := schema.Column{Name: c.Next().Value(), Nullable: true}
	column.Type = p.parseType(c)
	var charset, collation string
	var clauses []string
	attributes := []string{
		"NOT", "NULL", "DEFAULT", "ON", "AUTO_INCREMENT", "COMMENT", "CHECK", "INVISIBLE", "CHARACTER", "COLLATE",
		"COLUMN_FORMAT", "STORAGE", "WITHOUT", "REF_SYSTEM_ID", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE",
	}
	for !c.Done() {
		switch {
		case c.Accept("CHARACTER", "SET"):
			charset = c.Next().Value()
		case c.Accept("COLLATE"):
			collation = c.Next().Value()
		case c.Accept("NOT", "NULL"):
			column.Nullable = false
		case c.Accept("NULL"), c.Accept("VIRTUAL"):
		case c.Accept("STORED"):
			column.Stored = true
		case c.Accept("AUTO_INCREMENT"):
			column.AutoIncrement = true
		case at(c.Rest, 3).Is("(") && c.Accept("GENERATED", "ALWAYS", "AS"):
			column.Generated = c.expression(c.Group())
		case c.Accept("DEFAULT"):
			column.Default = parseDefault(column.Type, p.unqualifiedSequence(c.span(c.until(attributes...))))
		case c.Accept("COMMENT"):
			column.Comment = c.Next().Value()
		case c.Accept("CHECK"):
			switch condition := c.expression(c.Group()); {
			case condition == "json_valid("+quote(column.Name)+")" && column.Type.Native == "longtext" && cmp.Or(collation, p.table.Options.Collation) == "utf8mb4_bin":
				column.Type = schema.Type{Kind: schema.JSON} // what MariaDB makes of JSON
			case checkOwner(&schema.Table{Columns: append(slices.Clip(p.table.Columns), column)}, condition) == column.Name:
				p.table.Checks = append(p.table.Checks, schema.Check{Expression: condition})
			default:
				clauses = append(clauses, "CHECK ("+condition+")")
			}
		default:
			clauses = append(clauses, c.span(c.until(attributes...)))
		}
	}
	if charset != "" || collation != "" {
		charset, collation = p.complete(charset, collation)
		setText(&p.table, &column, charset, collation)
	}
	for _, clause := range clauses {
		p.checkRead("column "+column.Name, native.Column(schema.MySQL, clause, &column.Options))
	}
	normalizeOnUpdate(&column)
	p.table.Columns = append(p.table.Columns, column)
}

// unqualifiedSequence keeps a copy of a table from drawing on the original's sequence.
func (s server) unqualifiedSequence(sql string) string {
	return strings.ReplaceAll(sql, "nextval("+quote(s.database)+".", "nextval(")
}

// checkOwner is the column that a check with no name is declared on: the first
// that it names. Only MariaDB has such checks.
func checkOwner(table *schema.Table, condition string) string {
	in := tokenize(condition)
	for i, token := range in {
		for c := range table.Columns {
			if name := table.Columns[c].Name; token.Names(schema.MySQL, name) && !at(in, i+1).Is("(") {
				return name
			}
		}
	}
	return ""
}

// checkRead records a clause that the model cannot hold.
func (p *tableParser) checkRead(owner string, err error) {
	if err != nil {
		p.unmanaged = append(p.unmanaged, fmt.Sprintf("%s: %v", owner, err))
	}
}

// normalizeOnUpdate gives ON UPDATE the digits of the column's type, as the server requires.
func normalizeOnUpdate(column *schema.Column) {
	if options := column.Options.MySQL.Get(); options.OnUpdate != "" {
		options.OnUpdate = "CURRENT_TIMESTAMP" + fraction(column.Type.Coarseness)
		column.Options.MySQL = schema.Pack(options)
	}
}

func indexParts(c *cursor) []schema.IndexPart {
	return spell.Each(sqltext.SplitList(c.Group()), func(item tokens) (part schema.IndexPart) {
		c := c.over(item)
		if c.Peek().Is("(") {
			part.Expression = c.expression(c.Group())
		} else {
			part.Column = c.Next().Value()
			part.Prefix = atoi(at(c.Group(), 0).Text)
		}
		part.Descending = c.Accept("DESC")
		return part
	})
}

func (p *tableParser) primaryKey(c *cursor) { p.table.SetPrimaryKey(p.indexBody(c, "primary key")) }

func (p *tableParser) namedIndex(c *cursor, indexType schema.IndexType) {
	name := c.Next().Value()
	index := p.indexBody(c, "index "+name)
	index.Name, index.Type = name, indexType
	p.table.Indexes = append(p.table.Indexes, index)
}

func (p *tableParser) indexBody(c *cursor, owner string) schema.Index {
	index := schema.Index{Parts: indexParts(c)}
	for !c.Done() {
		switch {
		case c.Accept("USING"):
			index.Method = strings.ToLower(c.Next().Text)
		case c.Accept("COMMENT"):
			index.Comment = c.Next().Value()
		default:
			p.checkRead(owner, native.Index(schema.MySQL, c.span(c.until("USING", "COMMENT")), &index.Options))
		}
	}
	return index
}

func (p *tableParser) foreignKey(c *cursor, name string) {
	key := schema.ForeignKey{Name: name, Columns: c.nameList()}
	c.Accept("REFERENCES")
	key.Parent.Namespace, key.Parent.Name = c.name()
	key.ParentColumns = c.nameList()
	for c.Accept("ON") {
		event := c.Next()
		action := parseAction(c.span(c.until("ON")))
		if event.Is("DELETE") {
			key.OnDelete = action
		} else {
			key.OnUpdate = action
		}
	}
	if key.Parent.Namespace == p.database {
		key.Parent.Namespace = ""
	}
	p.table.ForeignKeys = append(p.table.ForeignKeys, key)
}

func parseAction(text string) schema.Action {
	if text == "NO ACTION" {
		return schema.NoAction
	}
	return schema.Action(text)
}

func (p *tableParser) options(c *cursor) {
	options := &p.table.Options
	var parameters []string
	for !c.Done() {
		switch {
		case c.Accept("ENGINE"):
			options.StorageEngine = c.value().Value()
		case c.Accept("AUTO_INCREMENT"):
			c.value()
		case c.Accept("DEFAULT", "CHARSET"):
			options.Charset = c.value().Value()
		case c.Accept("COLLATE"):
			options.Collation = c.value().Value()
		case c.Accept("COMMENT"):
			p.table.Comment = c.value().Value()
		case c.Accept("PARTITION", "BY"):
			options.Partitioning, c.Rest = c.remainder(), nil
		case at(c.Rest, 1).Is("=") && !at(c.Rest, 2).Is("("):
			parameters = append(parameters, c.Next().Text+"="+c.value().Text)
		default:
			p.unmanaged = append(p.unmanaged, fmt.Sprint("table option ", c.span(c.until("ENGINE", "AUTO_INCREMENT", "DEFAULT", "COMMENT", "PARTITION"))))
		}
	}
	options.Charset, options.Collation = p.complete(options.Charset, options.Collation)
	options.Parameters = parseParameters(spell.Words(parameters...)).String()
}
