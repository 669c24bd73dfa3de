package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// reversals pairs the phrase that starts an action with the action that takes it back.
// A %s there stands for the name that follows the phrase.
var reversals = []struct{ phrase, undo string }{
	{"ADD CONSTRAINT", "DROP CONSTRAINT %s"},
	{"ADD MAPPING FOR", "DROP MAPPING FOR %s"},
	{"ADD TABLE ONLY", "DROP TABLE ONLY %s"},
	{"ADD TABLE", "DROP TABLE %s"},
	{"ADD TABLES IN SCHEMA", "DROP TABLES IN SCHEMA %s"},
	{"SET DEFAULT", "DROP DEFAULT"},
	{"DROP DEFAULT", "DROP DEFAULT"},
	{"SET NOT NULL", "DROP NOT NULL"},
	{"SET STATISTICS", "SET STATISTICS -1"},
	{"SET STORAGE", "SET STORAGE EXTENDED"},
	{"SET COMPRESSION", "SET COMPRESSION DEFAULT"},
	{"SET (", "RESET (n_distinct, n_distinct_inherited)"},
	{"OWNED BY", "OWNED BY NONE"},
	{"REPLICA IDENTITY", "REPLICA IDENTITY DEFAULT"},
	{"CLUSTER ON", "SET WITHOUT CLUSTER"},
	{"ENABLE ROW", "DISABLE ROW LEVEL SECURITY"},
	{"FORCE ROW", "NO FORCE ROW LEVEL SECURITY"},
	{"ENABLE TRIGGER", "DISABLE TRIGGER %s"},
	{"DISABLE TRIGGER", "ENABLE TRIGGER %s"},
	{"ENABLE REPLICA TRIGGER", "ENABLE TRIGGER %s"},
	{"ENABLE ALWAYS TRIGGER", "ENABLE TRIGGER %s"},
	{"DISABLE RULE", "ENABLE RULE %s"},
	{"ENABLE REPLICA RULE", "ENABLE RULE %s"},
	{"ENABLE ALWAYS RULE", "ENABLE RULE %s"},
}

// PublicComment is the comment that the schema public comes with.
const PublicComment = "standard public schema"

// UndoSQL takes back a statement that completes a definition, or a table setting. It is "" for any other statement.
func UndoSQL(sql string) string {
	tokens := lexicon.Tokens(sql)
	before := func(phrases ...string) string { return sqltext.Span(sql, tokens[:sqltext.Find(tokens, phrases...)]) }
	hasSeveralActions := sqltext.Find(tokens, ",") < len(tokens) && !sqltext.StartsWith(tokens, "ALTER TEXT SEARCH CONFIGURATION")
	switch {
	case hasSeveralActions:
		return ""
	case sqltext.StartsWith(tokens, "COMMENT ON SCHEMA public IS"):
		return CommentSQL("SCHEMA public", PublicComment)
	case sqltext.StartsWith(tokens, "COMMENT ON") && lexicon.Has(sql, "IS"):
		return before("IS") + " IS NULL"
	case sqltext.StartsWith(tokens, "ALTER EVENT TRIGGER") && sqltext.At(tokens, 4).IsAny("ENABLE", "DISABLE"):
		return sqltext.Span(sql, tokens[:4]) + " ENABLE"
	case sqltext.StartsWith(tokens, "ALTER INDEX IF EXISTS") && lexicon.Has(sql, "RENAME TO"):
		usual, _ := LeadingName(tokens[4:])
		given := schema.Name{Namespace: usual.Namespace, Name: lexicon.NameOf(tokens[len(tokens)-1])}
		return Alter("INDEX IF EXISTS", given, "RENAME TO "+lexicon.Quote(usual.Name))
	case !sqltext.StartsWith(tokens, alterable...):
		return ""
	}
	for _, reversal := range reversals {
		if at := sqltext.Find(tokens, reversal.phrase); at < len(tokens) {
			after := tokens[at+len(strings.Fields(reversal.phrase)):]
			_, rest := LeadingName(after)
			name := sqltext.Span(sql, after[:len(after)-len(rest)])
			return sqltext.Span(sql, tokens[:at]) + " " + strings.Replace(reversal.undo, "%s", name, 1)
		}
	}
	return ""
}

var alterable = []string{
	"ALTER TABLE", "ALTER VIEW", "ALTER MATERIALIZED VIEW", "ALTER INDEX", "ALTER SEQUENCE", "ALTER DOMAIN", "ALTER STATISTICS",
	"ALTER PUBLICATION", "ALTER TEXT SEARCH CONFIGURATION",
}
