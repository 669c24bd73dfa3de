package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/ddl"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// CreateTable is the statement for a table with all its indexes and constraints.
func (s Server) CreateTable(table *schema.Table) string {
	return "CREATE TABLE " + Quote(table.Name) + " " + s.TableBody(table)
}

// TableBody is what follows the name in CREATE TABLE.
func (s Server) TableBody(table *schema.Table) string {
	var items []string
	for i := range table.Columns {
		items = append(items, s.ColumnSQL(table, &table.Columns[i]))
	}
	if len(table.PrimaryKey) > 0 {
		items = append(items, s.PrimaryKeySQL(table))
	}
	for i := range table.Indexes {
		items = append(items, s.IndexSQL(&table.Indexes[i]))
	}
	for i := range table.ForeignKeys {
		items = append(items, ForeignKeySQL(&table.ForeignKeys[i]))
	}
	for _, check := range table.Checks {
		if check.Name != "" {
			items = append(items, CheckSQL(check))
		}
	}
	return spell.Words("(\n  "+strings.Join(items, ",\n  ")+"\n)", s.OptionsSQL(table, &schema.Table{})) +
		spell.When(table.Options.Partitioning != "", "\nPARTITION BY "+table.Options.Partitioning)
}

// OptionsSQL is the options of a table that old lacks.
func (s Server) OptionsSQL(table, old *schema.Table) string {
	now, was := table.Options, old.Options
	return spell.Words(
		spell.When(now.StorageEngine != was.StorageEngine, "ENGINE="+now.StorageEngine),
		spell.When(now.Charset != was.Charset || now.Collation != was.Collation,
			"DEFAULT CHARSET="+now.Charset+spell.When(now.Collation != "", " COLLATE="+s.collationSQL(now.Collation))),
		ParseParameters(now.Parameters).changesFrom(ParseParameters(was.Parameters)),
		spell.When(table.Comment != old.Comment, "COMMENT="+QuoteText(table.Comment)))
}

// typeAndText is a column's type, with its collation unless that is the table's.
func (s Server) typeAndText(table *schema.Table, column *schema.Column) string {
	sql := TypeSQL(column.Type)
	if column.Options.MySQL.Get().Compressed {
		sql += " /*M!100301 COMPRESSED */"
	}
	charset, collation := TextOf(table, column)
	if HasCollation(column.Type) && (charset != table.Options.Charset || collation != table.Options.Collation) {
		sql += " CHARACTER SET " + charset + spell.When(collation != "", " COLLATE "+s.collationSQL(collation))
	}
	return sql
}

// ColumnSQL is a column as in CREATE TABLE.
func (s Server) ColumnSQL(table *schema.Table, column *schema.Column) string {
	parts := []string{Quote(column.Name), s.typeAndText(table, column), ddl.Generated(column, "VIRTUAL")}
	switch {
	case !column.Nullable && column.Generated != "" && s.Flavor == Either:
		parts = append(parts, forEach("NOT NULL", ""))
	case !column.Nullable:
		parts = append(parts, "NOT NULL")
	case column.Type.Kind == schema.DateTimeTZ && column.Generated == "":
		parts = append(parts, "NULL") // on some settings a timestamp is NOT NULL unless it says so
	}
	if value := DefaultSQL(column); value != "" {
		parts = append(parts, "DEFAULT", value)
	}
	// These two have their own places: after the type, and last.
	options := column.Options.MySQL.Get()
	check := options.Check
	options.Compressed = false
	options.Check = ""
	parts = append(parts, spell.When(column.AutoIncrement, "AUTO_INCREMENT"), options.String(),
		spell.When(column.Comment != "", "COMMENT "+QuoteText(column.Comment)), spell.Around("CHECK (", check, ")"))
	if condition := OwnCheck(table, column); condition != "" {
		parts = append(parts, "CHECK ("+condition+")")
	}
	return spell.Words(parts...)
}

