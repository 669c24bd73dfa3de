package mysql_test

import (
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestEqualRowsStayOnADistantServer(t *testing.T) {
	const table = `CREATE TABLE t (id int PRIMARY KEY, s varchar(200));
		INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 149)
		SELECT a.i * 150 + b.i, repeat('x', 200) FROM n a, n b; ANALYZE TABLE t;`
	const tableBytes = 150 * 150 * 200
	const sum = "SELECT count(*), sum(crc32(concat_ws('|', id, s))) FROM t"
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, table)
		target := create(t, server, table+"UPDATE t SET s = 'X' WHERE id = 7; DELETE FROM t WHERE id = 9000; INSERT INTO t VALUES (-1, '')")
		proxy, err := testdb.NewProxy(source.url, 3*time.Millisecond)
		must(t, err)
		defer proxy.Close()
		distant := open(t, proxy.URL)

		comparison, err := schemasync.Compare(t.Context(), distant, target.DB, schemasync.Options{})
		must(t, err)
		loaded := target.load(distant, schemasync.Options{Mode: dialect.Mirror})
		for _, counts := range []schemasync.TableResult{comparison.Tables[0], loaded.Tables[0]} {
			same(t, "counts", [4]int64{1, 1, 1, 22498}, [4]int64{counts.Inserted, counts.Updated, counts.Deleted, counts.Unchanged})
		}
		target.expect(sum, source.rows(sum))
		if sent := proxy.Bytes(); sent > tableBytes/4 {
			t.Errorf("%d bytes were sent for a table of %d", sent, tableBytes)
		}
	})
}
