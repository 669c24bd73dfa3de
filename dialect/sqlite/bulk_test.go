package sqlite_test

import (
	"slices"
	"testing"
)

func TestBulkIntoEmptyTablesBuildsPlainIndexesLast(t *testing.T) {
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
