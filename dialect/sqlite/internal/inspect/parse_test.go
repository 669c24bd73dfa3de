package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// engineView creates a table t, and returns its text and what the pragmas say of it.
func engineView(ctx context.Context, sql string) (stored string, facts []string, err error) {
	c, err := conn.Connect(conn.PrivateDatabase)
	if err != nil {
		return "", nil, err
	}
	defer c.Close()
	if err := c.Run(ctx, sql); err != nil {
		return "", nil, err
	}
	err = c.Query(ctx, `SELECT sql FROM sqlite_master WHERE name = 't'
		UNION ALL SELECT json_array(wr, strict) FROM pragma_table_list('t')
		UNION ALL SELECT json_array(hex(name), hex(upper(type)), "notnull" OR pk, pk, hidden) FROM pragma_table_xinfo('t')
		UNION ALL SELECT DISTINCT json_array(hex(x.name), hex(upper(x.coll)))
			FROM pragma_index_list('t') i, pragma_index_xinfo(i.name) x WHERE x.key
		UNION ALL SELECT json_array(seq, hex("table"), hex("from"), hex("to"), on_update, on_delete) FROM pragma_foreign_key_list('t')`,
		func(values []row.Value) error {
			facts = append(facts, values[0].Text())
			return nil
		})
	if err != nil || len(facts) == 0 {
		return "", nil, fmt.Errorf("no table: %w", err)
	}
	return facts[0], slices.Sorted(slices.Values(facts[1:])), nil
}

// FuzzParseTable holds the parser to the engine: a table that is written from
// what it read is the same table, unless it says that it met something unknown.
func FuzzParseTable(f *testing.F) {
	for _, body := range []string{
		`(a)`,
		`(a, b GENERATOD ALWAYS AS (1))`,
		`(s CHECK(('','')))`,
		`(id INTEGER PRIMARY KEY AUTOINCREMENT, 'b' "my type"(3, -4) NULL DEFAULT -1.5e3, [c d] DEFAULT x'0A' COLLATE rtrim)`,
		`(a INT CONSTRAINT n NOT NULL ON CONFLICT IGNORE UNIQUE ON CONFLICT FAIL, b AS (a || ')') STORED,
			generated TEXT GENERATED ALWAYS AS (1) VIRTUAL)`,
		`(a TEXT, b INT, PRIMARY KEY (b DESC, "A" COLLATE nocase) UNIQUE ('a') CHECK (t.a <> "x") ON CONFLICT ABORT) WITHOUT ROWID, STRICT`,
		`(a REFERENCES p (x) ON DELETE SET NULL MATCH full NOT NULL DEFERRABLE INITIALLY DEFERRED, b,
			CONSTRAINT k FOREIGN KEY (b, a) REFERENCES q NOT DEFERRABLE)`,
		"(a integer primary key desc /* , */, `b` boolean default 'f', c default (datetime('now')), d default word -- )\n)",
		`(size TEXT CONSTRAINT enum_values CHECK (size IN ('s', 'm')), n DEFAULT (+ 1), o DEFAULT CURRENT_TIME)`,
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		sql := "CREATE TABLE t " + body
		var p Parser
		p.ParseTable("t", sql) // whatever it is given, it must not panic
		p.ParseIndex("i", sql, &schema.Table{})
		RelationsIn(&schema.Object{Definition: body})
		syntax.ParseVirtual(body)
		syntax.CommentsIn(sql)
		if !strings.HasPrefix(body, "(") || strings.ContainsAny(body, ";\x00") {
			return
		}
		stored, facts, err := engineView(t.Context(), sql)
		if err != nil {
			return
		}
		table, unknown := p.ParseTable("t", stored)
		if len(unknown) > 0 {
			return
		}
		written := syntax.CreateCommentedTable("t", &table, syntax.CommentsIn(stored))
		_, again, err := engineView(t.Context(), written)
		if diff := cmp.Diff(facts, again); err != nil || diff != "" {
			t.Fatalf("%s\nbecame %s\n%v\n%s", sql, written, err, diff)
		}
		if reread, _ := p.ParseTable("t", written); !cmp.Equal(table, reread) {
			t.Fatalf("%s\nreads back as another table:\n%s", sql, cmp.Diff(table, reread))
		}
	})
}
