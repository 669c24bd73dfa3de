package spreadsheetdb_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const plants = `
CREATE TABLE plant (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, stock INTEGER NOT NULL DEFAULT 5);
INSERT INTO plant VALUES (1, 'ash', 10), (2, 'elm', 20), (3, 'oak', 30);
CREATE TABLE visit (who TEXT);
INSERT INTO visit VALUES ('a'), ('a'), ('b');`

// roundTripCase edits an export of plants as CSV, changes the database, and loads the export.
type roundTripCase struct {
	name string
	// edits holds a file, a text and its replacement, in turns.
	edits   []string
	sql     string
	options schemasync.Options
	// refusal holds parts of the error. Otherwise changes and rows are expected.
	refusal       []string
	changes, rows string
	// once is set if a second load cannot tell that the edit has been made.
	once bool
}

var mirror = schemasync.Options{Mode: dialect.Mirror}

var roundTripCases = []roundTripCase{
	{name: "what the database has changed, deleted and added stays", options: mirror,
		sql: "UPDATE plant SET stock = 11 WHERE id = 1; DELETE FROM plant WHERE id = 2; INSERT INTO plant VALUES (4, 'yew', 1); " +
			"UPDATE visit SET who = 'c' WHERE who = 'b'",
		rows: "1|ash|11 3|oak|30 4|yew|1 a a c"},
	{name: "an edit beside the database's", edits: []string{"plant", "elm,20", "elm,21"}, sql: "UPDATE plant SET stock = 11 WHERE id = 1",
		changes: "plant +0 ~1 -0", rows: "1|ash|11 2|elm|21 3|oak|30 a a b"},
	{name: "sorted rows and moved columns are no edit", sql: "UPDATE plant SET stock = 0", options: mirror,
		edits: []string{"plant", "id,name,stock\n1,ash,10\n2,elm,20\n3,oak,30", "Stock,name,id\n30,oak,3\n\n10.0,ash,1\n20,elm,2"},
		rows:  "1|ash|0 2|elm|0 3|oak|0 a a b"},
	{name: "changed on both sides", edits: []string{"plant", "elm,20", "elm,21", "plant", "oak,30", "oak,31"},
		sql: "UPDATE plant SET stock = 22 WHERE id = 2; DELETE FROM plant WHERE id = 3",
		refusal: []string{"plant!C3 (stock): the row with id=2 was changed both here and in the database",
			"the database has 22, and the file 21",
			"row 4: the row with id=3 was changed here, and deleted", "--overwrite"}},
	{name: "the same change on both sides", edits: []string{"plant", "elm,20", "elm,21"}, sql: "UPDATE plant SET stock = 21 WHERE id = 2",
		rows: "1|ash|10 2|elm|21 3|oak|30 a a b"},
	{name: "overwrite", edits: []string{"plant", "elm,20", "elm,21"}, sql: "UPDATE plant SET stock = 0; DELETE FROM plant WHERE id = 3",
		options: schemasync.Options{Overwrite: true}, changes: "plant +1 ~2 -0", rows: "1|ash|10 2|elm|21 3|oak|30 a a b"},
	{name: "one key added on both sides", edits: []string{"plant", "oak,30\n", "oak,30\n4,fir,1\n"},
		sql:     "INSERT INTO plant VALUES (4, 'yew', 1)",
		refusal: []string{"plant!B5 (name): the row with id=4 was added both"}},
	{name: "a copied row that keeps its key", edits: []string{"plant", "oak,30\n", "oak,30\n1,fir,1\n"},
		refusal: []string{"row 5: the key id=1 is also on plant row 2"}},
	{name: "a new row with no id", edits: []string{"plant", "oak,30\n", "oak,30\n,fir,\n"},
		sql: "INSERT INTO plant VALUES (4, 'yew', 1)", options: mirror,
		changes: "plant +1 ~0 -0", rows: "1|ash|10 2|elm|20 3|oak|30 4|yew|1 5|fir|5 a a b"},
	{name: "a new row with no id does not land on an old one", edits: []string{"plant", "oak,30\n", "oak,30\n,ash,99\n"},
		refusal: []string{"plant!B5", "ash"}},
	{name: "nor on one that the database has gained", edits: []string{"plant", "oak,30\n", "oak,30\n,yew,99\n"},
		sql:     "INSERT INTO plant VALUES (4, 'yew', 1)",
		refusal: []string{"plant!C5 (stock): the row with id=4 was added both"}},
	{name: "a removed row stays without a mirror", edits: []string{"plant", "2,elm,20\n", "", "visit", "b\n", ""},
		rows: "1|ash|10 2|elm|20 3|oak|30 a a b"},
	{name: "a mirror deletes only what was removed", edits: []string{"plant", "2,elm,20\n", ""},
		sql: "INSERT INTO plant VALUES (4, 'yew', 1)", options: mirror,
		changes: "plant +0 ~0 -1", rows: "1|ash|10 3|oak|30 4|yew|1 a a b"},
	{name: "removed here and changed there", edits: []string{"plant", "2,elm,20\n", ""}, sql: "UPDATE plant SET stock = 0", options: mirror,
		refusal: []string{"the row with id=2 was removed here, and changed in the database"}},
	{name: "a mirror by another key", edits: []string{"plant", "2,elm,20\n", ""}, sql: "UPDATE plant SET name = 'fir' WHERE id = 1",
		options: schemasync.Options{Mode: dialect.Mirror, Keys: map[string][]string{"plant": {"name"}}},
		changes: "plant +0 ~0 -1", rows: "1|fir|10 3|oak|30 a a b"},
	{name: "an emptied sheet", edits: []string{"plant", "1,ash,10\n2,elm,20\n3,oak,30\n", ""},
		options: mirror, refusal: []string{"--allow-empty"}},
	{name: "a column removed from the sheet",
		edits: []string{"plant", "id,name,stock\n1,ash,10\n2,elm,20\n3,oak,30", "id,name\n1,ash\n2,fir\n3,oak"},
		sql:   "UPDATE plant SET name = 'yew' WHERE id = 1", changes: "plant +0 ~1 -0", rows: "1|yew|10 2|fir|20 3|oak|30 a a b"},
	{name: "the key removed from the sheet", edits: []string{"plant", "id,name,stock\n1,ash,10\n2,elm,20\n3,oak,30", "name,stock\nash,1"},
		refusal: []string{"no longer has the key column id"}},
	{name: "the database's schema is left alone", edits: []string{"plant", "elm", "fir"}, options: schemasync.Options{Prune: true},
		sql: "ALTER TABLE plant DROP COLUMN stock; ALTER TABLE plant ADD COLUMN tall TEXT DEFAULT 'y'; CREATE TABLE later (n); " +
			"CREATE INDEX tall ON plant (tall)",
		once: true, changes: "plant +0 ~1 -0", rows: "1|ash|y 2|fir|y 3|oak|y a a b"},
	{name: "an edit in a column that is gone", edits: []string{"plant", "elm,20", "elm,21"},
		sql: "ALTER TABLE plant DROP COLUMN stock", refusal: []string{"id=2 was changed both"}},
	{name: "an edit in a table that is gone", edits: []string{"plant", "elm,20", "elm,21"},
		sql: "DROP TABLE plant", refusal: []string{"row 3", "dropped its table"}},
	{name: "an edit of __schema beside the database's", options: schemasync.Options{Prune: true},
		edits: []string{"__schema", "table,visit,", "column,plant.note,text\ntable,visit,", "plant",
			"stock\n1,ash,10\n2,elm,20\n3,oak,30", "stock,note\n1,ash,10,\n2,elm,20,tall\n3,oak,30,"},
		sql:     "ALTER TABLE plant ADD COLUMN tall TEXT; UPDATE plant SET stock = 11 WHERE id = 1",
		changes: "plant: add column note text; plant +0 ~1 -0", rows: "1|ash|11|NULL|NULL 2|elm|20|NULL|tall 3|oak|30|NULL|NULL a a b"},
	{name: "a rename in __schema", sql: "UPDATE plant SET stock = 11 WHERE id = 1",
		edits: []string{"__schema", "plant.stock,bigint,,,,false,,5,,", `plant.left,bigint,,,,false,,5,,"{""renamed_from"":""stock""}"`,
			"plant", "stock", "left", "plant", "elm,20", "elm,21"},
		changes: "plant: rename column stock to left; plant +0 ~1 -0", rows: "1|ash|11 2|elm|21 3|oak|30 a a b"},
	{name: "a row added to a table with no key", edits: []string{"visit", "b\n", "b\na\n"}, sql: "INSERT INTO visit VALUES ('z')",
		changes: "visit +1 ~0 -0", rows: "1|ash|10 2|elm|20 3|oak|30 a a a b z"},
	{name: "an edit with no key needs a mirror", edits: []string{"visit", "b\n", "c\n"}, refusal: []string{"--mode mirror"}},
	{name: "an edit with no key, mirrored", edits: []string{"visit", "b\n", "c\n"}, sql: "INSERT INTO visit VALUES ('z')", options: mirror,
		changes: "visit +4 ~0 -4", rows: "1|ash|10 2|elm|20 3|oak|30 a a c z"},
	{name: "an edit with no key on both sides", edits: []string{"visit", "b\n", "c\n"},
		sql: "UPDATE visit SET who = 'd' WHERE who = 'b'", options: mirror,
		refusal: []string{"visit row 4", "both here and in the database"}},
	{name: "a damaged record", edits: []string{"__export", "record\nh", "record\nhAAAA"},
		refusal: []string{"__export is missing or damaged", "--overwrite"}},
	{name: "a database that has lost all the tables is a new one", sql: "DROP TABLE plant; DROP TABLE visit",
		changes: "create table plant; create table visit; plant +3 ~0 -0; visit +3 ~0 -0", rows: "1|ash|10 2|elm|20 3|oak|30 a a b"},
}

