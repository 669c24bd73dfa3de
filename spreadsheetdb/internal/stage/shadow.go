package stage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// A shadow is a table as the scratch database has it: with the constraints that
// it can check, and one more column.

// ordinalColumn numbers the saved rows from 1. It is NULL in a new row.
const ordinalColumn = "__schemactl_row"

func ordinal() schema.Column {
	return schema.Column{Name: ordinalColumn, Type: schema.Type{Kind: schema.BigInt}, Nullable: true}
}

func shadowName(name schema.Name) schema.Name { return schema.Name{Name: name.String()} }

// translate rewrites SQL in place, and reports whether the scratch database can run it.
func (s *Stage) translate(table *schema.Table, sql *string) bool {
	from := s.Schema.Engine
	to := s.planner().Engine().Name
	if *sql == "" || from == to {
		return true
	}
	translated, ok := sqltext.Translate(*sql, from, to, table)
	if ok {
		*sql = translated
	}
	return ok || from == ""
}

func (s *Stage) shadowColumn(table *schema.Table, column *schema.Column) schema.Column {
	shadow := schema.Column{Name: column.Name, Type: column.Type, Nullable: column.Nullable, Default: column.Default}
	shadow.Type.Native = ""
	if shadow.Type.Kind == schema.Enum && slices.ContainsFunc(shadow.Type.Values, hasNUL) {
		shadow.Type = schema.Type{Kind: schema.Text}
	}
	if shadow.Default.Kind == schema.Expression && !s.translate(table, &shadow.Default.Value) {
		shadow.Default = schema.Default{}
	}
	if s.Schema.Engine == s.planner().Engine().Name {
		shadow.Collation = column.Collation
	} else if column.Type.Kind.IsText() && strings.HasSuffix(cmp.Or(column.Collation, table.Options.Collation), "_ci") {
		shadow.Collation = "NOCASE"
	}
	return shadow
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }

// bareShadow can hold any rows of a saved table. It keeps only what gives empty
// cells their defaults.
func (s *Stage) bareShadow(table *schema.Table) schema.Table {
	shadow := schema.Table{Name: shadowName(table.ID()).Name}
	for i := range table.Columns {
		if table.Columns[i].Generated == "" {
			column := s.shadowColumn(table, &table.Columns[i])
			column.Nullable = column.Nullable || column.Default.Kind == schema.NoDefault
			shadow.Columns = append(shadow.Columns, column)
		}
	}
	shadow.Columns = append(shadow.Columns, ordinal())
	return shadow
}

// shadow returns the shadows of some tables, with the foreign keys among them.
func (s *Stage) shadow(of *schema.Schema, wanted func(schema.Name) bool) *schema.Schema {
	shadow := new(schema.Schema)
	for i := range of.Tables {
		if table := of.Tables[i].Clone(); wanted(table.ID()) {
			table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return !wanted(key.Parent) })
			shadow.Tables = append(shadow.Tables, s.shadowTable(&table))
		}
	}
	return shadow
}

func (s *Stage) shadowTable(table *schema.Table) schema.Table {
	shadow := schema.Table{Name: shadowName(table.ID()).Name, PrimaryKey: table.PrimaryKey}
	for i := range table.Columns {
		column := &table.Columns[i]
		copied := s.shadowColumn(table, column)
		if copied.Generated = column.Generated; !s.translate(table, &copied.Generated) {
			copied.Generated = ""
			copied.Nullable = true
		}
		copied.AutoIncrement = column.AutoIncrement && slices.Equal(table.PrimaryKey, []string{column.Name})
		shadow.Columns = append(shadow.Columns, copied)
	}
	shadow.Columns = append(shadow.Columns, ordinal())
	for _, index := range table.Indexes {
		checkable := index.Type == schema.Unique && s.translate(table, &index.Where)
		for i, part := range index.Parts {
			index.Parts[i] = schema.IndexPart{Column: part.Column, Expression: part.Expression, Prefix: part.Prefix}
			if s.Schema.Engine == s.planner().Engine().Name {
				index.Parts[i].Collation = part.Collation
			}
			checkable = checkable && s.translate(table, &index.Parts[i].Expression)
		}
		if checkable {
			shadow.Indexes = append(shadow.Indexes, schema.Index{Type: schema.Unique, Parts: index.Parts, Where: index.Where})
		}
	}
	for _, key := range table.ForeignKeys {
		shadow.ForeignKeys = append(shadow.ForeignKeys,
			schema.ForeignKey{Name: key.Name, Columns: key.Columns, Parent: shadowName(key.Parent), ParentColumns: key.ParentColumns})
	}
	for _, check := range table.Checks {
		if s.translate(table, &check.Expression) {
			shadow.Checks = append(shadow.Checks, schema.Check{Name: check.Name, Expression: check.Expression})
		}
	}
	return shadow
}

// referredIndexes indexes the columns of a bare shadow that foreign keys refer to. The search for orphans comes before
// the shadow has its keys, and would otherwise read the whole table for each child.
func referredIndexes(of *schema.Schema, parent schema.Name, shadow *schema.Table) []schema.Index {
	var indexes []schema.Index
	for i := range of.Tables {
		for _, key := range of.Tables[i].ForeignKeys {
			isMissing := func(name string) bool { return shadow.Column(name) == nil }
			isSame := func(index schema.Index) bool { return slices.Equal(index.Columns(), key.ParentColumns) }
			if key.Parent == parent && !slices.ContainsFunc(key.ParentColumns, isMissing) && !slices.ContainsFunc(indexes, isSame) {
				indexes = append(indexes, schema.Index{Type: schema.Regular, Parts: schema.PartsOf(key.ParentColumns...)})
			}
		}
	}
	return indexes
}
