package mysql_test

import (
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// The rows fill more than a page, and one float differs only after its sixth digit.
func TestReloadFindsEveryChangedRow(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE t (id int PRIMARY KEY, f float, word varchar(9), price decimal(5,2), seen timestamp NULL, ok boolean);
			INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99)
			SELECT a.i * 100 + b.i, 1.23457, 'fern', 1.5, '2031-03-04 10:00:00', 1 FROM n a, n b;`
		source := create(t, server, script)
		target := create(t, server, script+`UPDATE t SET f = 1.2345701 WHERE id = 5; UPDATE t SET word = 'FERN' WHERE id = 8191;
			UPDATE t SET word = 'fern ' WHERE id = 8192; UPDATE t SET ok = 4 WHERE id = 9000; UPDATE t SET id = 10000 WHERE id = 9999;`)
		result := target.load(source.DB, schemasync.Options{Mode: dialect.Mirror})
		same(t, "counts", dialect.Counts{Inserted: 1, Updated: 4, Unchanged: 9995, Deleted: 1}, result.Tables[0].Counts)
		const summary = "SELECT CAST(f AS DOUBLE), hex(word), ok, count(*), max(id) FROM t GROUP BY 1, 2, 3"
		target.expect(summary, source.rows(summary))
	})
}
