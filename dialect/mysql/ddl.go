package mysql

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

func (s server) createTable(table *schema.Table) string {
	return "CREATE TABLE " + quote(table.Name) + " " + s.tableBody(table)
}

// tableBody is what follows the name in CREATE TABLE.
func (s server) tableBody(table *schema.Table) string {
	var items []string
	for i := range table.Columns {
		items = append(items, s.columnSQL(table, &table.Columns[i]))
	}
	if len(table.PrimaryKey) > 0 {
		items = append(items, s.primaryKeySQL(table))
	}
	for i := range table.Indexes {
		items = append(items, s.indexSQL(&table.Indexes[i]))
	}
	for i := range table.ForeignKeys {
		items = append(items, foreignKeySQL(&table.ForeignKeys[i]))
	}
	for _, check := range table.Checks {
		if check.Name != "" {
			items = append(items, checkSQL(check))
		}
	}
	return spell.Words("(\n  "+strings.Join(items, ",\n  ")+"\n)", s.optionsSQL(table, &schema.Table{})) +
		spell.When(table.Options.Partitioning != "", "\nPARTITION BY "+table.Options.Partitioning)
}

// optionsSQL is the options of a table that old lacks.
func (s server) optionsSQL(table, old *schema.Table) string {
	now, was := table.Options, old.Options
	return spell.Words(
		spell.When(now.StorageEngine != was.StorageEngine, "ENGINE="+now.StorageEngine),
		spell.When(now.Charset != was.Charset || now.Collation != was.Collation,
			"DEFAULT CHARSET="+now.Charset+spell.When(now.Collation != "", " COLLATE="+s.collationSQL(now.Collation))),
		parseParameters(now.Parameters).changesFrom(parseParameters(was.Parameters)),
		spell.When(table.Comment != old.Comment, "COMMENT="+quoteText(table.Comment)))
}

// typeAndText is a column's type, with its collation unless that is the table's.
func (s server) typeAndText(table *schema.Table, column *schema.Column) string {
	sql := typeSQL(column.Type)
	if column.Options.MySQL.Get().Compressed {
		sql += " /*M!100301 COMPRESSED */"
	}
	if charset, collation := textOf(table, column); hasCollation(column.Type) && (charset != table.Options.Charset || collation != table.Options.Collation) {
		sql += " CHARACTER SET " + charset + spell.When(collation != "", " COLLATE "+s.collationSQL(collation))
	}
	return sql
}

func (s server) columnSQL(table *schema.Table, column *schema.Column) string {
	parts := []string{quote(column.Name), s.typeAndText(table, column)}
	if column.Generated != "" {
		parts = append(parts, "GENERATED ALWAYS AS ("+column.Generated+")", map[bool]string{true: "STORED", false: "VIRTUAL"}[column.Stored])
	}
	switch {
	case !column.Nullable && column.Generated != "" && s.flavor == either:
		parts = append(parts, forEach("NOT NULL", ""))
	case !column.Nullable:
		parts = append(parts, "NOT NULL")
	case column.Type.Kind == schema.DateTimeTZ && column.Generated == "":
		parts = append(parts, "NULL") // on some settings a timestamp is NOT NULL unless it says so
	}
	if value := defaultSQL(column); value != "" {
		parts = append(parts, "DEFAULT", value)
	}
	// These two have their own places: after the type, and last.
	options := column.Options.MySQL.Get()
	check := options.Check
	options.Compressed, options.Check = false, ""
	parts = append(parts, spell.When(column.AutoIncrement, "AUTO_INCREMENT"), options.String(),
		spell.When(column.Comment != "", "COMMENT "+quoteText(column.Comment)), spell.Around("CHECK (", check, ")"))
	if condition := ownCheck(table, column); condition != "" {
		parts = append(parts, "CHECK ("+condition+")")
	}
	return spell.Words(parts...)
}

func (s server) primaryKeySQL(table *schema.Table) string {
	key := table.PrimaryKeyIndex()
	return "PRIMARY KEY " + s.indexBody(&key)
}

func partsSQL(parts []schema.IndexPart) string {
	return "(" + strings.Join(spell.Each(parts, func(part schema.IndexPart) string {
		sql := "(" + part.Expression + ")"
		if part.Column != "" {
			sql = quote(part.Column) + spell.When(part.Prefix > 0, fmt.Sprintf("(%d)", part.Prefix))
		}
		return sql + spell.When(part.Descending, " DESC")
	}), ", ") + ")"
}

func (s server) indexSQL(index *schema.Index) string {
	return spell.Words(strings.ToUpper(string(index.Type)), "INDEX", quote(index.Name), s.indexBody(index))
}

// indexBody is what follows the name of an index.
func (s server) indexBody(index *schema.Index) string {
	options, hidden := index.Options.MySQL, ""
	if s.flavor == either && options.Invisible {
		options.Invisible, hidden = false, forEach("INVISIBLE", "IGNORED")
	}
	return spell.Words(partsSQL(index.Parts), spell.Around("USING ", strings.ToUpper(index.Method), ""), hidden, options.String(),
		spell.When(index.Comment != "", "COMMENT "+quoteText(index.Comment)))
}

func foreignKeySQL(key *schema.ForeignKey) string {
	return spell.Words("CONSTRAINT", quote(key.Name), "FOREIGN KEY", quotedList(key.Columns), "REFERENCES", quote(key.Parent.Name), quotedList(key.ParentColumns),
		spell.When(key.OnDelete != schema.NoAction, "ON DELETE "+string(key.OnDelete)), spell.When(key.OnUpdate != schema.NoAction, "ON UPDATE "+string(key.OnUpdate)))
}

func checkSQL(check schema.Check) string {
	return spell.Words("CONSTRAINT", quote(check.Name), "CHECK ("+check.Expression+")", check.Options.MySQL.String())
}

func (s server) dropCheckSQL(check schema.Check) string {
	if s.flavor == mySQL { // there a unique index may have the same name
		return "DROP CHECK " + quote(check.Name)
	}
	return "DROP CONSTRAINT " + quote(check.Name)
}

// alterSQL is one ALTER TABLE with all the clauses, or "" if there are none.
func alterSQL(table string, clauses ...string) string {
	switch len(clauses) {
	case 0:
		return ""
	case 1:
		return "ALTER TABLE " + quote(table) + " " + clauses[0]
	default:
		return "ALTER TABLE " + quote(table) + "\n  " + strings.Join(clauses, ",\n  ")
	}
}
