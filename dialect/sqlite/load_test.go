package sqlite_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

const shelves = `
	CREATE TABLE shelf (id INTEGER PRIMARY KEY AUTOINCREMENT, tag TEXT);
	CREATE TABLE jar (id INTEGER PRIMARY KEY, shelf_id INTEGER REFERENCES shelf ON DELETE CASCADE);
	INSERT INTO shelf VALUES (7, 'top'); INSERT INTO jar VALUES (1, 7);`

// sheet reads a header and rows of cells between commas. An empty cell is NULL.
func sheet(table, header string, lines ...string) dialect.Sheet {
	s := dialect.Sheet{Table: schema.Name{Name: table}, Columns: strings.Split(header, ",")}
	for _, line := range lines {
		values := make([]row.Value, len(s.Columns))
		for i, cell := range strings.Split(line, ",") {
			if cell != "" {
				values[i] = row.NewText(cell)
			}
		}
		s.Rows = append(s.Rows, values)
	}
	return s
}

// sheets is a source with the file's own schema.
func (f file) sheets(sheets ...dialect.Sheet) dialect.Source {
	s, err := f.Inspect(f.t.Context())
	must(f.t, err)
	return dialect.Static{Schema: s, Sheets: sheets}
}

func (f file) wantRefusal(source dialect.Source, options schemasync.Options, parts ...string) {
	f.t.Helper()
	f.unchangedBy(func() {
		_, err := f.load(source, options)
		wantError(f.t, err, parts...)
	})
}

var (
	upsert = schemasync.Options{}
	mirror = schemasync.Options{Mode: dialect.Mirror}
)

func TestCounterFollowsTheRows(t *testing.T) {
	f := newFile(t, `CREATE TABLE "a b" ("my id" INTEGER PRIMARY KEY AUTOINCREMENT, n INTEGER CHECK (n > 0))`)
	f.wantLoad(f.sheets(sheet("a b", "my id,n", "1,1", "40,2")), upsert, 2, 0, 0, 0)
	f.want("SELECT seq FROM sqlite_sequence", "40")
	f.wantRefusal(f.sheets(sheet("a b", "my id,n", "70,1", "71,0")), upsert, "row 2", "fails the check")
	f.wantLoad(f.sheets(sheet("a b", "my id,n", "1,1")), mirror, 0, 0, 1, 1)
	f.wantLoad(f.sheets(sheet("a b", "my id,n", ",5")), upsert, 1, 0, 0, 0)
	f.wantLoad(f.sheets(sheet("a b", "my id,n", ",5")), upsert, 0, 0, 1, 0)
	f.want(`SELECT * FROM "a b"`, "1|1", "41|5")
}

func TestUpsertNeverReplacesARow(t *testing.T) {
	for _, clause := range []string{"", "ON CONFLICT REPLACE", "ON CONFLICT IGNORE"} {
		for _, trigger := range []string{"", "CREATE TRIGGER note AFTER INSERT ON item BEGIN SELECT 1; END"} {
			f := newFile(t, "CREATE TABLE item (id INTEGER PRIMARY KEY, sku TEXT UNIQUE "+clause+"); "+
				"INSERT INTO item VALUES (1, 'K'), (3, 'L');"+trigger)
			f.wantRefusal(f.sheets(sheet("item", "id,sku", "2,K")), upsert, "stored row with id=1", "must be unique")
			f.wantRefusal(f.sheets(sheet("item", "id,sku", "3,K")), upsert, "must be unique")
		}
	}
}

func TestTriggersKeepTheirOwnConflictClauses(t *testing.T) {
	f := newFile(t, `CREATE TABLE item (id INTEGER PRIMARY KEY, kind TEXT); CREATE TABLE kind (name TEXT PRIMARY KEY);
		CREATE TRIGGER collect AFTER INSERT ON item BEGIN INSERT OR IGNORE INTO kind VALUES (new.kind); END`)
	f.wantLoad(f.sheets(sheet("item", "id,kind", "1,a", "2,a")), upsert, 2, 0, 0, 0)
	f.want("SELECT * FROM kind", "a")
}

func TestUpsertKeepsChildrenAndOtherColumns(t *testing.T) {
	f := newFile(t, shelves, `CREATE TABLE plant (id INTEGER PRIMARY KEY, name TEXT NOT NULL, stock INT);
		INSERT INTO plant VALUES (1, 'fern', 8)`)
	f.wantLoad(f.sheets(sheet("shelf", "id,tag", "7,low"), sheet("plant", "id,stock", "1,9")), upsert, 0, 2, 0, 0)
	f.want("SELECT * FROM jar, shelf, plant", "1|7|7|low|1|fern|9")
}

