package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/ddl"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// CreateTable is the statement for the table under a name, without its indexes.
func CreateTable(name string, table *schema.Table) string {
	return CreateCommentedTable(name, table, nil)
}

// CreateCommentedTable is [CreateTable] with SQL comments around the columns.
func CreateCommentedTable(name string, table *schema.Table, byColumn map[string]Comments) string {
	key, keyColumn := primaryKeyClause(table)
	items := make([]string, 0, len(table.Columns)+2)
	for i := range table.Columns {
		if column := &table.Columns[i]; column == keyColumn {
			items = append(items, ColumnDefinition(column, " "+key))
		} else {
			items = append(items, ColumnDefinition(column, ""))
		}
	}
	if key != "" && keyColumn == nil {
		items = append(items, key)
	}
	for _, index := range table.Indexes {
		if index.Constraint {
			items = append(items,
				ddl.Constraint(sqltext.SQLite, index.Name, "UNIQUE", PartList(index.Parts), index.Options.SQLite.String()))
		}
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		items = append(items, ddl.ForeignKey(sqltext.SQLite, key, keyClauses(key)...))
	}
	for i := range table.Checks {
		items = append(items, CheckClause(&table.Checks[i]))
	}
	for i := range items {
		if i < len(items)-1 {
			items[i] += ","
		}
		if i < len(table.Columns) && byColumn != nil {
			r := byColumn[table.Columns[i].Name]
			items[i] = joinLines(r.above, spell.Words(items[i], r.beside))
		}
	}
	body := joinLines(byColumn[""].beside, joinLines(strings.Join(items, "\n  "), byColumn[""].above))
	var options []string
	if table.Options.Strict {
		options = append(options, "STRICT")
	}
	if table.Options.WithoutRowID {
		options = append(options, "WITHOUT ROWID")
	}
	return spell.Words("CREATE TABLE "+Quote(name)+" (\n  "+body+"\n)", strings.Join(options, ", "))
}

// primaryKeyClause also returns the column that the clause must follow, if any.
func primaryKeyClause(table *schema.Table) (string, *schema.Column) {
	if len(table.PrimaryKey) == 0 {
		return "", nil
	}
	key := table.PrimaryKeyIndex()
	clause := ddl.Constraint(sqltext.SQLite, key.Name, "PRIMARY KEY")
	first := table.Column(table.PrimaryKey[0])
	counted := ""
	if HasCounter(table) {
		counted = "AUTOINCREMENT"
	}
	if len(key.Parts) == 1 && (table.HasPlainPrimaryKey() || key.Options.SQLite.NotRowID) {
		return spell.Words(clause, key.Options.SQLite.String(), counted), first
	}
	parts := strings.TrimSuffix(PartList(key.Parts), ")")
	return spell.Words(clause, spell.Words(parts, counted)+")", key.Options.SQLite.String()), nil
}

// HasCounter reports whether sqlite_sequence keeps the table's highest id.
func HasCounter(table *schema.Table) bool {
	alias := RowIDAlias(table)
	return alias != nil && alias.AutoIncrement && alias.Numbering != RowIDNumbering
}

// ColumnDefinition defines a column. key is its PRIMARY KEY clause after a space, or empty.
func ColumnDefinition(column *schema.Column, key string) string {
	sql := spell.Words(Quote(column.Name), Declaration(column.Type))
	switch {
	case column.Nullable, column.Numbering == RowIDNumbering:
	case column.Options.SQLite.Get().NotNull:
		sql += " " + column.Options.SQLite.Get().String()
	case !column.AutoIncrement:
		sql += " NOT NULL"
	}
	sql += key
	if column.DefaultNative != "" {
		sql += " DEFAULT " + column.DefaultNative
	} else if column.Default.Kind != schema.NoDefault {
		sql += " DEFAULT " + DefaultSQL(column)
	}
	sql += CollateClause(column.Collation)
	sql = spell.Words(sql, ddl.Generated(column, ""))
	if column.Type.Kind == schema.Enum {
		sql += " CONSTRAINT " + EnumCheck + " CHECK (" + Quote(column.Name) + " IN " + textList(column.Type.Values) + ")"
	}
	return sql
}

func textList(values []string) string { return "(" + spell.List(spell.Each(values, QuoteText)) + ")" }

// CollateClause is COLLATE after a space, or empty.
func CollateClause(collation string) string {
	switch collation {
	case "":
		return ""
	case "BINARY", "NOCASE", "RTRIM":
		return " COLLATE " + collation
	default:
		return " COLLATE " + Quote(collation)
	}
}

// keyClauses are what follows the columns of a foreign key's parent.
func keyClauses(key *schema.ForeignKey) []string {
	return []string{ddl.OnDelete(key), ddl.OnUpdate(key), key.Options.SQLite.String(), string(key.Deferral)}
}

// ReferencesClause is a foreign key as it follows its column.
func ReferencesClause(key *schema.ForeignKey) string {
	return ddl.Constraint(sqltext.SQLite, key.Name, ddl.References(sqltext.SQLite, key, keyClauses(key)...))
}

// CheckClause is a check, of a table or a column.
func CheckClause(check *schema.Check) string {
	return ddl.Check(sqltext.SQLite, check, check.Options.SQLite.String())
}

// PartList is the parts of an index, in parentheses.
func PartList(parts []schema.IndexPart) string {
	items := make([]string, len(parts))
	for i, part := range parts {
		switch {
		case part.Expression == "":
			items[i] = Quote(part.Column)
		case part.Collation != "":
			items[i] = "(" + part.Expression + ")"
		default:
			items[i] = part.Expression
		}
		items[i] += CollateClause(part.Collation)
		if part.Descending {
			items[i] += " DESC"
		}
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// CreateIndex is the statement for an index that is not a constraint.
func CreateIndex(table string, index *schema.Index) string {
	sql := "CREATE INDEX "
	if index.Type == schema.Unique {
		sql = "CREATE UNIQUE INDEX "
	}
	sql += Quote(index.Name) + " ON " + Quote(table) + " " + PartList(index.Parts)
	if index.Where != "" {
		sql += " WHERE " + index.Where
	}
	return sql
}

// DropObject is the statement that removes an object.
func DropObject(object *schema.Object) string {
	if object.Kind == schema.Setting {
		return SettingSQL(object.Name, 0)
	}
	kind := map[schema.ObjectKind]string{schema.View: "VIEW", schema.Trigger: "TRIGGER", schema.VirtualTable: "TABLE"}[object.Kind]
	return "DROP " + kind + " " + Quote(object.Name)
}

const (
	// RowIDNumbering is that of an INTEGER PRIMARY KEY without AUTOINCREMENT,
	// which may hand out a deleted id again.
	RowIDNumbering = "rowid"
	// EnumCheck names the column check that makes text an enum.
	EnumCheck = "enum_values"
)
