package sqltext

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

var (
	queryWords = strings.Fields("SELECT DISTINCT FROM WHERE JOIN INNER LEFT OUTER CROSS ON USING AS GROUP BY HAVING ORDER ASC DESC " +
		"UNION ALL EXISTS")
	aggregates = []string{"count", "sum", "min", "max"}
	// notAliases are the words that may follow a table, and that are not portable.
	notAliases = strings.Fields("NATURAL FULL RIGHT LIMIT OFFSET FETCH WINDOW EXCEPT INTERSECT STRAIGHT_JOIN INDEXED USE FORCE IGNORE " +
		"FOR WITH TABLESAMPLE PARTITION")
)

// TranslateView writes the statement that creates a view on another engine. It reports false unless the query has only joins,
// subqueries, UNION, grouping, and what [Translate] takes. s has the tables and views that the query names. restyle, if it is not nil,
// gives the name that each table, column and alias has on the other engine.
//
// Engines also differ on types and collations, which the text does not show, so compare the rows on both sides.
func TranslateView(view *schema.Object, from, to string, s *schema.Schema, restyle func(name string) string) (string, bool) {
	tokens, ok := portableTokens(view.Definition, from, to)
	for len(tokens) > 0 && tokens[len(tokens)-1].Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	c := Cursor{Rest: tokens}
	c.SkipTo("VIEW")
	c.Next()
	c.Name()
	columns := c.Names()
	if !ok || !c.Accept("AS") || view.Namespace != "" {
		return "", false
	}
	if restyle == nil {
		restyle = func(name string) string { return name }
	}
	v := viewTranslator{translator: translator{from: from, to: to, table: &schema.Table{}, tokens: Unwrap(c.Rest)}, restyle: restyle}
	v.learnNames(s, view)
	query, ok := v.join(v.token)
	head := "CREATE VIEW " + For(to).Quote(restyle(view.Name))
	if len(columns) > 0 {
		for i := range columns {
			columns[i] = restyle(columns[i])
		}
		head += " " + For(to).QuoteList(columns)
	}
	return head + " AS " + query, ok && (to == schema.SQLite || v.groupsStrictly())
}

type viewTranslator struct {
	translator
	restyle func(name string) string
	// relations holds the tables and views that the query reads, by each folded name and alias that it has for them.
	relations map[string]*schema.Table
	// declared holds, by their folded names, the spellings of those names and of the aliases of columns.
	declared map[string]string
}

func (v *viewTranslator) fold(token Token) string { return For(v.from).Fold(For(v.from).NameOf(token)) }

func isKeyword(token Token) bool { return token.IsAny(queryWords...) || token.IsAny(portableWords...) }

func (v *viewTranslator) learnNames(s *schema.Schema, itself *schema.Object) {
	v.relations = map[string]*schema.Table{}
	v.declared = map[string]string{}
	declare := func(token Token, spelling string) {
		if v.declared[v.fold(token)] == "" {
			v.declared[v.fold(token)] = spelling
		}
	}
	for at, token := range v.tokens {
		previous := At(v.tokens, at-1)
		next := At(v.tokens, at+1)
		if !token.IsName() || isKeyword(token) || token.IsAny(notAliases...) {
			continue
		}
		if previous.Is("AS") || previous.Is(")") && !next.Is("(") && v.endsSubquery(at-1) {
			declare(token, For(v.from).NameOf(token))
		}
		table := v.relationNamed(token, s, itself)
		if table == nil || !previous.IsAny("FROM", "JOIN", ",", "(") || next.IsAny(".", "(") {
			continue
		}
		v.relations[v.fold(token)] = table
		declare(token, table.Name)
		if next.Is("AS") {
			next = At(v.tokens, at+2)
		}
		if next.IsName() && !isKeyword(next) && !next.IsAny(notAliases...) {
			v.relations[v.fold(next)] = table
			declare(next, For(v.from).NameOf(next))
		}
	}
}

// endsSubquery reports whether the parenthesis closes a query in FROM.
func (v *viewTranslator) endsSubquery(end int) bool {
	for at := range end {
		if v.tokens[at].Is("(") && At(v.tokens, at+1).Is("SELECT") && Closing(v.tokens, at) == end {
			return At(v.tokens, at-1).IsAny("FROM", "JOIN", ",", "(")
		}
	}
	return false
}

