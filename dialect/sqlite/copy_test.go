package sqlite_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// copies returns a database that a load of the file has made, and one that the shell has restored from a dump of it.
func (f file) copies() []file {
	f.t.Helper()
	loaded := newFile(f.t)
	_, err := loaded.load(f, upsert)
	must(f.t, err)
	return []file{loaded, f.restored()}
}

func (f file) restored() file {
	f.t.Helper()
	var dump bytes.Buffer
	_, err := schemasync.Dump(f.t.Context(), &dump, f, sqlite.Offline(), upsert)
	must(f.t, err)
	restored := newFile(f.t)
	restored.mustShell(dump.String())
	return restored
}

const animals = `CREATE TABLE d (k TEXT PRIMARY KEY); INSERT INTO d (rowid, k) VALUES (2, 'fox'), (3, 'owl');
	CREATE VIRTUAL TABLE f USING fts5(k); INSERT INTO f (rowid, k) SELECT rowid, k FROM d`

const foundByIndex = "SELECT d.k || '=' || f.k FROM f JOIN d ON d.rowid = f.rowid ORDER BY 1"

func TestCopyKeepsHiddenRowIDs(t *testing.T) {
	source := newFile(t, animals, `CREATE TABLE plain (rowid TEXT); INSERT INTO plain (oid, rowid) VALUES (-4, 'a'), (0, 'b'), (70, 'c')`)
	for _, copied := range source.copies() {
		copied.want(foundByIndex, "fox=fox", "owl=owl")
		copied.want("SELECT oid, rowid FROM plain", "-4|a", "0|b", "70|c")
		copied.wantLoad(source, upsert, 0, 0, 7, 0)
	}
}

func TestNeededRowIDsInAStoredTable(t *testing.T) {
	source := newFile(t, animals)
	f := newFile(t, animals)
	source.exec("INSERT INTO d (rowid, k) VALUES (9, 'elk'); INSERT INTO f (rowid, k) VALUES (9, 'elk')")
	f.wantLoad(source, upsert, 2, 0, 4, 0)
	f.want(foundByIndex, "elk=elk", "fox=fox", "owl=owl")

	for _, rows := range []string{"(1, 'fox')", "(2, 'ant')"} {
		other := newFile(t, strings.Replace(animals, "(2, 'fox'), (3, 'owl')", rows, 1))
		other.wantRefusal(source, upsert, "by rowid", "--mode mirror")
		_, err := other.load(source, mirror)
		must(t, err)
		other.want(foundByIndex, "elk=elk", "fox=fox", "owl=owl")
	}
}

func TestLoadRefreshesATextIndexWithNoTriggers(t *testing.T) {
	f := newFile(t, `CREATE TABLE note (id INTEGER PRIMARY KEY, body TEXT); INSERT INTO note VALUES (1, 'red');
		CREATE VIRTUAL TABLE search USING fts5(body, content=note, content_rowid=id); INSERT INTO search (search) VALUES ('rebuild')`)
	f.wantLoad(f.sheets(sheet("note", "id,body", "1,blue", "2,red")), upsert, 1, 1, 0, 0)
	f.want("SELECT rowid FROM search('red')", "2")
}

func TestVirtualTablesThatKeepTheirRowsToThemselves(t *testing.T) {
	source := newFile(t, shelves, "CREATE VIRTUAL TABLE words USING fts5(body, content='')")
	newFile(t).wantLoad(source, upsert, 2, 0, 0, 0)
	source.exec("INSERT INTO words VALUES ('only here')")
	f := newFile(t)
	_, err := f.load(source, upsert)
	wantError(t, err, "virtual table words does not give back its rows", "--exclude words")
	f.wantLoad(source, schemasync.Options{Exclude: []string{"words"}}, 2, 0, 0, 0)
}

func TestCopyOfPolygons(t *testing.T) {
	source := newFile(t, `CREATE VIRTUAL TABLE plot USING geopoly(owner);
		INSERT INTO plot (rowid, _shape, owner) VALUES (4, '[[0,0],[2,0],[0,2],[0,0]]', 'Ann')`)
	f := newFile(t)
	f.wantLoad(source, upsert, 1, 0, 0, 0)
	f.want("SELECT rowid, owner, geopoly_area(_shape) FROM plot", "4|Ann|2")
}