// PrimaryKeySQL is the primary key as in CREATE TABLE.
func (s Server) PrimaryKeySQL(table *schema.Table) string {
	key := table.PrimaryKeyIndex()
	return "PRIMARY KEY " + s.indexBody(&key)
}

func partsSQL(parts []schema.IndexPart) string {
	return "(" + strings.Join(spell.Each(parts, func(part schema.IndexPart) string {
		sql := "(" + part.Expression + ")"
		if part.Column != "" {
			sql = Quote(part.Column) + spell.When(part.Prefix > 0, fmt.Sprintf("(%d)", part.Prefix))
		}
		return sql + spell.When(part.Descending, " DESC")
	}), ", ") + ")"
}

// IndexSQL is an index as in CREATE TABLE.
func (s Server) IndexSQL(index *schema.Index) string {
	return spell.Words(strings.ToUpper(string(index.Type)), "INDEX", Quote(index.Name), s.indexBody(index))
}

// indexBody is what follows the name of an index.
func (s Server) indexBody(index *schema.Index) string {
	options := index.Options.MySQL
	hidden := ""
	if s.Flavor == Either && options.Invisible {
		options.Invisible = false
		hidden = forEach("INVISIBLE", "IGNORED")
	}
	return spell.Words(partsSQL(index.Parts), spell.Around("USING ", strings.ToUpper(index.Method), ""), hidden, options.String(),
		spell.When(index.Comment != "", "COMMENT "+QuoteText(index.Comment)))
}

// ForeignKeySQL is a foreign key as in CREATE TABLE.
func ForeignKeySQL(key *schema.ForeignKey) string {
	return ddl.ForeignKey(sqltext.MySQL, key, ddl.OnDelete(key), ddl.OnUpdate(key))
}

// CheckSQL is a check as in CREATE TABLE.
func CheckSQL(check schema.Check) string {
	return ddl.Check(sqltext.MySQL, &check, check.Options.MySQL.String())
}

// DropCheckSQL is the clause of ALTER TABLE that drops a check.
func (s Server) DropCheckSQL(check schema.Check) string {
	if s.Flavor == MySQL { // there a unique index may have the same name
		return "DROP CHECK " + Quote(check.Name)
	}
	return "DROP CONSTRAINT " + Quote(check.Name)
}

// AlterSQL is one ALTER TABLE with all the clauses, or "" if there are none.
func AlterSQL(table string, clauses ...string) string {
	switch len(clauses) {
	case 0:
		return ""
	case 1:
		return "ALTER TABLE " + Quote(table) + " " + clauses[0]
	default:
		return "ALTER TABLE " + Quote(table) + "\n  " + strings.Join(clauses, ",\n  ")
	}
}

// OwnCheck is the condition that MariaDB has as a part of the column, if any.
func OwnCheck(table *schema.Table, column *schema.Column) string {
	for _, check := range table.Checks {
		if check.Name == "" && CheckOwner(table, check.Expression) == column.Name {
			return check.Expression
		}
	}
	return ""
}

// LockSQL is the statement that keeps every other session from the tables.
func LockSQL(tables []schema.Name) string {
	return "LOCK TABLES " + spell.List(spell.Each(tables, func(table schema.Name) string { return Quote(table.Name) + " WRITE" }))
}

// SetCounterSQL is the statement that makes the next id follow highest.
func SetCounterSQL(table string, highest int64) string {
	return AlterSQL(table, fmt.Sprint("AUTO_INCREMENT = ", uint64(highest)+1))
}

// HasCounter reports whether the table has an auto-increment column.
func HasCounter(table *schema.Table) bool {
	return slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement })
}

// CheckOwner is the column that a check with no name is declared on: the first
// that it names. Only MariaDB has such checks.
func CheckOwner(table *schema.Table, condition string) string {
	in := sqltext.MySQL.Tokens(condition)
	for i, token := range in {
		for c := range table.Columns {
			if name := table.Columns[c].Name; sqltext.MySQL.Names(token, name) && !sqltext.At(in, i+1).Is("(") {
				return name
			}
		}
	}
	return ""
}