func plantRows(t *testing.T, database string) string {
	t.Helper()
	return strings.Join(slices.Concat(querySQL(t, database, "SELECT * FROM plant"), querySQL(t, database, "SELECT * FROM visit")), " ")
}

func TestRoundTrip(t *testing.T) {
	for _, c := range roundTripCases {
		t.Run(c.name, func(t *testing.T) {
			database := newDatabase(t, plants)
			folder := exportAs(t, database, "out")
			for edit := range slices.Chunk(c.edits, 3) {
				replaceInFile(t, filepath.Join(folder, edit[0]+".csv"), edit[1], edit[2])
			}
			runSQL(t, database, c.sql)
			before := fileText(t, database)
			if c.refusal != nil {
				_, err := tryLoad(t, folder, database, c.options)
				errorHas(t, err, c.refusal...)
				equalTo(t, fileText(t, database) == before, true)
				return
			}
			equalTo(t, loadInto(t, folder, database, c.options), c.changes)
			equalTo(t, plantRows(t, database), c.rows)
			if !c.once {
				equalTo(t, loadInto(t, folder, database, c.options), "")
			}
		})
	}
}

func TestRoundTripKnowsItsDatabase(t *testing.T) {
	database := newDatabase(t, plants)
	export := exportAs(t, database, "out.xlsx")
	runSQL(t, database, "UPDATE plant SET stock = 0 WHERE id = 1")
	equalTo(t, strings.Contains(strings.Join(shownRows(t, export, "__schema"), ""), "db.sqlite"), false)

	copied, moved := database+"2.sqlite", database+"3.sqlite"
	noError(t, os.WriteFile(copied, []byte(fileText(t, database)), 0o600))
	equalTo(t, loadInto(t, export, copied, mirror), "plant +0 ~1 -0")
	noError(t, os.Rename(database, moved))
	equalTo(t, loadInto(t, export, moved, mirror), "")

	runSQL(t, database, plants+"DELETE FROM plant; DELETE FROM visit")
	equalTo(t, loadInto(t, export, database, mirror), "plant +3 ~0 -0; visit +3 ~0 -0")

	editXlsx(t, export, func(file *excelize.File) error { return file.DeleteSheet("__export") })
	_, err := tryLoad(t, export, moved, mirror)
	errorHas(t, err, "__export is missing")
}