func TestEqualRowsAreNotWritten(t *testing.T) {
	f := newFile(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, price DECIMAL(5,2), ok BOOLEAN,
		at DATETIME, zoned DATETIMETZ, clock TIME, day DATE);
		INSERT INTO t VALUES (1, 'a', 1.5, 1, '2031-03-04 10:00:00', '2031-03-04 04:30:00+00:00', '10:00:00', '2031-03-04'),
			(2, 'b', 2, 0, '2031-03-04T10:00:00.500', '2031-03-04T10:00:00+05:30', '10:00', '2031-03-04 00:00:00'),
			(3, 'c', 3, 0, '2031-03-04', '2031-03-04T04:30:00.000Z', '10:00:00.250', NULL);
		CREATE TRIGGER written BEFORE UPDATE ON t WHEN new.name <> 'A' BEGIN SELECT RAISE(ABORT, 'written'); END`)
	rows := []string{
		"1,a,1.50,true,2031-03-04T10:00,2031-03-04T10:00:00+05:30,10:00,2031-03-04",
		"2,b,2.00,false,2031-03-04 10:00:00.5,2031-03-04T04:30:00Z,10:00:00,2031-03-04",
		"3,c,3,no,2031-03-04 00:00:00,2031-03-04T04:30:00Z,10:00:00.25,",
	}
	const header = "id,name,price,ok,at,zoned,clock,day"
	f.unchangedBy(func() { f.wantLoad(f.sheets(sheet("t", header, rows...)), upsert, 0, 0, 3, 0) })
	f.wantLoad(f.sheets(sheet("t", "id,name", "1,A")), upsert, 0, 1, 0, 0)
	f.wantLoad(f.sheets(sheet("t", "id,at", "1,2031-03-04 10:00:00.000001")), upsert, 0, 1, 0, 0)
}

func TestNewMomentsAreWrittenLikeTheStoredOnes(t *testing.T) {
	for _, c := range []struct{ declared, stored, given, want string }{
		{"DATETIME", "2031-03-04T10:00:00.000Z", "2031-03-05 11:00", "2031-03-05T11:00:00.000Z"},
		{"DATETIME", "2031-03-04T10:00:00.000Z", "2031-03-05 11:00:00.123456", "2031-03-05T11:00:00.123456Z"},
		{"DATETIME", "2031-03-04 10:00:00.120000", "2031-03-05 11:00:00.5", "2031-03-05 11:00:00.500000"},
		{"DATETIME", "2031-03-04", "2031-03-05", "2031-03-05"},
		{"DATETIME", "2031-03-04", "2031-03-05 11:00", "2031-03-05 11:00:00"},
		{"DATETIME", "2031-03-04T10:00:00+05:30", "2031-03-05 11:00", "2031-03-05 11:00:00"},
		{"TIMESTAMPTZ", "2031-03-04 10:00:00", "2031-03-05 11:00+01:00", "2031-03-05 10:00:00"},
		{"DATE", "2031-03-04 00:00:00", "2031-03-05", "2031-03-05 00:00:00"},
		{"TIME", "10:00", "11:30:00", "11:30"},
	} {
		f := newFile(t, "CREATE TABLE t (at "+c.declared+" PRIMARY KEY, n INT); INSERT INTO t VALUES ('"+c.stored+"', 1)")
		f.wantLoad(f.sheets(sheet("t", "at,n", c.stored+",2", c.given+",3")), upsert, 1, 1, 0, 0)
		f.want("SELECT +at, n FROM t ORDER BY n", c.stored+"|2", c.want+"|3")
	}
}

func TestRepeatedKeysAreNamed(t *testing.T) {
	for _, stored := range []string{"", "INSERT INTO t VALUES ('a')", "INSERT INTO t VALUES ('z')"} {
		f := newFile(t, "CREATE TABLE t (code TEXT COLLATE NOCASE PRIMARY KEY);"+stored)
		f.wantRefusal(f.sheets(sheet("t", "code", "a", "b", "A")), upsert, "row 3", "also in row 1")
	}
	f := newFile(t, shelves)
	f.wantRefusal(f.sheets(sheet("shelf", "id,tag", "7,top", "8,x", "7,low")), upsert, "row 3", "also in row 1")
	f.wantRefusal(f.sheets(sheet("shelf", "id,tag", "7,top", "7,top")), upsert, "row 2", "also in row 1")
}

const cycle = `CREATE TABLE team (id INTEGER PRIMARY KEY, lead INTEGER REFERENCES member);
	CREATE TABLE member (id INTEGER PRIMARY KEY, team INTEGER REFERENCES team, mentor INTEGER REFERENCES member);
	CREATE INDEX member_team ON member (team)`

func TestRowsLoadInAnyOrder(t *testing.T) {
	f := newFile(t, cycle)
	source := f.sheets(sheet("team", "id,lead", "1,2"), sheet("member", "id,team,mentor", "1,1,2", "2,1,"))
	orphan := f.sheets(sheet("team", "id,lead", "1,2"), sheet("member", "id,team,mentor", "2,1,", "3,9,"))
	f.wantRefusal(orphan, upsert, "member row 2 (team): no row in team has id 9")
	f.wantLoad(source, upsert, 3, 0, 0, 0)

	missing := newFile(t)
	_, err := missing.load(orphan, upsert)
	wantError(t, err, "no row in team has id 9")
	if left := missing.neighbours(); left != nil {
		t.Errorf("a failed load left %v", left)
	}
}

func TestOnlyNewOrphansFail(t *testing.T) {
	f := newFile(t, shelves, "INSERT INTO jar VALUES (2, 99)")
	f.wantLoad(f.sheets(sheet("jar", "id,shelf_id", "3,7")), upsert, 1, 0, 0, 0)
	f.wantRefusal(f.sheets(sheet("jar", "id,shelf_id", "4,99")), upsert, "no row in shelf has id 99")
}

func TestOrphansAmongTheWrittenRows(t *testing.T) {
	f := newFile(t, `CREATE TABLE shelf (id INTEGER PRIMARY KEY); INSERT INTO shelf VALUES (7);
		CREATE TABLE jar (id INTEGER PRIMARY KEY, shelf_id INTEGER REFERENCES shelf, lid_of INTEGER REFERENCES jar, tag TEXT)`,
		"INSERT INTO jar VALUES (1, 7, NULL, 'a'), (2, 99, NULL, 'b')")
	jars := func(lines ...string) dialect.Source {
		return f.sheets(sheet("jar", "id,shelf_id,lid_of,tag", lines...))
	}
	appending := schemasync.Options{Mode: dialect.Append}
	f.wantLoad(jars("2,99,,changed"), upsert, 0, 1, 0, 0)
	f.wantRefusal(jars("2,99,,again", "1,99,,a"), upsert, "no row in shelf has id 99")
	f.wantRefusal(jars("2,98,,changed"), upsert, "no row in shelf has id 98")
	f.wantRefusal(jars("3,7,,c", "4,99,,d"), appending, "no row in shelf has id 99")
	f.wantRefusal(jars("3,7,,c", ",98,,no id"), appending, "no row in shelf has id 98")
	f.wantRefusal(jars("3,7,50,c"), appending, "no row in jar has id 50")
	f.wantLoad(jars("3,7,4,c", "4,,,d", ",7,3,e"), appending, 3, 0, 0, 0)
	f.want("SELECT count(*) FROM pragma_foreign_key_check", "1")
}

// A large load looks for each parent's id once, and must still find the one row that has none.
func TestOneOrphanAmongManyRows(t *testing.T) {
	const tables = `CREATE TABLE shelf (id INTEGER PRIMARY KEY);
		CREATE TABLE jar (id INTEGER PRIMARY KEY, shelf_id INTEGER REFERENCES shelf, lid_of INTEGER REFERENCES jar)`
	const jars = 50_000
	shelves := sheet("shelf", "id", "-5", "1", "63", "64", "66", "9000000000")
	lines := make([]string, jars)
	for i := range lines {
		lines[i] = fmt.Sprintf("%d,%s,", i+1, []string{"1", "63", "", "64", "66"}[i%5])
	}
	many := sheet("jar", "id,shelf_id,lid_of", lines...)
	cases := []struct{ last, refusal string }{
		{"60000,1,7", ""},
		{"60000,-5,60000", ""},
		{"60000,9000000000,", ""},
		{"60000,65,", "no row in shelf has id 65"},
		{"60000,0,", "no row in shelf has id 0"},
		{"60000,128,", "no row in shelf has id 128"},
		{"60000,-1,", "no row in shelf has id -1"},
		{"60000,9000000001,", "no row in shelf has id 9000000001"},
		{",65,", "no row in shelf has id 65"},
		{"60000,1,59999", "no row in jar has id 59999"},
	}
	if testing.Short() {
		cases = cases[2:4] // one load and one refusal
	}
	targets := []struct {
		name, stored string
		mode         dialect.Mode
	}{{"new", "CREATE TABLE other (a)", dialect.Upsert}, {"empty", tables, dialect.Upsert}, {"append", tables, dialect.Append}}
	for _, target := range targets {
		for _, c := range cases {
			t.Run(target.name+"/"+c.last, func(t *testing.T) {
				t.Parallel()
				all := many
				all.Rows = slices.Concat(many.Rows, sheet("jar", "id,shelf_id,lid_of", c.last).Rows)
				source := newFile(t, tables).sheets(shelves, all)
				f := newFile(t, target.stored)
				if c.refusal != "" {
					f.wantRefusal(source, schemasync.Options{Mode: target.mode}, c.refusal)
					return
				}
				f.wantLoad(source, schemasync.Options{Mode: target.mode}, jars+7, 0, 0, 0)
				f.want("SELECT count(*) FROM pragma_foreign_key_check", "0")
			})
		}
	}
}

func TestMirrorDoesNotCascade(t *testing.T) {
	f := newFile(t, shelves)
	f.wantRefusal(f.sheets(sheet("shelf", "id,tag", "8,low")), mirror, "jar", "which the load would remove")
	f.wantLoad(f.sheets(sheet("shelf", "id,tag", "8,low"), sheet("jar", "id,shelf_id", "1,8")), mirror, 1, 1, 0, 1)
}

func TestLoadFillsANewRequiredColumn(t *testing.T) {
	f := newFile(t, shelves)
	next := newFile(t, strings.Replace(shelves, "tag TEXT", "tag TEXT, colour TEXT NOT NULL", 1)[:strings.Index(shelves, "INSERT")+22])
	f.wantRefusal(next.sheets(sheet("shelf", "id,colour", "8,red")), upsert, "id=7", "a value is required")
	f.wantLoad(next.sheets(sheet("shelf", "id,colour", "7,red")), upsert, 0, 1, 0, 0)
	f.wantCatalog(next)
	f.want("SELECT * FROM shelf, jar", "7|top|red|1|7")
}

func TestEveryKindIsStoredWithoutLoss(t *testing.T) {
	cases := []struct {
		kind            schema.Type
		given, declared string
		stored          string
	}{
		{schema.Type{Kind: schema.Boolean}, "true", "BOOLEAN", "1"},
		{schema.Type{Kind: schema.SmallInt}, "-5", "SMALLINT", "-5"},
		{schema.Type{Kind: schema.SmallInt, Unsigned: true}, "65535", "INTEGER", "65535"},
		{schema.Type{Kind: schema.Integer}, "5", "INTEGER", "5"},
		{schema.Type{Kind: schema.BigInt}, "9007199254740993", "INTEGER", "9007199254740993"},
		{schema.Type{Kind: schema.Decimal, Precision: 12, Scale: 2}, "19.90", "DECIMAL(12,2)", "19.9"},
		{schema.Type{Kind: schema.Decimal, Precision: 30, Scale: 2}, "9223372036854775807", "DECIMAL(30,2)", "9223372036854775807"},
		{schema.Type{Kind: schema.SmallFloat}, "0.5", "REAL", "0.5"},
		{schema.Type{Kind: schema.String, Length: 4, Fixed: true}, "007", "VARCHAR(4)", "'007'"},
		{schema.Type{Kind: schema.String}, "1e3", "TEXT", "'1e3'"},
		{schema.Type{Kind: schema.Enum, Values: []string{"01", "it's"}}, "01", "TEXT", "'01'"},
		{schema.Type{Kind: schema.UUID}, "00000000000000000000000000000007", "UUID TEXT", "'00000000000000000000000000000007'"},
		{schema.Type{Kind: schema.JSON}, "1.50", "JSON TEXT", "'1.50'"},
		{schema.Type{Kind: schema.JSONB}, "1.50", "JSONB TEXT", "'1.50'"},
		{schema.Type{Kind: schema.Binary, Length: 2}, "12", "BLOB(2)", "X'3132'"},
		{schema.Type{Kind: schema.Date}, "1850-03-04", "DATE", "'1850-03-04'"},
		{schema.Type{Kind: schema.Time}, "10:00", "TIME", "'10:00:00'"},
		{schema.Type{Kind: schema.DateTime, Coarseness: 3}, "2031-03-04T10:00:00.125", "DATETIME", "'2031-03-04 10:00:00.125'"},
		{schema.Type{Kind: schema.DateTimeTZ}, "2031-03-04T10:00:00+05:30", "DATETIMETZ", "'2031-03-04 04:30:00+00:00'"},
		{schema.Type{Kind: schema.Interval}, "05:00", "DURATION TEXT", "'05:00'"},
	}
	for _, c := range cases {
		t.Run(c.kind.String(), func(t *testing.T) {
			f := newFile(t)
			source := dialect.Static{
				Schema: &schema.Schema{Tables: []schema.Table{{Name: "t", Columns: []schema.Column{{Name: "a", Type: c.kind}}}}},
				Sheets: []dialect.Sheet{sheet("t", "a", c.given)},
			}
			f.wantLoad(source, upsert, 1, 0, 0, 0)
			f.want("SELECT type, quote(a) FROM t, pragma_table_info('t')", c.declared+"|"+c.stored)
			f.wantInSync(source, prune)
			f.wantLoad(source, upsert, 0, 0, 1, 0)
		})
	}
}

func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	f := newFile(t, "CREATE TABLE t (wide DECIMAL(19,2), real REAL, code STRING, doc JSON, anything ANY, name VARCHAR(3))")
	for _, c := range [][3]string{
		{"wide", "12345678901234567.89", "more digits than SQLite keeps"},
		{"real", "NaN", "would make it NULL"},
		{"code", "007", "declared STRING"},
		{"doc", "1.50", "declared JSON"},
		{"anything", " 7", "declared ANY"},
		{"name", "lantern", "7 characters long"},
	} {
		f.wantRefusal(f.sheets(sheet("t", c[0], c[1])), upsert, "t row 1 ("+c[0]+")", c[2])
	}
	f.wantLoad(f.sheets(sheet("t", "wide,real,code,doc", "1234567890123.45,Infinity,7,1.5")), upsert, 1, 0, 0, 0)
}

func TestRowsHaveTheirColumnsTypes(t *testing.T) {
	f := newFile(t, `CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, ok BOOLEAN, price DECIMAL(5,2),
		at DATETIME, day DATE, data BLOB, real REAL);
		INSERT INTO t VALUES (1, 1, 1.5, '2031-03-04 10:00:00', '2031-03-04', X'', 9e999),
			(2, 4, 0.1 + 0.2, 'soon', '2031-03-04T00:00:00Z', 'text', NULL), (9, 0, 0, 0, 0, 0, 0);
		DELETE FROM t WHERE id = 9`)
	s, err := f.Inspect(t.Context())
	must(t, err)
	contents, err := f.Rows(t.Context(), s)
	must(t, err)
	rows := contents.Tables[schema.Name{Name: "t"}]
	if rows.Size != 2 || rows.Counter != 9 {
		t.Errorf("got size %d and counter %d", rows.Size, rows.Counter)
	}
	moment, _ := row.ParseTemporal("2031-03-04 10:00:00")
	day, _ := row.ParseTemporal("2031-03-04")
	want := []row.Value{
		row.NewInt(1), row.NewBool(true), row.NewDecimal(150, 2), moment, day, row.NewBytes(nil), row.NewFloat(math.Inf(1)),
		row.NewInt(2), row.NewInt(4), row.NewFloat(0.30000000000000004), row.NewText("soon"),
		row.NewText("2031-03-04T00:00:00Z"), row.NewText("text"), {},
	}
	reader, err := rows.Open(t.Context())
	must(t, err)
	batches := 0
	must(t, row.Each(reader, func(batch *row.Batch) error {
		batches++
		if len(batch.Values) != len(want) || batch.Progress != 1 {
			return errors.New("the batch is not the whole table")
		}
		for i, value := range batch.Values {
			if value != want[i] {
				t.Errorf("value %d is %s of kind %d, want %s of kind %d", i, value, value.Kind(), want[i], want[i].Kind())
			}
		}
		return nil
	}))
	if batches != 1 {
		t.Errorf("got %d batches", batches)
	}
}

func TestVirtualTablesAreLoadedByRowid(t *testing.T) {
	source := newFile(t, `CREATE TABLE note (id INTEGER PRIMARY KEY, body TEXT); CREATE VIRTUAL TABLE search USING fts5(body);
		CREATE TRIGGER indexing AFTER INSERT ON note BEGIN INSERT INTO search (rowid, body) VALUES (new.id, new.body); END;
		CREATE VIRTUAL TABLE box USING rtree(id, low, high, +label); INSERT INTO box VALUES (4, 0.1, 2, 'small');
		INSERT INTO note VALUES (3, 'red fern')`)
	f := newFile(t)
	f.wantLoad(source, upsert, 3, 0, 0, 0)
	source.exec("INSERT INTO note VALUES (5, 'blue fern'); UPDATE search SET body = 'red moss' WHERE rowid = 3; " +
		"DELETE FROM box; INSERT INTO box VALUES (6, 1, 2, NULL)")
	_, err := f.load(source, mirror)
	must(t, err)
	f.wantValues(source)
	f.want("SELECT rowid FROM search('fern')", "5")
	f.wantLoad(source, mirror, 0, 0, 5, 0)
}
