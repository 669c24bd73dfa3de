package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/sqltext"
)

// tableParser reads what SHOW CREATE TABLE prints. Every clause ends up in the
// model, or in unmanaged.
type tableParser struct {
	syntax.Server
	table     schema.Table
	unmanaged []string
}

// ParseTable reads what SHOW CREATE TABLE prints, and lists the clauses that the model cannot hold.
func ParseTable(s syntax.Server, sql string) (schema.Table, []string) {
	p := tableParser{Server: s}
	c := sqltext.MySQL.Cursor(s.Unversioned(sqltext.MySQL, sql))
	c.Until("TABLE")
	c.Next()
	_, p.table.Name = syntax.TakeName(c)
	items := sqltext.SplitList(c.Group())
	p.options(c)
	for _, item := range items {
		p.item(c.Over(item))
	}
	return p.table, p.unmanaged
}

func (p *tableParser) item(c *sqltext.Cursor) {
	whole := c.Remainder()
	name := ""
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
		check := schema.Check{Name: name, Expression: syntax.ExpressionOf(c, c.Group())}
		p.checkRead("check "+name, native.Check(schema.MySQL, c.Remainder(), &check.Options))
		p.table.Checks = append(p.table.Checks, check)
	default:
		p.unmanaged = append(p.unmanaged, whole)
	}
}

func (p *tableParser) column(c *sqltext.Cursor) {
	column := schema.Column{Name: c.Next().Value(), Nullable: true}
	column.Type = p.ParseType(c)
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
		case sqltext.At(c.Rest, 3).Is("(") && c.Accept("GENERATED", "ALWAYS", "AS"):
			column.Generated = syntax.ExpressionOf(c, c.Group())
		case c.Accept("DEFAULT"):
			column.Default = syntax.ParseDefault(column.Type, p.unqualifiedSequence(c.Span(c.Until(attributes...))))
		case c.Accept("COMMENT"):
			column.Comment = c.Next().Value()
		case c.Accept("CHECK"):
			switch condition := syntax.ExpressionOf(c, c.Group()); {
			case condition == "json_valid("+syntax.Quote(column.Name)+")" && column.Type.Native == "longtext" &&
				cmp.Or(collation, p.table.Options.Collation) == "utf8mb4_bin":
				column.Type = schema.Type{Kind: schema.JSON} // what MariaDB makes of JSON
			case syntax.CheckOwner(&schema.Table{Columns: append(slices.Clip(p.table.Columns), column)}, condition) == column.Name:
				p.table.Checks = append(p.table.Checks, schema.Check{Expression: condition})
			default:
				clauses = append(clauses, "CHECK ("+condition+")")
			}
		default:
			clauses = append(clauses, c.Span(c.Until(attributes...)))
		}
	}
	if charset != "" || collation != "" {
		charset, collation = p.Complete(charset, collation)
		syntax.SetText(&p.table, &column, charset, collation)
	}
	for _, clause := range clauses {
		p.checkRead("column "+column.Name, native.Column(schema.MySQL, clause, &column.Options))
	}
	syntax.NormalizeOnUpdate(&column)
	p.table.Columns = append(p.table.Columns, column)
}

// unqualifiedSequence keeps a copy of a table from drawing on the original's sequence.
func (p *tableParser) unqualifiedSequence(sql string) string {
	return strings.ReplaceAll(sql, "nextval("+syntax.Quote(p.Database)+".", "nextval(")
}

// checkRead records a clause that the model cannot hold.
func (p *tableParser) checkRead(owner string, err error) {
	if err != nil {
		p.unmanaged = append(p.unmanaged, fmt.Sprintf("%s: %v", owner, err))
	}
}

func indexParts(c *sqltext.Cursor) []schema.IndexPart {
	return spell.Each(sqltext.SplitList(c.Group()), func(item []sqltext.Token) (part schema.IndexPart) {
		c := c.Over(item)
		if c.Peek().Is("(") {
			part.Expression = syntax.ExpressionOf(c, c.Group())
		} else {
			part.Column = c.Next().Value()
			part.Prefix = syntax.Atoi(sqltext.At(c.Group(), 0).Text)
		}
		part.Descending = c.Accept("DESC")
		return part
	})
}

func (p *tableParser) primaryKey(c *sqltext.Cursor) {
	p.table.SetPrimaryKey(p.indexBody(c, "primary key"))
}

func (p *tableParser) namedIndex(c *sqltext.Cursor, indexType schema.IndexType) {
	name := c.Next().Value()
	index := p.indexBody(c, "index "+name)
	index.Name = name
	index.Type = indexType
	p.table.Indexes = append(p.table.Indexes, index)
}

func (p *tableParser) indexBody(c *sqltext.Cursor, owner string) schema.Index {
	index := schema.Index{Parts: indexParts(c)}
	for !c.Done() {
		switch {
		case c.Accept("USING"):
			index.Method = strings.ToLower(c.Next().Text)
		case c.Accept("COMMENT"):
			index.Comment = c.Next().Value()
		default:
			p.checkRead(owner, native.Index(schema.MySQL, c.Span(c.Until("USING", "COMMENT")), &index.Options))
		}
	}
	return index
}

func (p *tableParser) foreignKey(c *sqltext.Cursor, name string) {
	key := schema.ForeignKey{Name: name, Columns: c.Names()}
	c.Accept("REFERENCES")
	key.Parent.Namespace, key.Parent.Name = syntax.TakeName(c)
	key.ParentColumns = c.Names()
	for c.Accept("ON") {
		event := c.Next()
		action := parseAction(c.Span(c.Until("ON")))
		if event.Is("DELETE") {
			key.OnDelete = action
		} else {
			key.OnUpdate = action
		}
	}
	if key.Parent.Namespace == p.Database {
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

func (p *tableParser) options(c *sqltext.Cursor) {
	options := &p.table.Options
	var parameters []string
	for !c.Done() {
		switch {
		case c.Accept("ENGINE"):
			options.StorageEngine = c.Value().Value()
		case c.Accept("AUTO_INCREMENT"):
			c.Value()
		case c.Accept("DEFAULT", "CHARSET"):
			options.Charset = c.Value().Value()
		case c.Accept("COLLATE"):
			options.Collation = c.Value().Value()
		case c.Accept("COMMENT"):
			p.table.Comment = c.Value().Value()
		case c.Accept("PARTITION", "BY"):
			options.Partitioning = c.Remainder()
			c.Rest = nil
		case sqltext.At(c.Rest, 1).Is("=") && !sqltext.At(c.Rest, 2).Is("("):
			parameters = append(parameters, c.Next().Text+"="+c.Value().Text)
		default:
			p.unmanaged = append(p.unmanaged,
				fmt.Sprint("table option ", c.Span(c.Until("ENGINE", "AUTO_INCREMENT", "DEFAULT", "COMMENT", "PARTITION"))))
		}
	}
	options.Charset, options.Collation = p.Complete(options.Charset, options.Collation)
	options.Parameters = syntax.ParseParameters(spell.Words(parameters...)).String()
}