func TestRoundTripWithoutRecord(t *testing.T) {
	database, path := newDatabase(t, plants), filepath.Join(t.TempDir(), "out.json")
	noError(t, tryExport(t, database, path, spreadsheetdb.ExportOptions{NoRecord: true}))
	runSQL(t, database, "DELETE FROM plant WHERE id = 1")
	equalTo(t, loadInto(t, path, database, mirror), "plant +1 ~0 -0")
}

// SQLite stores what its types do not allow, and other spellings than ours.
func TestRoundTripLeavesTheOtherCellsOfAnEditedRow(t *testing.T) {
	const query = "SELECT quote(at), quote(day), quote(code), quote(share), quote(free), quote(flag) FROM odd"
	database := newDatabase(t,
		`CREATE TABLE odd (id INTEGER PRIMARY KEY, note TEXT, at DATETIME, day DATE, code VARCHAR(2), share REAL, free, flag BOOLEAN);
		INSERT INTO odd VALUES (1, 'before', '2031-03-04T10:00:00Z', '25/04/2031', 'long', 0.1 + 0.2, 5, 4), (2, 'x', 'soon', `+
			`'2031-04-26', '', 1.0 / 3, '5', 1),
		(3, 'z', 2460000.5, 46000, NULL, '', 0.1 + 0.2, '')`)
	want := querySQL(t, database, query)
	xlsx, csv := exportAs(t, database, "odd.xlsx"), exportAs(t, database, "odd.csv")
	setCells(t, xlsx, "odd!B2", "after", "odd!F2", 0.3)
	equalTo(t, loadInto(t, xlsx, database, mirror), "odd +0 ~1 -0")
	replaceInFile(t, csv, ",x,", ",y,")
	equalTo(t, loadInto(t, csv, database, mirror), "odd +0 ~1 -0")
	equalTo(t, querySQL(t, database, query), want)
	equalTo(t, querySQL(t, database, "SELECT note FROM odd"), []string{"after", "y", "z"})
}