func TestFTS4IsRefusedByNameAndDumped(t *testing.T) {
	source := newFile(t)
	source.mustShell("CREATE VIRTUAL TABLE docs USING fts4(body TEXT, tokenize porter);" +
		"INSERT INTO docs (docid, body) VALUES (6, 'foxes');")
	_, err := newFile(t).load(source, upsert)
	wantError(t, err, "docs", "no such module: fts4", "--exclude")
	if found := source.restored().mustShell("SELECT docid FROM docs WHERE docs MATCH 'fox';"); found != "6\n" {
		t.Errorf("the restored index finds %q", found)
	}
}

func TestCollationOfAnApplication(t *testing.T) {
	source := newFile(t) // uint is one of the shell's own
	source.mustShell("CREATE TABLE k (code TEXT COLLATE uint PRIMARY KEY, v INT, w INT); INSERT INTO k VALUES ('a10', 1, 1), ('a9', 2, 2);")
	_, err := newFile(t).load(source, upsert)
	wantError(t, err, "no such collation sequence: uint", "--exclude")
	if found := source.restored().mustShell("SELECT code FROM k ORDER BY code;"); found != "a9\na10\n" {
		t.Errorf("the restored table holds %q", found)
	}
}

// Whatever a column's affinity, text that is loaded reads back as it was, or as the number that it is in a column of numbers.
func TestAffinityChangesNoText(t *testing.T) {
	declared := []string{"", "ANY", "STRING", "UUID", "JSON", "JSONB", "INTERVAL", "POINT", "MONEY", "CHARINT", "ENUM", "BYTEA", "DATE"}
	texts := []string{"007", "1.50", "1e3", " 7", "7 ", "+7", "-0", "0.0", ".5", "5.", "0x10", "1e999", "9223372036854775808",
		"0.1234567890123456789", "12345678901234567890123456789012", "7", "1.5", "x"}
	for _, typ := range declared {
		f := newFile(t, "CREATE TABLE t (a "+typ+")")
		s, err := f.Inspect(t.Context())
		must(t, err)
		if s.Tables[0].Columns[0].Type.Kind.IsNumber() {
			continue
		}
		for _, text := range texts {
			cell := dialect.Sheet{Table: schema.Name{Name: "t"}, Columns: []string{"a"}, Rows: [][]row.Value{{row.NewText(text)}}}
			if _, err := f.load(dialect.Static{Schema: s, Sheets: []dialect.Sheet{cell}}, mirror); err != nil {
				wantError(t, err, "t row 1 (a)")
			} else if got := f.query("SELECT CAST(a AS TEXT) FROM t"); len(got) != 1 || got[0] != text {
				t.Errorf("%q became %q in a column declared %s", text, got, typ)
			}
		}
	}
}

func TestCopyKeepsTheSettingsOfItsApplication(t *testing.T) {
	const settings = "SELECT * FROM pragma_user_version, pragma_application_id"
	source := newFile(t, "PRAGMA user_version = 25; PRAGMA application_id = 77", shelves)
	for _, copied := range source.copies() {
		copied.want(settings, "25|77")
	}
	// Neither a source that is silent on them nor one that has only a part of the database changes them.
	f := newFile(t, "PRAGMA user_version = 30", shelves, "ALTER TABLE shelf ADD COLUMN colour")
	f.wantLoad(source, upsert, 0, 0, 2, 0)
	f.want(settings, "30|0")
	must(t, f.sync(newFile(t, shelves), prune))
	f.want(settings, "30|0")
}

func TestCopyKeepsOldOrphans(t *testing.T) {
	source := newFile(t, shelves, "INSERT INTO jar VALUES (2, 99)")
	newFile(t).wantLoad(source, upsert, 3, 0, 0, 0)
	for _, copied := range source.copies() {
		copied.wantValues(source)
	}
	newFile(t, shelves).wantRefusal(source, upsert, "no row in shelf has id 99")
}

func TestNamesThatDifferInAnAccentedLetterStayApart(t *testing.T) {
	f := newFile(t, `CREATE TABLE é (id INTEGER PRIMARY KEY, à TEXT); INSERT INTO é VALUES (1, 'mine')`)
	source := newFile(t, `CREATE TABLE É (id INTEGER PRIMARY KEY, à TEXT); INSERT INTO É VALUES (1, 'theirs');
		CREATE TABLE é (id INTEGER PRIMARY KEY, À TEXT); INSERT INTO é VALUES (1, 'other')`)
	f.wantLoad(source, upsert, 1, 1, 0, 0)
	f.want("SELECT * FROM é, É", "1|mine|other|1|theirs")
}