// relationNamed gives a view as a table whose columns are all the names in its definition.
func (v *viewTranslator) relationNamed(token Token, s *schema.Schema, itself *schema.Object) *schema.Table {
	lexicon := For(v.from)
	for i := range s.Tables {
		if table := &s.Tables[i]; table.Namespace == "" && lexicon.Names(token, table.Name) {
			return table
		}
	}
	for _, object := range s.Objects {
		if object.Kind != schema.View || object.Namespace != "" || object.Name == itself.Name || !lexicon.Names(token, object.Name) {
			continue
		}
		view := &schema.Table{Name: object.Name}
		for _, word := range lexicon.Tokens(object.Definition) {
			if word.IsName() && !isKeyword(word) {
				view.Columns = append(view.Columns, schema.Column{Name: lexicon.NameOf(word)})
			}
		}
		return view
	}
	return nil
}

func (v *viewTranslator) token(at int) (string, bool) {
	token := v.tokens[at]
	next := At(v.tokens, at+1)
	if token.IsAny("SELECT", "WHERE", "ON", "AND", "OR", "THEN", "ELSE", "HAVING", "BY") {
		v.boolean = false
	}
	switch {
	case token.Is("JOIN") && !At(v.tokens, at-1).IsAny("CROSS", "INNER", "LEFT", "OUTER") && !v.hasCondition(at):
		return "CROSS JOIN", true
	case token.IsAny(queryWords...):
		return strings.ToUpper(token.Text), !token.Is("DISTINCT") || !next.Is("ON")
	case token.Is("."):
		return ".", true
	case token.IsAny(aggregates...) && next.Is("("):
		v.boolean = false
		inside, _ := Group(v.tokens[at:])
		return strings.ToLower(token.Text), len(SplitList(inside)) == 1
	case !token.IsName() || isKeyword(token) || token.Is("LIKE") || next.Is("(") || token.Kind == Word && next.Kind == String:
		return v.translator.token(at)
	}
	name := v.nameAt(at)
	return For(v.to).Quote(v.restyle(name)), name != ""
}

// hasCondition reports whether ON or USING follows what is joined. MySQL writes a comma as a JOIN with neither.
func (v *viewTranslator) hasCondition(join int) bool {
	c := Cursor{Rest: v.tokens[join+1:]}
	c.Until("ON", "USING", "JOIN", "WHERE", "GROUP", "ORDER", "UNION", ")")
	return c.AtAny("ON", "USING")
}

// nameAt returns a name as its table or alias spells it, or nothing if that is not known for sure.
func (v *viewTranslator) nameAt(at int) string {
	token := v.tokens[at]
	previous := At(v.tokens, at-1)
	declared := v.declared[v.fold(token)]
	if At(v.tokens, at+1).Is(".") || previous.IsAny("AS", "FROM", "JOIN") {
		return declared
	}
	var owner *schema.Table
	if previous.Is(".") {
		owner = v.relations[v.fold(At(v.tokens, at-2))]
	}
	name := ""
	for _, table := range v.relations {
		found := slices.IndexFunc(table.Columns, func(column schema.Column) bool { return For(v.from).Names(token, column.Name) })
		if found < 0 || owner != nil && table != owner {
			continue
		}
		if name != "" && name != table.Columns[found].Name {
			return ""
		}
		name = table.Columns[found].Name
		v.boolean = table.Columns[found].Type.Kind == schema.Boolean
	}
	if name == "" {
		return declared
	}
	return name
}

// groupsStrictly reports whether each query that groups selects, outside its aggregates, only columns that it groups by. SQLite and
// MariaDB let it select others.
func (v *viewTranslator) groupsStrictly() bool {
	for at, token := range v.tokens {
		if !token.Is("SELECT") {
			continue
		}
		c := Cursor{Rest: v.tokens[at:]}
		query := c.Until("UNION", ")")
		selected, aggregated := v.plainColumns(query[1:Find(query, "FROM")])
		grouping := query[Find(query, "GROUP BY"):]
		grouped, _ := v.plainColumns(grouping[:Find(grouping, "HAVING", "ORDER BY")])
		isUngrouped := func(name string) bool { return !slices.Contains(grouped, name) }
		if (aggregated || len(grouping) > 0) && slices.ContainsFunc(selected, isUngrouped) {
			return false
		}
	}
	return true
}

// plainColumns returns the folded names of the columns outside aggregates and subqueries, and reports whether there is an aggregate.
func (v *viewTranslator) plainColumns(tokens []Token) (names []string, aggregated bool) {
	for at := 0; at < len(tokens); at++ {
		switch token := tokens[at]; {
		case token.IsAny(aggregates...) && At(tokens, at+1).Is("("):
			aggregated = true
			at = max(at, Closing(tokens, at+1))
		case token.Is("(") && At(tokens, at+1).Is("SELECT"):
			at = max(at, Closing(tokens, at))
		case token.IsName() && !isKeyword(token) && !At(tokens, at+1).IsAny(".", "(") && !At(tokens, at-1).Is("AS"):
			names = append(names, v.fold(token))
		}
	}
	return names, aggregated
}
