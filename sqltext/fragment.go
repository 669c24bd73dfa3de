package sqltext

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Quote makes a name safe to use in the engine's SQL.
func Quote(engine, name string) string {
	if engine == schema.MySQL {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteText makes text a string literal of the engine. For MySQL that is under
// the default sql_mode, in which a backslash escapes.
func QuoteText(engine, text string) string {
	if engine == schema.MySQL {
		text = strings.NewReplacer(`\`, `\\`, "\x00", `\0`).Replace(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// CheckExpression refuses SQL that could reach outside the parentheses that it
// is put in.
func CheckExpression(engine, sql string) error { return checkFragment(engine, sql, true) }

// CheckClause refuses SQL that could reach outside its item of a list.
func CheckClause(engine, sql string) error { return checkFragment(engine, sql, false) }

func checkFragment(engine, sql string, commas bool) error {
	tokens, err := Tokenize(engine, sql)
	if err != nil {
		return err
	}
	depth, end := 0, 0
	for _, token := range tokens {
		if depth, end = depth+token.nesting(), token.End(); depth < 0 {
			break
		}
		if token.Is(";") || token.Is("/*!") || token.Is("/*M!") || token.Is(`\`) || token.Is(",") && depth == 0 && !commas {
			return errors.New("it may not hold " + token.Text)
		}
	}
	if depth != 0 {
		return errors.New("its parentheses do not pair up")
	}
	if strings.TrimSpace(sql[end:]) != "" {
		return errors.New("it may not end with a comment")
	}
	return nil
}

func (t Token) nesting() int {
	switch {
	case t.Kind != Symbol:
		return 0
	case t.Text == "(":
		return 1
	case t.Text == ")":
		return -1
	default:
		return 0
	}
}

// Closing returns the position of the parenthesis that closes the one at open,
// or -1.
func Closing(tokens []Token, open int) int {
	depth := 0
	for at := open; at < len(tokens); at++ {
		if depth += tokens[at].nesting(); depth == 0 {
			return at
		}
	}
	return -1
}

// SplitList splits tokens at the commas that are outside parentheses.
func SplitList(tokens []Token) [][]Token {
	var items [][]Token
	depth, start := 0, 0
	for at, token := range tokens {
		if depth += token.nesting(); depth == 0 && token.Is(",") {
			items, start = append(items, tokens[start:at]), at+1
		}
	}
	return append(items, tokens[start:])
}

// Unwrap removes the parentheses that enclose all of the tokens.
func Unwrap(tokens []Token) []Token {
	for len(tokens) > 1 && tokens[0].Is("(") && Closing(tokens, 0) == len(tokens)-1 {
		tokens = tokens[1 : len(tokens)-1]
	}
	return tokens
}

// Span returns the SQL from the first of the tokens through the last.
func Span(sql string, tokens []Token) string {
	if len(tokens) == 0 {
		return ""
	}
	return sql[tokens[0].Start:tokens[len(tokens)-1].End()]
}

// Equivalent reports whether two pieces of SQL differ only in spacing, comments,
// enclosing parentheses, and the case and quoting of words and names.
func Equivalent(engine, a, b string) bool {
	if a == b {
		return true
	}
	first, errFirst := Tokenize(engine, a)
	second, errSecond := Tokenize(engine, b)
	return errFirst == nil && errSecond == nil && slices.EqualFunc(Unwrap(first), Unwrap(second), func(x, y Token) bool {
		switch {
		case x.Kind == Word && y.Kind == Word:
			return strings.EqualFold(x.Text, y.Text)
		case x.Kind == Identifier && y.Kind == Identifier && engine == schema.SQLite:
			// SQLite may read "x" as text, where case matters.
			return x.Value() == y.Value()
		case x.IsName() && y.Kind == Identifier:
			return x.Names(engine, y.Value())
		case x.Kind == Identifier:
			return y.Names(engine, x.Value())
		default:
			return x.Kind == y.Kind && x.Value() == y.Value()
		}
	})
}

// Names reports whether the token is this name, by the engine's rules of case.
func (t Token) Names(engine, name string) bool {
	switch {
	case !t.IsName():
		return false
	case engine != schema.Postgres:
		return strings.EqualFold(t.Value(), name)
	case t.Kind == Word:
		return strings.ToLower(t.Text) == name
	default:
		return t.Value() == name
	}
}

// Mentions reports whether the name occurs in the SQL, as a name.
func Mentions(engine, sql, name string) bool {
	tokens, _ := Tokenize(engine, sql)
	return slices.ContainsFunc(tokens, func(t Token) bool { return t.Names(engine, name) })
}

// Rewriter returns the function that renames a column in the engine's expressions.
func Rewriter(engine string) schema.Rewriter {
	return func(sql, oldName, newName string) string {
		tokens, _ := Tokenize(engine, sql)
		for at, token := range slices.Backward(tokens) {
			if token.Names(engine, oldName) && isColumnPosition(tokens, at) {
				sql = sql[:token.Start] + Quote(engine, newName) + sql[token.End():]
			}
		}
		return sql
	}
}

// isColumnPosition tells a column from a function, table, type or collation of
// the same name.
func isColumnPosition(tokens []Token, at int) bool {
	if at+1 < len(tokens) && (tokens[at+1].Is("(") || tokens[at+1].Is(".")) {
		return false
	}
	return at == 0 || !tokens[at-1].Is("::") && !tokens[at-1].Is("AS") && !tokens[at-1].Is("COLLATE")
}

// Unqualify removes the table's name from before its columns, so that the
// expression also works on a copy of the table or under an alias.
func Unqualify(engine, sql, table string) string {
	tokens, _ := Tokenize(engine, sql)
	for at := len(tokens) - 3; at >= 0; at-- {
		if tokens[at].Names(engine, table) && tokens[at+1].Is(".") && isColumnPosition(tokens, at+2) {
			sql = sql[:tokens[at].Start] + sql[tokens[at+2].Start:]
		}
	}
	return sql
}
