package sqlite

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// finish settles what depends on the whole table: the spelling of names, and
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
	table, key := &p.table, schema.Index{Parts: p.key}
	resolveIndex(table, &key)
	if table.PrimaryKey = key.Columns(); table.PrimaryKey == nil {
		p.unknown = append(p.unknown, "PRIMARY KEY "+partList(key.Parts))
		return
	}
	first := table.Column(table.PrimaryKey[0])
	if p.keyOnColumn && key.Parts[0].Descending && declaration(first.Type) == "INTEGER" {
		key.Parts[0].Descending = false
		key.Options.SQLite.NotRowID = true
	}
	key.Name = table.PrimaryKeyName
	key.Options.SQLite.OnConflict = p.keyConflict
	table.SetPrimaryKey(key)
	alias := rowidAlias(table)
	switch {
	case alias == nil:
	case p.autoIncrement:
		alias.AutoIncrement = true
		if !alias.Nullable && !alias.Options.SQLite.Get().NotNull {
			alias.Options.SQLite = schema.Pack(schema.SQLiteColumn{NotNull: true})
		}
	case alias.Nullable:
		alias.AutoIncrement, alias.Numbering = true, rowidNumbering
	}
	if alias != nil || table.Options.WithoutRowID || table.Options.Strict {
		for _, name := range table.PrimaryKey {
			table.Column(name).Nullable = false
		}
	}
}

// rowidAlias returns the column that is another name for the rowid, or nil.
func rowidAlias(table *schema.Table) *schema.Column {
	if len(table.PrimaryKey) != 1 || table.Options.WithoutRowID || table.PrimaryKeyDetail.Options.SQLite.NotRowID {
		return nil
	}
	if column := table.Column(table.PrimaryKey[0]); column != nil && declaration(column.Type) == "INTEGER" {
		return column
	}
	return nil
}

// resolveColumns spells the names as the table does.
func resolveColumns(table *schema.Table, names []string) {
	for i, name := range names {
		if column := findColumn(table, name); column != nil {
			names[i] = column.Name
		}
	}
}

func resolveIndex(table *schema.Table, index *schema.Index) {
	for i := range index.Parts {
		part := &index.Parts[i]
		if part.Expression != "" {
			resolveExpression(table, &part.Expression)
		} else if column := findColumn(table, part.Column); column != nil {
			part.Column = column.Name
		} else {
			part.Column, part.Expression = "", "CAST("+quoteText(part.Column)+" AS TEXT)" // what SQLite made of it
		}
	}
	resolveExpression(table, &index.Where)
}

// resolveExpression makes SQL mean the same whatever the table comes to be
// called, and whatever columns it gains.
func resolveExpression(table *schema.Table, sql *string) {
	if strings.Contains(*sql, ".") {
		*sql = sqltext.Unqualify(schema.SQLite, *sql, table.Name)
	}
	for _, token := range slices.Backward(quotedText(table, *sql)) {
		*sql = (*sql)[:token.Start] + quoteText(token.Value()) + (*sql)[token.End():]
	}
}

// quotedText finds the words in double quotes that name no column. SQLite takes
// them for text.
func quotedText(table *schema.Table, sql string) (found []sqltext.Token) {
	if !strings.Contains(sql, `"`) {
		return nil
	}
	tokens := append(tokenize(sql), sqltext.Token{})
	var previous sqltext.Token
	for at, token := range tokens[:len(tokens)-1] {
		next := tokens[at+1]
		if token.Text[0] == '"' && !next.Is("(") && !next.Is(".") && !previous.Is("COLLATE") && !previous.Is("AS") &&
			findColumn(table, token.Value()) == nil && !slices.Contains(rowidNames, fold(token.Value())) {
			found = append(found, token)
		}
		previous = token
	}
	return found
}

var rowidNames = []string{"rowid", "_rowid_", "oid"}

// resolveParents spells each foreign key's parent as that table does, and names
// the columns of one that leaves them to its primary key.
func resolveParents(table *schema.Table, tables map[string]*schema.Table) {
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		if parent := tables[fold(key.Parent.Name)]; parent != nil {
			key.Parent = parent.ID()
			if key.ParentColumns == nil {
				key.ParentColumns = slices.Clone(parent.PrimaryKey)
			}
			resolveColumns(parent, key.ParentColumns)
		}
	}
}

// resolveObjects works out what each object needs, from the names that it mentions.
func resolveObjects(s *schema.Schema) {
	if len(s.Objects) == 0 {
		return
	}
	relations := map[string]string{}
	for i := range s.Tables {
		relations[fold(s.Tables[i].Name)] = s.Tables[i].Name
	}
	for _, object := range s.Objects {
		if isRelation(&object) {
			relations[fold(object.Name)] = object.Name
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		if name, ok := relations[fold(object.Table)]; ok {
			object.Table = name
		}
		object.DependsOn = nil
		for _, mention := range relationsIn(object) {
			name, ok := relations[fold(mention)]
			if need := (schema.Name{Name: name}); ok && (name != object.Name || object.Kind == schema.Trigger) && !slices.Contains(object.DependsOn, need) {
				object.DependsOn = append(object.DependsOn, need)
			}
		}
	}
}

// relationsIn lists the names that stand where a table or a view can.
func relationsIn(object *schema.Object) (names []string) {
	if object.Kind == schema.VirtualTable {
		return []string{parseVirtual(object.Definition).options["content"]}
	}
	if object.Kind == schema.Trigger {
		names = append(names, object.Table)
	}
	// inFrom says, for each depth of parentheses, whether a comma brings another table.
	inFrom, expected := []bool{false}, false
	for s := scan(object.Definition); !s.Done(); {
		depth := len(inFrom) - 1
		switch {
		case s.Accept("("):
			inFrom = append(inFrom, expected)
		case s.Accept(")"):
			inFrom, expected = inFrom[:max(depth, 1)], false
		case s.Accept(","):
			expected = inFrom[depth]
		case s.AtAny("SELECT", "WHERE", "GROUP", "ORDER", "WINDOW", "LIMIT", "VALUES", "SET", ";"):
			s.Next()
			inFrom[depth], expected = false, false
		case s.Accept("FROM"), s.Accept("JOIN"):
			inFrom[depth], expected = true, true
		case s.Accept("UPDATE", "OR"):
			s.Next()
			expected = true
		case s.Accept("INTO"), s.Accept("UPDATE"), s.Accept("IN") && !s.At("("):
			expected = true
		case s.At("("): // a list after IN
		case expected && isName(s.Peek()):
			names, expected = append(names, s.name().Value()), false
		default:
			s.Next()
		}
	}
	return names
}
