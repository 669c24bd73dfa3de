package mysql_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return string(text)
}

func readScript(t *testing.T, server *testdb.Server, script string) *mysql.Throwaway {
	t.Helper()
	source, err := mysql.ReadScript(t.Context(), server.URL, "schema.sql", strings.NewReader(script))
	must(t, err)
	t.Cleanup(func() { must(t, source.Close()) })
	return source
}

// largeEdits change testdata/large.sql one after another. Each is pairs of old and new text.
var largeEdits = []struct {
	name  string
	pairs []string
}{
	{"columns", []string{
		"id int unsigned NOT NULL AUTO", "id bigint unsigned NOT NULL AUTO", "customer_id int unsigned", "customer_id bigint unsigned",
		"'basic','plus',", "'trial','basic','plus',", "'sms','post'", "'sms','fax','post'",
		"bio text,", "bio mediumtext, colour varchar(9) DEFAULT 'red',",
		"score tinyint DEFAULT -1", "score smallint NOT NULL DEFAULT 0", "hidden int INVISIBLE",
		"hidden int", "amount varchar(10)", "amount decimal(6,0)",
		"code varchar(12) NOT NULL", "code varchar(70) NOT NULL", "CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP",
	}},
	{"expressions", []string{
		"'@', -1)) VIRTUAL", "'@', 1)) STORED", "price * 1.2) STORED", "price * 1.25) VIRTUAL", "'s','m','l'", "'s','m','l','xl'",
		"stock >= 0", "stock >= 1", "INTERVAL 1 YEAR", "INTERVAL 2 YEAR", "lower(name)", "upper(name)",
		"CONSTRAINT has_at CHECK (email LIKE '%@%')",
		"CONSTRAINT has_at CHECK (email REGEXP '.@.'), CONSTRAINT loose CHECK (score > -5) /*!80016 NOT ENFORCED */",
	}},
	{"indexes and keys", []string{
		"name(10) DESC, score", "name(20), score DESC", "/*!80000 INVISIBLE */ /*M!100600 IGNORED */", "COMMENT 'seen'",
		"KEY about (bio)", "KEY about (bio) /*!80000 WITH PARSER ngram */", "PRIMARY KEY (name(50))", "PRIMARY KEY (name(60) DESC)",
		"lasts time(2),", "lasts time(2), KEY by_customer (customer_id, amount),", "customer (id) ON DELETE CASCADE", "customer (id)",
		"PRIMARY KEY (n)", "PRIMARY KEY (entry, n), KEY (n)",
	}},
	{"table options and partitions", []string{
		"utf8mb4_unicode_ci ROW_FORMAT=DYNAMIC STATS_PERSISTENT=1 COMMENT='People'",
		"utf8mb4_bin ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=8 MAX_ROWS=500",
		"DEFAULT CHARSET=latin1", "DEFAULT CHARSET=utf8mb4", "COMMENT 'busy'", ", PARTITION later VALUES LESS THAN MAXVALUE",
		"PARTITION BY LIST COLUMNS (zone) (PARTITION north VALUES IN ('a','b'), PARTITION south VALUES IN ('c'))", "ENGINE=MyISAM",
		"KEY (n)\n) DEFAULT CHARSET=utf8mb4", "KEY (n)\n) DEFAULT CHARSET=utf8mb4 PARTITION BY HASH (n) PARTITIONS 3",
	}},
	{"objects", []string{
		"net * 1.2", "net * 1.1", "size <> 'l'", "size <> 'xl'", "ALGORITHM=MERGE SQL SECURITY INVOKER ", "", " WITH CHECK OPTION", "",
		"MODIFIES SQL DATA", "SQL SECURITY INVOKER", "'bought '", "'sold '",
		"SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT'", "SET sql_mode = 'ANSI_QUOTES'",
		"@purchases + 1;", "@purchases + 1;\nCREATE TRIGGER purchase_first AFTER INSERT ON purchase FOR EACH ROW PRECEDES " +
			"purchase_log SET @first = 1;\n" +
			"CREATE TRIGGER purchase_between AFTER INSERT ON purchase FOR EACH ROW FOLLOWS purchase_log SET @between = 1;",
	}},
	{"order of triggers, and drops", []string{
		"FOR EACH ROW PRECEDES purchase_log", "FOR EACH ROW", "FOLLOWS purchase_log", "PRECEDES purchase_log", "  ratio double(9,4),\n", "",
		"CREATE VIEW cheap (item) AS SELECT code FROM priced WHERE total < 5;", "CREATE TABLE cheap (item int) DEFAULT CHARSET=utf8mb4;",
	}},
}

