package sqlite

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// createTable is the statement for the table under a name, without its indexes.
func createTable(name string, table *schema.Table) string {
	return createRemarkedTable(name, table, nil)
}

func createRemarkedTable(name string, table *schema.Table, byColumn map[string]remarks) string {
	key, keyColumn := primaryKeyClause(table)
	items := make([]string, 0, len(table.Columns)+2)
	for i := range table.Columns {
		if column := &table.Columns[i]; column == keyColumn {
			items = append(items, columnDefinition(column, " "+key))
		} else {
			items = append(items, columnDefinition(column, ""))
		}
	}
	if key != "" && keyColumn == nil {
		items = append(items, key)
	}
	for _, index := range table.Indexes {
		if index.Constraint {
			items = append(items, spell.Words(constraintName(index.Name)+"UNIQUE", partList(index.Parts), index.Options.SQLite.String()))
		}
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		items = append(items, constraintName(key.Name)+"FOREIGN KEY "+nameList(key.Columns)+" "+referencesClause(key))
	}
	for i := range table.Checks {
		items = append(items, checkClause(&table.Checks[i]))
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
	return spell.Words("CREATE TABLE "+quote(name)+" (\n  "+body+"\n)", strings.Join(options, ", "))
}

// primaryKeyClause also returns the column that the clause must follow, if any.
func primaryKeyClause(table *schema.Table) (string, *schema.Column) {
	if len(table.PrimaryKey) == 0 {
		return "", nil
	}
	key := table.PrimaryKeyIndex()
	clause := constraintName(key.Name) + "PRIMARY KEY"
	first := table.Column(table.PrimaryKey[0])
	counted := ""
	if hasCounter(table) {
		counted = "AUTOINCREMENT"
	}
	if len(key.Parts) == 1 && (table.HasPlainPrimaryKey() || key.Options.SQLite.NotRowID) {
		return spell.Words(clause, key.Options.SQLite.String(), counted), first
	}
	parts := strings.TrimSuffix(partList(key.Parts), ")")
	return spell.Words(clause, spell.Words(parts, counted)+")", key.Options.SQLite.String()), nil
}

// hasCounter reports whether sqlite_sequence keeps the table's highest id.
func hasCounter(table *schema.Table) bool {
	alias := rowidAlias(table)
	return alias != nil && alias.AutoIncrement && alias.Numbering != rowidNumbering
}

func columnDefinition(column *schema.Column, key string) string {
	sql := spell.Words(quote(column.Name), declaration(column.Type))
	switch {
	case column.Nullable, column.Numbering == rowidNumbering:
	case column.Options.SQLite.Get().NotNull:
		sql += " " + column.Options.SQLite.Get().String()
	case !column.AutoIncrement:
		sql += " NOT NULL"
	}
	sql += key
	if column.DefaultNative != "" {
		sql += " DEFAULT " + column.DefaultNative
	} else if column.Default.Kind != schema.NoDefault {
		sql += " DEFAULT " + defaultSQL(column)
	}
	sql += collateClause(column.Collation)
	if column.Generated != "" {
		sql += " GENERATED ALWAYS AS (" + column.Generated + ")"
		if column.Stored {
			sql += " STORED"
		}
	}
	if column.Type.Kind == schema.Enum {
		sql += " CONSTRAINT " + enumCheck + " CHECK (" + quote(column.Name) + " IN " + textList(column.Type.Values) + ")"
	}
	return sql
}

func textList(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quoteText(value)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

func constraintName(name string) string {
	if name == "" {
		return ""
	}
	return "CONSTRAINT " + quote(name) + " "
}

func collateClause(collation string) string {
	switch collation {
	case "":
		return ""
	case "BINARY", "NOCASE", "RTRIM":
		return " COLLATE " + collation
	default:
		return " COLLATE " + quote(collation)
	}
}

func referencesClause(key *schema.ForeignKey) string {
	sql := "REFERENCES " + quote(key.Parent.Name)
	if len(key.ParentColumns) > 0 {
		sql += " " + nameList(key.ParentColumns)
	}
	if key.OnDelete != schema.NoAction {
		sql += " ON DELETE " + key.OnDelete.String()
	}
	if key.OnUpdate != schema.NoAction {
		sql += " ON UPDATE " + key.OnUpdate.String()
	}
	return spell.Words(sql, key.Options.SQLite.String(), string(key.Deferral))
}

func checkClause(check *schema.Check) string {
	return spell.Words(constraintName(check.Name)+"CHECK ("+check.Expression+")", check.Options.SQLite.String())
}

func partList(parts []schema.IndexPart) string {
	items := make([]string, len(parts))
	for i, part := range parts {
		switch {
		case part.Expression == "":
			items[i] = quote(part.Column)
		case part.Collation != "":
			items[i] = "(" + part.Expression + ")"
		default:
			items[i] = part.Expression
		}
		items[i] += collateClause(part.Collation)
		if part.Descending {
			items[i] += " DESC"
		}
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func createIndex(table string, index *schema.Index) string {
	sql := "CREATE INDEX "
	if index.Type == schema.Unique {
		sql = "CREATE UNIQUE INDEX "
	}
	sql += quote(index.Name) + " ON " + quote(table) + " " + partList(index.Parts)
	if index.Where != "" {
		sql += " WHERE " + index.Where
	}
	return sql
}

func dropObject(object *schema.Object) string {
	if object.Kind == schema.Setting {
		return settingSQL(object.Name, 0)
	}
	kind := map[schema.ObjectKind]string{schema.View: "VIEW", schema.Trigger: "TRIGGER", schema.VirtualTable: "TABLE"}[object.Kind]
	return "DROP " + kind + " " + quote(object.Name)
}
