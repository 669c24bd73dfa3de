package inspect

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Parser keeps what one statement's parse can pass to the next. The zero value is ready.
type Parser struct {
	tokens []sqltext.Token
	items  [][]sqltext.Token
	types  map[string]schema.Type
}

// cursor is for SQL that the engine has accepted. The only fault that it can have is a last comment left open, which SQLite allows.
func (p *Parser) cursor(sql string) sqltext.Cursor {
	p.tokens, _ = sqltext.SQLite.AppendTokens(p.tokens[:0], sql)
	return sqltext.Cursor{SQL: sql, Rest: p.tokens}
}

// ParseType is [syntax.ParseType] with a cache.
func (p *Parser) ParseType(declared string) schema.Type {
	t, known := p.types[declared]
	if !known {
		t = syntax.ParseType(declared)
		if p.types == nil {
			p.types = map[string]schema.Type{}
		}
		p.types[declared] = t
	}
	return t
}

// tableParser reads CREATE TABLE. Checks, collations and generated columns
// exist only in that text.
type tableParser struct {
	sqltext.Cursor
	shared *Parser
	table  schema.Table
	// unknown holds the clauses that the model has no place for.
	unknown []string
	// keyOnColumn is set if PRIMARY KEY follows a column, and not the list of them.
	keyOnColumn, autoIncrement bool
	key                        []schema.IndexPart
	keyConflict                schema.Conflict
}

// ParseTable accounts for every clause: each is in the table, or among the unknown.
func (shared *Parser) ParseTable(name, sql string) (table schema.Table, unknown []string) {
	p := tableParser{Cursor: shared.cursor(sql), shared: shared, table: schema.Table{Name: name}}
	p.SkipTo("(")
	shared.items = sqltext.AppendList(shared.items[:0], p.Group())
	p.options()
	p.table.Columns = make([]schema.Column, 0, len(shared.items))
	for _, p.Rest = range shared.items {
		if syntax.AtConstraint(&p.Cursor) {
			p.constraints(nil)
		} else if syntax.IsName(p.Peek()) {
			p.column()
		}
		p.giveUp(p.Rest)
	}
	p.finish()
	return p.table, p.unknown
}

func (p *tableParser) giveUp(tokens []sqltext.Token) {
	if len(tokens) > 0 {
		p.unknown = append(p.unknown, sqltext.Span(p.SQL, tokens))
	}
	p.Rest = nil
}

func (p *tableParser) options() {
	for !p.Done() {
		switch {
		case p.Accept("WITHOUT", "ROWID"):
			p.table.Options.WithoutRowID = true
		case p.Accept("STRICT"):
			p.table.Options.Strict = true
		case !p.Accept(","):
			p.giveUp(p.Rest)
		}
	}
}

func (p *tableParser) column() {
	column := schema.Column{Name: p.Next().Value(), Nullable: true}
	start := p.Rest
	for syntax.IsName(p.Peek()) && !p.At("GENERATED", "ALWAYS", "AS") &&
		!p.AtAny("NOT", "NULL", "DEFAULT", "PRIMARY", "CONSTRAINT", "UNIQUE", "CHECK", "COLLATE", "REFERENCES", "AS", "DEFERRABLE") {
		p.Next()
	}
	p.Group()
	declared := p.Since(start)
	isOneQuotedWord := len(start) == len(p.Rest)+1 && start[0].Kind != sqltext.Word
	if isOneQuotedWord && slices.Contains(syntax.StrictTypes, strings.ToUpper(start[0].Value())) {
		declared = start[0].Value() // SQLite unquotes these
	}
	if strings.EqualFold(declared[max(len(declared)-len("ALWAYS"), 0):], "ALWAYS") {
		p.giveUp(start) // SQLite may cut that word off the type
	}
	column.Type = p.shared.ParseType(declared)
	p.table.Columns = append(p.table.Columns, column)
	p.constraints(&p.table.Columns[len(p.table.Columns)-1])
}

