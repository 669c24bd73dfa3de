package sqltext

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// CheckExpression refuses SQL that could reach outside the parentheses that it is put in.
func (l *Lexicon) CheckExpression(sql string) error { return l.checkFragment(sql, true) }

// CheckClause refuses SQL that could reach outside its item of a list.
func (l *Lexicon) CheckClause(sql string) error { return l.checkFragment(sql, false) }

func (l *Lexicon) checkFragment(sql string, allowCommas bool) error {
	tokens, err := l.Tokenize(sql)
	if err != nil {
		return err
	}
	var depth, end int
	for _, token := range tokens {
		depth += token.nesting()
		end = token.End()
		if depth < 0 {
			break
		}
		if token.IsAny(";", "/*!", "/*M!", `\`) || token.Is(",") && depth == 0 && !allowCommas {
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

// Equivalent reports whether two pieces of SQL differ only in spacing, comments, enclosing parentheses, and the case and quoting of
// words and names.
func (l *Lexicon) Equivalent(a, b string) bool {
	if a == b {
		return true
	}
	first, errFirst := l.Tokenize(a)
	second, errSecond := l.Tokenize(b)
	return errFirst == nil && errSecond == nil && slices.EqualFunc(Unwrap(first), Unwrap(second), l.sameToken)
}

func (l *Lexicon) sameToken(a, b Token) bool {
	switch {
	case a.Kind == Identifier && b.Kind == Identifier && l.QuotedNamesMayBeText:
		return a.Value() == b.Value()
	case a.IsName():
		return l.Names(b, l.NameOf(a))
	default:
		return a.Kind == b.Kind && a.Value() == b.Value()
	}
}

// Mentions reports whether the name occurs in the SQL, as a name.
func (l *Lexicon) Mentions(sql, name string) bool {
	return sql != "" && slices.ContainsFunc(l.Tokens(sql), func(token Token) bool { return l.Names(token, name) })
}

// Has reports whether the SQL holds the phrase outside parentheses. See [StartsWith].
func (l *Lexicon) Has(sql, phrase string) bool {
	if sql == "" {
		return false
	}
	tokens := l.Tokens(sql)
	return Find(tokens, phrase) < len(tokens)
}

// Without removes the phrase that [Lexicon.Has] finds.
func (l *Lexicon) Without(sql, phrase string) string {
	tokens := l.Tokens(sql)
	at := Find(tokens, phrase)
	if at == len(tokens) {
		return sql
	}
	after := tokens[at+len(strings.Fields(phrase)):]
	return strings.TrimSpace(Span(sql, tokens[:at]) + " " + Span(sql, after))
}

// Edit puts Text in place of the bytes from Start to End.
type Edit struct {
	Start, End int
	Text       string
}

// Replace returns the edit that puts text in place of the token.
func (t Token) Replace(text string) Edit { return Edit{Start: t.Start, End: t.End(), Text: text} }

// Rewrite calls change for each token of the SQL, and makes the edits that it returns with true. An edit that overlaps the one before
// is left out.
func (l *Lexicon) Rewrite(sql string, change func(tokens []Token, at int) (Edit, bool)) string {
	var out strings.Builder
	tokens := l.Tokens(sql)
	done := 0
	for at := range tokens {
		if edit, ok := change(tokens, at); ok && edit.Start >= done {
			out.WriteString(sql[done:edit.Start])
			out.WriteString(edit.Text)
			done = edit.End
		}
	}
	return out.String() + sql[done:]
}

// RenameColumn renames a column in an expression. It is a [schema.Rewriter].
func (l *Lexicon) RenameColumn(sql, oldName, newName string) string {
	quoted := l.Quote(newName)
	return l.Rewrite(sql, func(tokens []Token, at int) (Edit, bool) {
		return tokens[at].Replace(quoted), l.Names(tokens[at], oldName) && isColumnPosition(tokens, at)
	})
}

var _ schema.Rewriter = Standard.RenameColumn

// isColumnPosition tells a column from a function, table, type or collation of the same name.
func isColumnPosition(tokens []Token, at int) bool {
	return at < len(tokens) && !At(tokens, at+1).IsAny("(", ".") && !At(tokens, at-1).IsAny("::", "AS", "COLLATE")
}

// Unqualify removes the table's name from before its columns, so that the expression also works on a copy of the table or under an
// alias.
func (l *Lexicon) Unqualify(sql, table string) string {
	return l.Rewrite(sql, func(tokens []Token, at int) (Edit, bool) {
		qualifies := At(tokens, at+1).Is(".") && l.Names(tokens[at], table) && isColumnPosition(tokens, at+2)
		return Edit{Start: tokens[at].Start, End: At(tokens, at+2).Start}, qualifies
	})
}
