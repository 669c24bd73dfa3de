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
		{lite, `n IS NOT size OR n IS 1`, pg, `"n" IS DISTINCT FROM "Size" OR "n" IS NOT DISTINCT FROM 1`},
		{lite, `n IS NOT size`, my, "NOT (`n` <=> `Size`)"},
		{pg, `(n IS DISTINCT FROM 1)`, lite, `"n" IS NOT 1`},
		{lite, `n NOT NULL AND size ISNULL AND n IS NOT NULL`, pg, `"n" IS NOT NULL AND "Size" IS NULL AND "n" IS NOT NULL`},
		{lite, `(JSON_VALID("size") OR "size" IS NULL)`, pg, `"Size" IS NULL OR CAST("Size" AS json) IS NOT NULL`},
		{lite, `NOT json_valid(size)`, my, "NOT json_valid(`Size`)"},
		{lite, `(strftime('%s', 'now'))`, my, "unix_timestamp()"},
		{lite, `NOT json_valid(size)`, pg, ""},
		{lite, `n IS NOT size + 1`, pg, ""},
		{lite, `n BETWEEN 1 AND n IS size`, pg, ""},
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

func TestTranslateDefault(t *testing.T) {
	for _, c := range []struct {
		from, sql string
		want      schema.DefaultKind
	}{
		{lite, `(STRFTIME('%Y-%m-%d %H:%M:%f', 'NOW'))`, schema.Now},
		{pg, `timezone('utc'::text, now())`, schema.Now},
		{pg, `(now())::date`, schema.CurrentDate},
		{my, `utc_timestamp(6)`, schema.Now},
		{my, `curtime()`, schema.CurrentTime},
		{lite, `datetime('now', '+1 day')`, ""},
		{lite, `datetime(0)`, ""},
		{lite, `strftime('%Y-%M-%d', 'now')`, ""},
	} {
		if got, ok := TranslateDefault(c.sql, c.from); got != c.want || ok != (c.want != "") {
			t.Errorf("%s: got %q", c.sql, got)
		}
	}
}

var shop = &schema.Schema{
	Tables: []schema.Table{
		{Name: "Buyer", Columns: []schema.Column{{Name: "ID"}, {Name: "name"}, {Name: "ok", Type: schema.Type{Kind: schema.Boolean}}}},
		{Name: "sale", Columns: []schema.Column{{Name: "id"}, {Name: "buyer"}, {Name: "total"}}},
	},
	Objects: []schema.Object{{Kind: schema.View, Name: "sums", Definition: "CREATE VIEW sums AS SELECT sum(total) AS Paid FROM sale"}},
}

func TestTranslateView(t *testing.T) {
	for _, c := range []struct{ from, query, want string }{
		{my, "select `b`.`name` AS `who` from (`sale` `s` join `Buyer` `b` on((`b`.`id` = `s`.`buyer`))) where (`b`.`ok` = 1)",
			`SELECT "b"."name" AS "who" FROM ("sale" "s" JOIN "Buyer" "b" ON (("b"."ID" = "s"."buyer"))) WHERE ("b"."ok" = '1')`},
		{my, "select count(0) AS `n` from (`sale` join `Buyer`)", `SELECT count(0) AS "n" FROM ("sale" CROSS JOIN "Buyer")`},
		{lite, "select Buyer, SUM(total) as t from SALE group by buyer order by T",
			`SELECT "buyer", sum("total") AS "t" FROM "sale" GROUP BY "buyer" ORDER BY "t"`},
		{lite, "select x.paid from (select paid from sums) x", `SELECT "x"."Paid" FROM (SELECT "Paid" FROM "sums") "x"`},
		{lite, "select buyer, max(total) from sale", ""},
		{lite, "select total from sale natural join buyer", ""},
		{lite, "select total from sale limit 1", ""},
		{lite, "select avg(total) from sale", ""},
		{lite, "select sum(total) over () from sale", ""},
		{lite, "select rowid from sale", ""},
		{lite, "select 1 from missing", ""},
	} {
		got, ok := TranslateView(&schema.Object{Name: "v", Definition: "CREATE VIEW v AS " + c.query}, c.from, pg, shop, nil)
		if ok != (c.want != "") || ok && got != `CREATE VIEW "v" AS `+c.want {
			t.Errorf("%s: got %s (%v)", c.query, got, ok)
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
			TranslateDefault(text, engine)
			TranslateView(&schema.Object{Definition: "CREATE VIEW v AS SELECT " + text}, engine, pg, shop, nil)
			translated, ok := Translate(text, engine, my, table)
			if ok && For(engine).CheckExpression(text) == nil && !strings.Contains(text, "::") {
				if err := For(my).CheckExpression(translated); err != nil {
					t.Fatalf("%s: %q became %q: %v", engine, text, translated, err)
				}
			}
		}
	})
}