const keptRows = `SELECT c.id, email, name, tier, flags, active, mask + 0, hex(bio), updated, p.id, replaces, amount, lasts, p.code, price,
	(SELECT count(*) FROM audit), (SELECT count(*) FROM visit), (SELECT count(*) FROM region), (SELECT name FROM place)
	FROM customer c JOIN purchase p ON customer_id = c.id JOIN product USING (code, shop) ORDER BY 1`

// One database follows the edits there and back by sync, and another by printed SQL.
func TestLargeSchemaThroughEdits(t *testing.T) {
	slow(t)
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		scripts, names := []string{testdata(t, "large.sql")}, []string{"first"}
		for _, edit := range largeEdits {
			script := scripts[len(scripts)-1]
			for pair := range slices.Chunk(edit.pairs, 2) {
				if !strings.Contains(script, pair[0]) {
					t.Fatalf("%s: the schema lacks %q", edit.name, pair[0])
				}
				script = strings.Replace(script, pair[0], pair[1], 1)
			}
			scripts, names = append(scripts, script), append(names, edit.name)
		}
		synced, scripted := create(t, server, ""), create(t, server, "")
		var rows string
		for step, version := range []int{0, 1, 2, 3, 4, 5, 6, 0} {
			source, fresh := readScript(t, server, scripts[version]), create(t, server, scripts[version])
			synced.sync(source, prune)
			same(t, "after sync: "+names[version], fresh.catalog(), synced.catalog())

			plan, err := schemasync.Diff(t.Context(), fresh.DB, scripted.DB, prune)
			must(t, err)
			sql, err := plan.SQL()
			must(t, err)
			must(t, scripted.client(sql))
			same(t, "after the printed SQL: "+names[version], fresh.catalog(), scripted.catalog())
			inSync(t, fresh.DB, scripted.DB, prune)

			if step == 0 {
				must(t, synced.client(testdata(t, "rows.sql")))
				rows = synced.rows(keptRows)
			}
			synced.expect(keptRows, rows)
		}
		synced.exec("INSERT INTO customer (email) VALUES ('next@x.example')")
		synced.expect("SELECT max(id) FROM customer", "91")
	})
}

func (db *database) contents() (all []string) {
	db.t.Helper()
	for _, table := range []string{"customer", "product", "purchase", "place", "visit", "region", "audit"} {
		all = append(all, db.rows("SELECT * FROM "+table+" ORDER BY 1, 2"))
	}
	return append(all, db.rows("SELECT hidden FROM customer ORDER BY id"),
		db.rows("SELECT CAST(weight AS DOUBLE) FROM product ORDER BY code"))
}

func large(t *testing.T, server *testdb.Server) *database {
	t.Helper()
	return create(t, server, testdata(t, "large.sql")+testdata(t, "rows.sql"))
}

// A copy has every value as it was stored, and its triggers have not fired on the rows.
func TestCopies(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		original := large(t, server)
		check := func(t *testing.T, copied *database) {
			same(t, "catalog", original.catalog(), copied.catalog())
			same(t, "rows", original.contents(), copied.contents())
			if result := copied.load(original.DB, prune); result.Changed() {
				t.Errorf("a second load changed something: %+v", result.Tables)
			}
			copied.exec("INSERT INTO customer (email) VALUES ('next@x.example')")
			copied.expect("SELECT max(id) FROM customer", "91")
		}
		t.Run("load", func(t *testing.T) {
			copied := create(t, server, "")
			copied.load(original.DB, schemasync.Options{})
			check(t, copied)
		})
		t.Run("our dump through the client", func(t *testing.T) {
			var dump bytes.Buffer
			_, err := schemasync.Dump(t.Context(), &dump, original.DB, mysql.Offline(), schemasync.Options{})
			must(t, err)
			check(t, create(t, server, dump.String()))
		})
	})
}

func TestLargeSchemaOnTheOtherServer(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		other := testdb.First(t, map[testdb.Engine]testdb.Engine{testdb.MySQL: testdb.MariaDB, testdb.MariaDB: testdb.MySQL}[server.Engine])
		original, copied := large(t, server), create(t, other, "")
		plan, err := schemasync.Diff(t.Context(), original.DB, copied.DB, prune)
		must(t, err)
		_, advice, found := strings.Cut(strings.Join(plan.Notes.Lines(), "\n"), "may fail to compare text with product; ")
		if !found {
			t.Fatalf("the notes do not name the procedure's collation: %q", plan.Notes)
		}
		advice, _, _ = strings.Cut(advice, " before")
		copied.exec(advice)
		copied.DB = open(t, copied.url)
		result := copied.load(original.DB, schemasync.Options{})
		same(t, "rows", original.contents(), copied.contents())
		if server.Engine == testdb.MySQL &&
			!strings.Contains(strings.Join(result.Plan.Notes.Lines(), "\n"), "index by_lower is not carried to MariaDB") {
			t.Errorf("the notes do not name the functional index: %q", result.Plan.Notes)
		}
		if again := copied.load(original.DB, prune); again.Changed() {
			t.Errorf("a second load changed something: %+v", again.Tables)
		}
		copied.exec("CALL restock('fern', @total); INSERT INTO purchase (customer_id, amount) VALUES (1, '1')")
		copied.expect("SELECT (SELECT item FROM cheap), (SELECT stock FROM product WHERE code = 'fern'), count(*) FROM audit", "fern,4,3")
	})
}