// The table is too large to be compared at once.
func TestRoundTripOfALargeTable(t *testing.T) {
	database := newDatabase(t, `CREATE TABLE big (id INTEGER PRIMARY KEY, n INTEGER, filler TEXT);
		WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 20000) INSERT INTO big SELECT i, i, printf('%.900c', `+
		`'x') FROM s`)
	path := exportAs(t, database, "big.csv")
	replaceInFile(t, path, "\n7,7,", "\n,-1,a\n,-2,b\n,-3,c\n7,0,")
	replaceInFile(t, path, "\n19999,19999,", "\n20005,0,")
	runSQL(t, database, "UPDATE big SET n = 0 WHERE id % 1000 = 0")
	equalTo(t, loadInto(t, path, database, mirror), "big +4 ~1 -1")
	equalTo(t, querySQL(t, database, "SELECT id, n FROM big WHERE id > 19998 OR id = 7"),
		[]string{"20000|0", "20005|0", "20006|-1", "20007|-2", "20008|-3", "7|0"})
}

func TestRoundTripOnServers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		database, other := server.Database(t), server.Database(t)
		loadInto(t, newDatabase(t, plants), database, schemasync.Options{})
		loadInto(t, newDatabase(t, plants), other, schemasync.Options{})
		path := exportAs(t, database, "out.xlsx")
		setCells(t, path, "plant!C3", 21, "plant!B5", "fir")
		for _, address := range []string{database, other} {
			runSQL(t, address, "UPDATE plant SET stock = 11 WHERE id = 1; DELETE FROM plant WHERE id = 3")
		}
		equalTo(t, loadInto(t, path, database, mirror), "plant +1 ~1 -0")
		equalTo(t, plantRows(t, database), "1|ash|11 2|elm|21 4|fir|5 a a b")
		_, err := tryLoad(t, path, other, mirror)
		errorHas(t, err, "a copy of its database", "--overwrite")
		equalTo(t, loadInto(t, path, other, schemasync.Options{Mode: dialect.Mirror, Overwrite: true}), "plant +2 ~2 -0")
		setCells(t, path, "plant!C2", 12)
		_, err = tryLoad(t, path, database, mirror)
		errorHas(t, err, "plant!C2", "changed both")
	})
}