func TestRowsOfAnAttachedDatabaseAreNotOnlyANote(t *testing.T) {
	source, err := sqlite.ReadScript(t.Context(), "two.sql",
		strings.NewReader("ATTACH 'x' AS other; CREATE TABLE other.lid (a); INSERT INTO lid VALUES (1); CREATE TABLE t (a)"))
	must(t, err)
	defer source.Close()
	_, err = newFile(t).load(source, upsert)
	wantError(t, err, "other.lid", "--exclude")
	newFile(t).wantLoad(source, schemasync.Options{Exclude: []string{"other.lid"}}, 0, 0, 0, 0)
}

func TestCopyKeepsEachStatementAsItWasTyped(t *testing.T) {
	const statements = "SELECT sql FROM sqlite_master ORDER BY name"
	source := newFile(t, readLibrary(t)[0], "create table [odd] ( -- why\n a constraint seven default 7)")
	for _, copied := range source.copies() {
		copied.want(statements, source.query(statements)...)
	}
	part := newFile(t)
	must(t, part.sync(source, schemasync.Options{Exclude: []string{"history.detail", "lent"}}))
	part.want("SELECT name FROM pragma_table_info('history')", "what")
}

func TestBehaviourOfAnotherEngine(t *testing.T) {
	caseBlind := schema.Column{Name: "login", Type: schema.Type{Kind: schema.String, Length: 9}, Collation: "utf8mb4_general_ci"}
	renewed := schema.Column{Name: "changed", Type: schema.Type{Kind: schema.DateTime}, Nullable: true}
	renewed.Options.MySQL = schema.Pack(schema.MySQLColumn{OnUpdate: "CURRENT_TIMESTAMP"})
	source := neutral(schema.Table{
		Name: "t", PrimaryKey: []string{"login"}, Columns: []schema.Column{caseBlind, {Name: "url", Type: text}, renewed},
		Indexes: []schema.Index{{Name: "u", Type: schema.Unique, Parts: []schema.IndexPart{{Column: "url", Prefix: 4}}}},
	})
	source.Schema.Engine = schema.MySQL
	f := newFile(t)
	must(t, f.sync(source, prune))
	f.exec(`INSERT INTO t VALUES ('Ann', 'abcd-1', '2001-01-01'), ('Bob', 'b', '2001-01-01'), ('Cy', 'c', '2001-01-01');
		UPDATE t SET url = url; UPDATE t SET url = 'B' WHERE login = 'Bob'; UPDATE t SET url = 'd', changed = '2002-02-02' WHERE url = 'c'`)
	f.want("SELECT login FROM t WHERE changed > '2020-01-01'", "Bob")
	wantError(t, f.try("INSERT INTO t VALUES ('ANN', 'x', NULL)"), "UNIQUE")
	wantError(t, f.try("INSERT INTO t VALUES ('Di', 'abcd-2', NULL)"), "UNIQUE")
}

func TestCopyOfAKeyToATableThatIsMissing(t *testing.T) {
	source := newFile(t, "CREATE TABLE log (place INTEGER REFERENCES place); INSERT INTO log VALUES (4)")
	for _, copied := range source.copies() {
		copied.wantCatalog(source)
		copied.wantValues(source)
	}
}

func TestStatisticsAreNamedAsLeftBehind(t *testing.T) {
	notes := newFile(t).plan(newFile(t, shelves, "ANALYZE"), prune).Notes.Lines()
	if len(notes) != 1 || !strings.Contains(notes[0], "run ANALYZE") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestRowsFollowAChangeOfSchemaInTheTransaction(t *testing.T) {
	f := newFile(t, "CREATE TABLE t (a); INSERT INTO t VALUES (1)")
	tx, err := f.Begin(t.Context(), dialect.ReadWrite)
	must(t, err)
	defer func() { must(t, tx.Rollback()) }()
	want := &schema.Schema{Tables: []schema.Table{{Name: "t", Columns: []schema.Column{{Name: "a"}, {Name: "b"}}}}}
	wantColumns := func(names ...string) {
		t.Helper()
		contents, err := tx.Rows(t.Context(), want)
		must(t, err)
		if got := contents.Tables[schema.Name{Name: "t"}].Columns; !slices.Equal(got, names) {
			t.Errorf("got columns %v, want %v", got, names)
		}
	}
	wantColumns("a")
	must(t, tx.Apply(t.Context(), dialect.Statement{SQL: "ALTER TABLE t ADD COLUMN b"}))
	wantColumns("a", "b")
}
