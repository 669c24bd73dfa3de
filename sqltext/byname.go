package sqltext

import "github.com/schemactl/schemactl/schema"

func Tokenize(engine, sql string) ([]Token, error) { return For(engine).Tokenize(sql) }
func AppendTokens(tokens []Token, engine, sql string) ([]Token, error) {
	return For(engine).AppendTokens(tokens, sql)
}
func Quote(engine, name string) string           { return For(engine).Quote(name) }
func QuoteText(engine, text string) string       { return For(engine).QuoteText(text) }
func CheckExpression(engine, sql string) error   { return For(engine).CheckExpression(sql) }
func CheckClause(engine, sql string) error       { return For(engine).CheckClause(sql) }
func Equivalent(engine, a, b string) bool        { return For(engine).Equivalent(a, b) }
func Mentions(engine, sql, name string) bool     { return For(engine).Mentions(sql, name) }
func Rewriter(engine string) schema.Rewriter     { return For(engine).RenameColumn }
func Unqualify(engine, sql, table string) string { return For(engine).Unqualify(sql, table) }
func (t Token) Names(engine, name string) bool   { return For(engine).Names(t, name) }
