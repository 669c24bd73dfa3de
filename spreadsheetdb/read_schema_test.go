package spreadsheetdb_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func inspected(t *testing.T, address string) *schema.Schema {
	t.Helper()
	source, err := location.OpenSource(t.Context(), address, location.Options{})
	noError(t, err)
	defer source.Close()
	s, err := source.Inspect(t.Context())
	noError(t, err)
	return s
}

func TestOutputOfInspectIsASchema(t *testing.T) {
	for _, script := range []string{plants + "CREATE VIEW low AS SELECT id FROM plant", "CREATE TABLE t (a); DROP TABLE t"} {
		want := inspected(t, newDatabase(t, script))
		text, err := json.Marshal(want)
		noError(t, err)
		for _, name := range []string{"schema.json", "schema.yaml"} {
			equalTo(t, inspected(t, textFile(t, name, string(text))).Hash(), want.Hash())
		}
	}
}

const partialSchema = `__schema:
- {type: metadata, name: schema, partial: true}
- {type: table, name: customers, primary_key: [code]}
- {type: column, name: orders.qty, data_type: smallint, aliases: [amount]}
- {type: foreign_key, name: orders.placed_by, local_columns: [customer], foreign_table: customers}
`

const shopRows = `customers: [{id: 1, code: A, town: Oslo}]
orders: [{id: 10, customer: A, amount: 3}]
`

func TestPartialSchemaIsCompletedFromTheRows(t *testing.T) {
	const keys = `SELECT s.name, c.name, c.type, c.pk FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type = 'table'
		UNION ALL SELECT 'orders', "from", "table", "to" FROM pragma_foreign_key_list('orders')`
	want := []string{
		"customers|code|TEXT|1", "customers|id|INTEGER|0", "customers|town|TEXT|0",
		"orders|customer|TEXT|0", "orders|customer|customers|code", "orders|id|INTEGER|1", "orders|qty|SMALLINT|0",
	}
	path, database := textFile(t, "shop.yaml", partialSchema+shopRows), filepath.Join(t.TempDir(), "db.sqlite")
	loadInto(t, path, database, schemasync.Options{})
	equalTo(t, querySQL(t, database, keys), want)
	equalTo(t, loadInto(t, path, database, schemasync.Options{}), "")

	// What it states is also added to tables that exist, and it may describe another workbook.
	rows := textFile(t, "rows.yaml", shopRows)
	describer, err := spreadsheetdb.Open(textFile(t, "schema.yaml", partialSchema), spreadsheetdb.Options{})
	noError(t, err)
	defer describer.Close()
	source, err := spreadsheetdb.Open(rows, spreadsheetdb.Options{Schema: describer})
	noError(t, err)
	defer source.Close()
	database = newDatabase(t, `CREATE TABLE customers (id INTEGER, code TEXT NOT NULL PRIMARY KEY, town TEXT);
		CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT)`)
	target, err := location.OpenTarget(t.Context(), database, location.Options{})
	noError(t, err)
	defer target.Close()
	_, err = schemasync.Load(t.Context(), source, target, schemasync.Options{})
	noError(t, err)
	equalTo(t, querySQL(t, database, keys), want)
	equalTo(t, querySQL(t, database, "SELECT qty FROM orders"), []string{"3"})

	_, err = tryLoad(t, textFile(t, "shop.yaml", strings.Replace(partialSchema, "[code]", "[cod]", 1)+shopRows),
		database, schemasync.Options{})
	errorHas(t, err, "__schema row 2", `did you mean "code"`)
}

func TestWrittenSchemaIsBlockYAML(t *testing.T) {
	s := inspected(t, newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY);\nCREATE VIEW v AS\n  SELECT id\n\n  FROM t"))
	var text strings.Builder
	noError(t, spreadsheetdb.WriteSchema(&text, s,
		func(table schema.Name, part string) string { return table.Name + "/" + part + "\nmore" }))
	for _, part := range []string{
		"\n\n  # t/\n  # more\n  - type: table\n    name: t\n    properties:\n      primary_key: [id]\n", "  # t/id\n",
		"      definition: |-\n        CREATE VIEW v AS\n          SELECT id\n\n          FROM t\n",
	} {
		if !strings.Contains(text.String(), part) {
			t.Errorf("it lacks %q:\n%s", part, text.String())
		}
	}
	equalTo(t, inspected(t, textFile(t, "schema.yaml", text.String())).Objects, s.Objects)
}

func TestExcelTablesAndNamedRanges(t *testing.T) {
	path, file := filepath.Join(t.TempDir(), "t.xlsx"), excelize.NewFile()
	_, err := file.NewSheet("one")
	for _, sheet := range []string{"Sheet1", "one"} {
		noError(t, err, file.SetSheetRow(sheet, "B1", &[]any{"The", "stock", "in", "March"}),
			file.SetSheetRow(sheet, "A3", &[]any{"item", "qty", nil, "town", "people"}),
			file.SetSheetRow(sheet, "A4", &[]any{"bolt", 1, nil, "Oslo", 7}), file.SetSheetRow(sheet, "A5", &[]any{"nut", 2}))
	}
	noError(t, file.AddTable("Sheet1", &excelize.Table{Range: "A3:B5", Name: "Parts"}),
		file.AddTable("Sheet1", &excelize.Table{Range: "D3:E4", Name: "Towns"}),
		file.AddTable("one", &excelize.Table{Range: "A3:B4", Name: "Stale"}),
		file.SetDefinedName(&excelize.DefinedName{Name: "places", RefersTo: "one!$D$3:$D$4"}), file.SaveAs(path), file.Close())
	got, err := readPath(t, path, spreadsheetdb.Options{}, nil)
	noError(t, err)
	equalTo(t, got, `Parts(item text, qty bigint) "bolt" 1 | "nut" 2; Towns(town text, people bigint) "Oslo" 7; `+
		`one(item text, qty bigint) "bolt" 1 | "nut" 2; `+
		"skipped: Sheet1 outside its Excel tables, one rows 1-2 (above the header), one cells beside the Excel table Stale")
	got, err = readPath(t, path, spreadsheetdb.Options{Sheets: []string{"places"}}, nil)
	noError(t, err)
	equalTo(t, got, `places(town text) "Oslo"`)
}
