package inspect

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// finish resolves what depends on the whole table: the spelling of names, and
// what the primary key means for its columns.
func (p *tableParser) finish() {
	table := &p.table
	for i := range table.Indexes {
		resolveIndex(table, &table.Indexes[i])
	}
	for i := range table.ForeignKeys {
		resolveColumns(table, table.ForeignKeys[i].Columns)
	}
	for i := range table.Checks {
		resolveExpression(table, &table.Checks[i].Expression)
	}
	for i := range table.Columns {
		resolveExpression(table, &table.Columns[i].Generated)
	}
	if p.key != nil {
		p.finishKey()
	}
}

func (p *tableParser) finishKey() {
	table := &p.table
	key := schema.Index{Parts: p.key}
	resolveIndex(table, &key)
	if table.PrimaryKey = key.Columns(); table.PrimaryKey == nil {
		p.unknown = append(p.unknown, "PRIMARY KEY "+syntax.PartList(key.Parts))
		return
	}
	first := table.Column(table.PrimaryKey[0])
	if p.keyOnColumn && key.Parts[0].Descending && syntax.Declaration(first.Type) == "INTEGER" {
		key.Parts[0].Descending = false
		key.Options.SQLite.NotRowID = true
	}
	key.Name = table.PrimaryKeyName
	key.Options.SQLite.OnConflict = p.keyConflict
	table.SetPrimaryKey(key)
	alias := syntax.RowIDAlias(table)
	switch {
	case alias == nil:
	case p.autoIncrement:
		alias.AutoIncrement = true
		if !alias.Nullable && !alias.Options.SQLite.Get().NotNull {
			alias.Options.SQLite = schema.Pack(schema.SQLiteColumn{NotNull: true})
		}
	case alias.Nullable:
		alias.AutoIncrement = true
		alias.Numbering = syntax.RowIDNumbering
	}
	if alias != nil || table.Options.WithoutRowID || table.Options.Strict {
		for _, name := range table.PrimaryKey {
			table.Column(name).Nullable = false
		}
	}
}

// resolveColumns spells the names as the table does.
func resolveColumns(table *schema.Table, names []string) {
	for i, name := range names {
		if column := syntax.FindColumn(table, name); column != nil {
			names[i] = column.Name
		}
	}
}

func resolveIndex(table *schema.Table, index *schema.Index) {
	for i := range index.Parts {
		part := &index.Parts[i]
		if part.Expression != "" {
			resolveExpression(table, &part.Expression)
		} else if column := syntax.FindColumn(table, part.Column); column != nil {
			part.Column = column.Name
		} else {
			// SQLite takes a quoted name that is no column for text.
			part.Expression = "CAST(" + syntax.QuoteText(part.Column) + " AS TEXT)"
			part.Column = ""
		}
	}
	resolveExpression(table, &index.Where)
}

// resolveExpression makes SQL mean the same whatever the table comes to be
// called, and whatever columns it gains.
func resolveExpression(table *schema.Table, sql *string) {
	if strings.Contains(*sql, ".") {
		*sql = sqltext.SQLite.Unqualify(*sql, table.Name)
	}
	for _, token := range slices.Backward(syntax.QuotedText(table, *sql)) {
		*sql = (*sql)[:token.Start] + syntax.QuoteText(token.Value()) + (*sql)[token.End():]
	}
}

// ResolveParents spells each foreign key's parent as that table does, and names
// the columns of one that leaves them to its primary key.
func ResolveParents(table *schema.Table, tables map[string]*schema.Table) {
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		if parent := tables[syntax.Fold(key.Parent.Name)]; parent != nil {
			key.Parent = parent.ID()
			if key.ParentColumns == nil {
				key.ParentColumns = slices.Clone(parent.PrimaryKey)
			}
			resolveColumns(parent, key.ParentColumns)
		}
	}
}

// ResolveObjects works out what each object needs, from the names that it mentions.
func ResolveObjects(s *schema.Schema) {
	if len(s.Objects) == 0 {
		return
	}
	relations := map[string]string{}
	for i := range s.Tables {
		relations[syntax.Fold(s.Tables[i].Name)] = s.Tables[i].Name
	}
	for _, object := range s.Objects {
		if syntax.IsRelation(&object) {
			relations[syntax.Fold(object.Name)] = object.Name
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		if name, ok := relations[syntax.Fold(object.Table)]; ok {
			object.Table = name
		}
		object.DependsOn = nil
		for _, mention := range RelationsIn(object) {
			name, ok := relations[syntax.Fold(mention)]
			need := schema.Name{Name: name}
			isItself := name == object.Name && object.Kind != schema.Trigger
			if ok && !isItself && !slices.Contains(object.DependsOn, need) {
				object.DependsOn = append(object.DependsOn, need)
			}
		}
	}
}

// RelationsIn lists the names that stand where a table or a view can.
func RelationsIn(object *schema.Object) (names []string) {
	if object.Kind == schema.VirtualTable {
		return []string{syntax.ParseVirtual(object.Definition).Options["content"]}
	}
	if object.Kind == schema.Trigger {
		names = append(names, object.Table)
	}
	// inFrom says, for each depth of parentheses, whether a comma brings another table.
	inFrom := []bool{false}
	expected := false
	for s := sqltext.SQLite.Cursor(object.Definition); !s.Done(); {
		depth := len(inFrom) - 1
		switch {
		case s.Accept("("):
			inFrom = append(inFrom, expected)
		case s.Accept(")"):
			inFrom = inFrom[:max(depth, 1)]
			expected = false
		case s.Accept(","):
			expected = inFrom[depth]
		case s.AtAny("SELECT", "WHERE", "GROUP", "ORDER", "WINDOW", "LIMIT", "VALUES", "SET", ";"):
			s.Next()
			inFrom[depth] = false
			expected = false
		case s.Accept("FROM"), s.Accept("JOIN"):
			inFrom[depth] = true
			expected = true
		case s.Accept("UPDATE", "OR"):
			s.Next()
			expected = true
		case s.Accept("INTO"), s.Accept("UPDATE"), s.Accept("IN") && !s.At("("):
			expected = true
		case s.At("("): // a list after IN
		case expected && syntax.IsName(s.Peek()):
			names = append(names, syntax.TakeName(s).Value())
			expected = false
		default:
			s.Next()
		}
	}
	return names
}