func TestChinookThroughLibreOffice(t *testing.T) {
	t.Parallel()
	original := fileText(t, filepath.Join(testdb.Corpus(t), "chinook", "chinook.sqlite"))
	database := filepath.Join(t.TempDir(), "chinook.sqlite")
	restore := func() { noError(t, os.WriteFile(database, []byte(original), 0o600)) }
	restore()
	untouched, edited := exportAs(t, database, "untouched.xlsx"), exportAs(t, database, "edited.xlsx")
	setCells(t, edited, "Artist!B4", "Edited", "Track!I11", 1.29, "Invoice!C6", 46000)
	editXlsx(t, edited, func(file *excelize.File) error { return reverseRows(file, "Genre") })
	for _, format := range []string{"xlsx", "ods"} {
		saved := resaveAll(t, format, untouched, edited)
		restore()
		equalTo(t, loadInto(t, saved[0], database, schemasync.Options{Mode: dialect.Mirror, Prune: true, Overwrite: true}), "")
		runSQL(t, database, "UPDATE Track SET Name = 'Newer' WHERE TrackId > 10; UPDATE Genre SET Name = 'Newer'; DELETE FROM "+
			"InvoiceLine WHERE InvoiceId < 9")
		equalTo(t, loadInto(t, saved[0], database, schemasync.Options{Mode: dialect.Mirror, Prune: true}), "")
		preview, err := tryLoad(t, saved[1], database, schemasync.Options{Mode: dialect.Mirror, DryRun: true})
		noError(t, err)
		var cells []string
		for _, table := range preview.Tables {
			for _, sample := range table.Samples {
				for _, cell := range sample.Cells {
					cells = append(cells, fmt.Sprint(sample.Key, " ", cell.Column, " ", cell.New))
				}
			}
		}
		equalTo(t, cells, []string{`ArtistId=3 Name "Edited"`, `InvoiceId=5 InvoiceDate "2025-12-09 00:00:00"`,
			"TrackId=10 UnitPrice 1.29"})
		equalTo(t, loadInto(t, saved[1], database, mirror), "Artist +0 ~1 -0; Invoice +0 ~1 -0; Track +0 ~1 -0")
		equalTo(t, querySQL(t, database, "SELECT count(*) FROM Track WHERE Name = 'Newer'"), []string{"3493"})
	}
}

func reverseRows(file *excelize.File, sheet string) error {
	rows, err := file.GetRows(sheet)
	for i, cells := range rows[1:] {
		err = errors.Join(err, file.SetSheetRow(sheet, fmt.Sprint("A", len(rows)-i), &cells))
	}
	return err
}

func TestRoundTripOfOneFileOfAFolder(t *testing.T) {
	database := newDatabase(t, plants+`CREATE TABLE tag (id INTEGER PRIMARY KEY, plant INTEGER REFERENCES plant, text TEXT);
		INSERT INTO tag VALUES (1, 1, '=tbd'), (2, 1, ''), (3, 2, 'old'); CREATE VIEW tags AS SELECT text FROM tag`)
	path, other := filepath.Join(exportAs(t, database, "out"), "tag.csv"), newDatabase(t, "CREATE TABLE unrelated (n)")
	replaceInFile(t, path, "old", "new")
	equalTo(t, loadInto(t, path, other, schemasync.Options{}), "create table tag; tag +3 ~0 -0")
	equalTo(t, querySQL(t, other, "SELECT text FROM tag"), []string{"", "=tbd", "new"})
	runSQL(t, database, "UPDATE tag SET plant = 3 WHERE id = 1")
	equalTo(t, loadInto(t, path, database, schemasync.Options{Mode: dialect.Mirror, Prune: true}), "tag +0 ~1 -0")
	equalTo(t, querySQL(t, database, "SELECT * FROM tag"), []string{"1|3|=tbd", "2|1|", "3|2|new"})
	runSQL(t, database, "ALTER TABLE tag ADD COLUMN colour TEXT")
	_, err := tryLoad(t, database, path, schemasync.Options{Include: []string{"tag"}})
	errorHas(t, err, "name the folder as the target")
}