// Normalize gives what Inspect will, for a schema that the target does not have yet.
func TestNormalizeForetellsInspect(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		typed := func(name string, t schema.Type, d schema.Default) schema.Column {
			return schema.Column{Name: name, Type: t, Default: d, Nullable: true}
		}
		literal := func(value string) schema.Default { return schema.Default{Kind: schema.Literal, Value: value} }
		table := schema.Table{Name: "everything", Comment: "it's \\ é", PrimaryKey: []string{"text"}}
		for _, kind := range schema.Kinds() {
			column := typed(string(kind), schema.Type{Kind: kind}, schema.Default{})
			if kind == schema.Enum {
				column.Type.Values = []string{"a", "A", `b\`}
			}
			table.Columns = append(table.Columns, column)
		}
		table.Columns = append(table.Columns,
			typed("five", schema.Type{Kind: schema.Integer}, schema.Default{Kind: schema.Expression, Value: "(5)"}),
			typed("sum", schema.Type{Kind: schema.Integer}, schema.Default{Kind: schema.Expression, Value: "1+2"}),
			typed("price", schema.Type{Kind: schema.Decimal, Precision: 5, Scale: 2}, literal("1.5")),
			typed("tiny", schema.Type{Kind: schema.Float}, literal("0.000000010")),
			typed("yes", schema.Type{Kind: schema.Boolean}, literal("true")),
			typed("words", schema.Type{Kind: schema.Text}, literal("a'b\n\\")),
			typed("document", schema.Type{Kind: schema.JSONB}, literal(`{"a":1}`)),
			typed("bytes", schema.Type{Kind: schema.Blob}, literal("00FF")),
			typed("instant", schema.Type{Kind: schema.DateTimeTZ}, literal("2031-03-04T10:00:00+05:30")),
			typed("now", schema.Type{Kind: schema.DateTimeTZ, Coarseness: 3}, schema.Default{Kind: schema.Now}),
			typed("today", schema.Type{Kind: schema.Date}, schema.Default{Kind: schema.Now}),
			typed("clock", schema.Type{Kind: schema.Time}, schema.Default{Kind: schema.CurrentTime}),
			typed("random", schema.Type{Kind: schema.UUID}, schema.Default{Kind: schema.RandomUUID}),
			typed("native", schema.Type{Kind: schema.Other, Native: "MEDIUMINT  UNSIGNED"}, schema.Default{}),
			typed("huge", schema.Type{Kind: schema.Decimal, Precision: 100, Scale: 40}, schema.Default{}),
			typed("wide1", schema.Type{Kind: schema.String, Length: 10000}, schema.Default{}),
			typed("wide2", schema.Type{Kind: schema.String, Length: 10000}, schema.Default{}),
			schema.Column{Name: "twice", Type: schema.Type{Kind: schema.BigInt}, Nullable: true, Generated: "five*2"})
		table.Indexes = []schema.Index{
			{Parts: schema.PartsOf("string", "words")}, {Type: schema.Unique, Constraint: true, Parts: schema.PartsOf("blob", "uuid")},
			{Name: "primary", Parts: schema.PartsOf("five")}, {Type: schema.Fulltext, Parts: schema.PartsOf("words")},
		}
		table.Checks = []schema.Check{{Expression: "five NOT BETWEEN 1 AND 2 OR words IN ('s','m')"}}
		child := schema.Table{
			Name: "child", Columns: []schema.Column{typed("a", schema.Type{Kind: schema.UUID}, schema.Default{}),
				typed("b", schema.Type{Kind: schema.Text}, schema.Default{})},
			ForeignKeys: []schema.ForeignKey{{Columns: []string{"b"}, Parent: table.ID(),
				ParentColumns: []string{"text"}, OnDelete: schema.Restrict}},
		}
		db := create(t, server, "")
		foretold := db.sync(static(table, child), prune).Plan.To
		found, err := db.Inspect(t.Context())
		must(t, err)
		for _, change := range schema.Diff(found, foretold) {
			t.Errorf("Normalize and Inspect differ: %s", schemasync.Describe(change))
		}
		db.exec("INSERT INTO everything (text) VALUES ('k')")
		db.expect("SELECT five, sum, price, tiny = 1e-8, yes, words, hex(bytes), instant, twice FROM everything",
			"5,3,1.50,1,1,a'b\n\\,00FF,2031-03-04 04:30:00.000000,10")
	})
}
