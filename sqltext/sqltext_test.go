package sqltext

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/schema"
)

const lite, pg, my = schema.SQLite, schema.Postgres, schema.MySQL

func TestTranslate(t *testing.T) {
	table := &schema.Table{Columns: []schema.Column{{Name: "Size"}, {Name: "n"}, {Name: "ok", Type: schema.Type{Kind: schema.Boolean}}}}
	for _, c := range []struct{ from, sql, to, want string }{
		{lite, `[size] IN ('s','m') AND n != 0`, pg, `"Size" IN ('s', 'm') AND "n" <> 0`},
		{pg, `(("Size")::text = ANY ((ARRAY['s'::character varying, 'm'::character varying])::text[]))`, my, "(`Size`) IN ('s', 'm')"},
		{pg, `(n >= (0)::numeric)`, lite, `"n" >= (0)`},
		{my, "(`Size` <> _utf8mb4'a\\\\b')", pg, `"Size" <> 'a\b'`},
		{lite, `length(size) > 1`, my, "char_length(`Size`) > 1"},
		{lite, `ok IN (0, 1)`, pg, `"ok" IN ('0', '1')`},
		{my, "length(`Size`) > 1", pg, ""},
		{lite, `n / 2 > 1`, my, ""},
		{lite, `size LIKE 'a%'`, pg, ""},
		{lite, `size || 'x' <> ''`, my, ""},
		{pg, `(n)::integer > 0`, lite, ""},
		{pg, `"Size" ~ '^a'`, lite, ""},
	} {
		if got, ok := Translate(c.sql, c.from, c.to, table); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.sql, c.to, got, c.want)
		}
	}
}

func TestFragmentsStayInTheirPlace(t *testing.T) {
	for _, c := range []struct {
		engine, sql string
		ok          bool
	}{
		{lite, `n > 0 AND s <> ');--'`, true},
		{pg, `s <> $x$);$x$`, true},
		{lite, `1); DROP TABLE t; --`, false},
		{lite, `1) OR (1`, false},
		{lite, `1 -- the rest`, false},
		{my, `'a\'`, false},
		{my, `1 /*! ) */`, false},
		{pg, `1 \gexec`, false},
	} {
		if err := For(c.engine).CheckExpression(c.sql); (err == nil) != c.ok {
			t.Errorf("%s: %v", c.sql, err)
		}
	}
	if For(my).CheckClause("INVISIBLE, DROP COLUMN n") == nil {
		t.Error("a clause reached the next item")
	}
}

func TestRewriterRenamesOnlyTheColumn(t *testing.T) {
	got := For(lite).RenameColumn(`date(Date) > 'date' AND CAST([date] AS date)`, "date", "day")
	if want := `date("day") > 'date' AND CAST("day" AS date)`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzTokens(f *testing.F) {
	for _, seed := range []string{`a 'b''c' "d" [e] -- f`, `$x$ $x$ e'\'' 1.e+5 /* /* */ */`, "`a``b` = ANY (ARRAY[1]::int[]) /*!1 x */"} {
		f.Add(seed)
	}
	table := &schema.Table{Columns: []schema.Column{{Name: "a"}}}
	f.Fuzz(func(t *testing.T, text string) {
		for _, engine := range []string{"", lite, pg, my} {
			tokens, _ := For(engine).Tokenize(text)
			for _, token := range tokens {
				token.Value()
				if text[token.Start:token.End()] != token.Text {
					t.Fatalf("%s: a token is not where it says", engine)
				}
			}
			for _, quoted := range []string{For(engine).Quote(text), For(engine).QuoteText(text)} {
				if tokens, err := For(engine).Tokenize(quoted); err != nil || len(tokens) != 1 || tokens[0].Value() != text {
					t.Fatalf("%s: %s is not one token with that value", engine, quoted)
				}
			}
			translated, ok := Translate(text, engine, my, table)
			if ok && For(engine).CheckExpression(text) == nil && !strings.Contains(text, "::") {
				if err := For(my).CheckExpression(translated); err != nil {
					t.Fatalf("%s: %q became %q: %v", engine, text, translated, err)
				}
			}
		}
	})
}