// constraints reads those of a column or, with none, of the table. There SQLite
// needs no comma between them.
func (p *tableParser) constraints(column *schema.Column) {
	for !p.Done() {
		start := p.Rest
		name := ""
		if p.Accept("CONSTRAINT") {
			name = p.Next().Value()
		}
		switch {
		case p.Accept("PRIMARY", "KEY"):
			p.primaryKey(name, column)
		case p.Accept("UNIQUE"):
			index := schema.Index{Name: name, Type: schema.Unique, Constraint: true, Parts: p.keyParts(column)}
			index.Options.SQLite.OnConflict = p.conflictClause()
			p.table.Indexes = append(p.table.Indexes, index)
		case p.Accept("CHECK"):
			p.check(name, column)
		case p.At("REFERENCES") && column != nil:
			p.foreignKey(name, []string{column.Name})
		case p.Accept("FOREIGN", "KEY"):
			p.foreignKey(name, p.Names())
		case column != nil && p.Accept("NOT", "NULL"):
			column.Nullable = false
			if conflict := p.conflictClause(); conflict != "" || name != "" {
				column.Options.SQLite = schema.Pack(schema.SQLiteColumn{NotNull: true, Name: name, OnConflict: conflict})
			}
		case column != nil && p.attribute(column):
			if name != "" {
				p.unknown = append(p.unknown, "the name in "+p.Since(start))
			}
		default:
			p.giveUp(start)
		}
	}
}

// attribute reads a clause of a column that has no use for a name.
func (p *tableParser) attribute(column *schema.Column) bool {
	switch {
	case p.Accept("NULL"):
		p.conflictClause()
	case p.Accept("DEFAULT"):
		size := 1
		if p.At("(") {
			size = sqltext.Closing(p.Rest, 0) + 1
		} else if p.AtAny("+", "-") || syntax.IsBlob(p.Rest) {
			size = 2
		}
		value := p.Take(size)
		if len(syntax.Unwrap(value)) == 0 {
			return false
		}
		column.Default = syntax.ParseDefault(p.SQL, syntax.Unwrap(value), column.Type)
		column.DefaultNative = ""
		if typed := sqltext.Span(p.SQL, value); typed != syntax.DefaultSQL(column) || column.Default.Kind == schema.NoDefault {
			column.DefaultNative = typed
		}
	case p.Accept("COLLATE"):
		if column.Collation = collationName(p.Next().Value()); column.Collation == "BINARY" {
			column.Collation = ""
		}
	case p.Accept("GENERATED", "ALWAYS", "AS"), p.Accept("AS"):
		column.Generated = expression(p.SQL, p.Group())
		column.Stored = p.Accept("STORED")
		p.Accept("VIRTUAL")
	case len(p.table.ForeignKeys) > 0:
		return p.deferral(&p.table.ForeignKeys[len(p.table.ForeignKeys)-1])
	default:
		return false
	}
	return true
}

func collationName(name string) string {
	if upper := strings.ToUpper(name); upper == "BINARY" || upper == "NOCASE" || upper == "RTRIM" {
		return upper
	}
	return name
}

func expression(sql string, tokens []sqltext.Token) string {
	return sqltext.Span(sql, syntax.Unwrap(tokens))
}

func (p *tableParser) conflictClause() schema.Conflict {
	if !p.Accept("ON", "CONFLICT") {
		return ""
	}
	return schema.Conflict(strings.ToUpper(p.Next().Text))
}

func (p *tableParser) keyParts(column *schema.Column) []schema.IndexPart {
	if column != nil {
		return schema.PartsOf(column.Name)
	}
	tokens := p.Group()
	if last := len(tokens) - 1; last > 0 && tokens[last].Is("AUTOINCREMENT") {
		tokens = tokens[:last]
		p.autoIncrement = true
	}
	return indexParts(p.SQL, tokens)
}

func (p *tableParser) primaryKey(name string, column *schema.Column) {
	p.table.PrimaryKeyName = name
	p.key = p.keyParts(column)
	p.keyOnColumn = column != nil
	if p.keyOnColumn && !p.Accept("ASC") {
		p.key[0].Descending = p.Accept("DESC")
	}
	p.keyConflict = p.conflictClause()
	p.autoIncrement = p.Accept("AUTOINCREMENT") || p.autoIncrement
}

func (p *tableParser) check(name string, column *schema.Column) {
	tokens := p.Group()
	if name == syntax.EnumCheck && column != nil && column.Type.Equal(schema.Type{Kind: schema.Text}) {
		if values := enumValues(column.Name, p.Over(tokens)); values != nil {
			column.Type = schema.Type{Kind: schema.Enum, Values: values}
			return
		}
	}
	check := schema.Check{Name: name, Expression: expression(p.SQL, tokens)}
	check.Options.SQLite.OnConflict = p.conflictClause()
	p.table.Checks = append(p.table.Checks, check)
}

