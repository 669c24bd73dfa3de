package sqlite_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestBulkIntoEmptyTablesBuildsPlainIndexesLast(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes under the race detector")
	}
	const tables = shelves + `DELETE FROM jar; ALTER TABLE jar ADD code TEXT;
		create index  "by shelf" on jar (shelf_id DESC) /* as typed */ WHERE shelf_id > 0; CREATE UNIQUE INDEX sole ON jar (code);`
	const indexes = "SELECT name FROM sqlite_master WHERE type = 'index' ORDER BY rowid"
	jars := slices.Repeat([]string{"7"}, 50_000)

	f := newFile(t, tables)
	f.wantRefusal(f.sheets(sheet("jar", "shelf_id", append(jars, "8")...)), upsert, "row 50001", "no row in shelf")
	before := f.query("SELECT sql FROM sqlite_master ORDER BY name")
	f.wantLoad(f.sheets(sheet("jar", "shelf_id", jars...)), upsert, 50_000, 0, 0, 0)
	f.want(indexes, "sole", "by shelf")
	f.want("SELECT sql FROM sqlite_master ORDER BY name", before...)
	f.want("PRAGMA integrity_check", "ok")

	f = newFile(t, tables+"ANALYZE; INSERT INTO sqlite_stat1 VALUES ('jar', 'by shelf', '9000 3')")
	f.wantLoad(f.sheets(sheet("jar", "shelf_id", jars...)), upsert, 50_000, 0, 0, 0)
	f.want("SELECT stat FROM sqlite_stat1 WHERE idx = 'by shelf' AND stat LIKE '9%'", "9000 3")
}

// The engine is left to choose the ids that follow the highest.
func TestManyRowsKeepTheirIDs(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes under the race detector")
	}
	var lines []string
	for _, first := range []int64{-30_000, -20_000, -5000, 40_000, 20_000, 50_000, math.MaxInt64 - 9999} {
		for n := range int64(10_000) {
			lines = append(lines, fmt.Sprintf("%d,%[1]d", first+n))
		}
	}
	for _, script := range []string{
		"CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)",
		"CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (70000, 70000)",
		"CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, n INTEGER); INSERT INTO t VALUES (70000, 0); DELETE FROM t",
		"CREATE TABLE t (id INTEGER PRIMARY KEY DESC, n INTEGER)",
	} {
		f := newFile(t, script)
		f.wantLoad(f.sheets(sheet("t", "id,n", lines...)), schemasync.Options{Mode: dialect.Append}, 70_000, 0, 0, 0)
		f.want("SELECT count(*) FROM t WHERE id IS NOT n", "0")
	}

	// This column becomes the key only after the rows.
	f := newFile(t, "CREATE TABLE t (id INTEGER, n INTEGER NOT NULL UNIQUE)")
	keyed := newFile(t, "CREATE TABLE t (id INTEGER PRIMARY KEY DESC, n INTEGER NOT NULL UNIQUE)").sheets(sheet("t", "id,n", lines...))
	keyed.(dialect.Static).Schema.Tables[0].PrimaryKeyDetail = schema.Table{}.PrimaryKeyDetail
	f.wantLoad(keyed, schemasync.Options{Prune: true, Keys: map[string][]string{"t": {"n"}}}, 70_000, 0, 0, 0)
	f.want("SELECT count(*) FROM t WHERE rowid IS NOT n", "0")
}