// enumValues reads `column IN ('a', 'b')`, and gives nil for anything else.
func enumValues(column string, s *sqltext.Cursor) (values []string) {
	if !syntax.SameName(s.Next().Value(), column) || !s.Accept("IN") {
		return nil
	}
	for _, item := range sqltext.SplitList(s.Group()) {
		if len(item) != 1 || item[0].Kind != sqltext.String || !s.Done() {
			return nil
		}
		values = append(values, item[0].Value())
	}
	return values
}

func (p *tableParser) foreignKey(name string, columns []string) {
	p.Accept("REFERENCES")
	key := schema.ForeignKey{Name: name, Columns: columns, Parent: schema.Name{Name: p.Next().Value()}}
	key.ParentColumns = p.Names()
	for {
		switch {
		case p.Accept("ON", "DELETE"):
			key.OnDelete = p.action()
		case p.Accept("ON", "UPDATE"):
			key.OnUpdate = p.action()
		case p.Accept("ON", "INSERT"):
			key.Options.SQLite.OnInsert = p.action().String()
		case p.Accept("MATCH"):
			key.Options.SQLite.Match = strings.ToUpper(p.Next().Text)
		default:
			p.deferral(&key)
			p.table.ForeignKeys = append(p.table.ForeignKeys, key)
			return
		}
	}
}

func (p *tableParser) action() schema.Action {
	for _, action := range []schema.Action{schema.NoAction, schema.Cascade, schema.Restrict, schema.SetNull, schema.SetDefault} {
		if p.Accept(strings.Fields(action.String())...) {
			return action
		}
	}
	p.giveUp(p.Rest)
	return schema.NoAction
}

func (p *tableParser) deferral(key *schema.ForeignKey) bool {
	never := p.Accept("NOT", "DEFERRABLE")
	if !never && !p.Accept("DEFERRABLE") {
		return false
	}
	switch deferred := !p.Accept("INITIALLY", "IMMEDIATE") && p.Accept("INITIALLY", "DEFERRED"); {
	case never:
		key.Deferral = schema.Immediate
	case deferred:
		key.Deferral = schema.Deferred
	default:
		key.Deferral = schema.Deferrable
	}
	return true
}

// indexParts reads a list of columns or expressions, each with its collation and order.
func indexParts(sql string, tokens []sqltext.Token) (parts []schema.IndexPart) {
	for _, item := range sqltext.SplitList(tokens) {
		var part schema.IndexPart
		if last := len(item) - 1; last > 0 && (item[last].Is("ASC") || item[last].Is("DESC")) {
			part.Descending = item[last].Is("DESC")
			item = item[:last]
		}
		item = syntax.Unwrap(item)
		if end := len(item) - 2; end > 0 && item[end].Is("COLLATE") && isOperand(item[:end]) {
			part.Collation = collationName(item[end+1].Value())
			item = syntax.Unwrap(item[:end])
		}
		if len(item) == 1 && syntax.IsName(item[0]) {
			part.Column = item[0].Value()
		} else {
			part.Expression = expression(sql, item)
		}
		parts = append(parts, part)
	}
	return parts
}

// isOperand reports whether a COLLATE after the tokens would apply to them all.
func isOperand(tokens []sqltext.Token) bool {
	last := len(tokens) - 1
	isCall := tokens[0].IsName() && !tokens[0].Is("NOT") && sqltext.At(tokens, 1).Is("(") && sqltext.Closing(tokens, 1) == last
	return last == 0 || sqltext.Closing(tokens, 0) == last || isCall
}

// ParseIndex reads CREATE INDEX. It returns false for a clause that it does not know.
func (shared *Parser) ParseIndex(name, sql string, table *schema.Table) (schema.Index, bool) {
	s := shared.cursor(sql)
	index := schema.Index{Name: name}
	if s.At("CREATE", "UNIQUE") {
		index.Type = schema.Unique
	}
	s.SkipTo("(")
	index.Parts = indexParts(sql, s.Group())
	if s.Accept("WHERE") {
		index.Where = expression(sql, s.Take(len(s.Rest)))
	}
	resolveIndex(table, &index)
	return index, s.Done()
}
