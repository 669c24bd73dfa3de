package mysql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// forEach repeats a script for the numbers 10 to 39, which take the place of #.
func forEach(script string) string {
	var all strings.Builder
	for n := 10; n < 40; n++ {
		all.WriteString(strings.ReplaceAll(script, "#", fmt.Sprint(n)))
	}
	return all.String()
}

func TestSmallTablesOnADistantServerChangeTogether(t *testing.T) {
	slow(t)
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, forEach("CREATE TABLE t# (id int PRIMARY KEY, n int); INSERT INTO t# VALUES (1, 1), (2, 2);"))
		source := create(t, server, forEach("CREATE TABLE t# (id int PRIMARY KEY, n int, added text, UNIQUE KEY n (n));"))
		before := db.catalog()
		proxy, err := testdb.NewProxy(db.url+"?lock-timeout=1s", 3*time.Millisecond)
		must(t, err)
		defer proxy.Close()
		far := open(t, proxy.URL)
		sync := func() error {
			_, err := schemasync.Sync(t.Context(), source.DB, far, prune)
			return err
		}

		db.exec("INSERT INTO t20 VALUES (3, 1)")
		db.exec("INSERT INTO t30 VALUES (3, 2)")
		failsWith(t, sync(), "t20", "t30")
		db.exec("DELETE FROM t20")
		db.exec("DELETE FROM t30")

		reader, err := db.sql.BeginTx(t.Context(), nil)
		must(t, err)
		_, err = reader.Exec("SELECT * FROM t13")
		must(t, err)
		failsWith(t, sync(), "t13")
		must(t, reader.Rollback())
		same(t, "the tables after a failure", before, db.catalog())

		trips := proxy.RoundTrips()
		must(t, sync())
		same(t, "the tables", source.catalog(), db.catalog())
		if trips = proxy.RoundTrips() - trips; trips > 40 {
			t.Errorf("the changes took %d round trips", trips)
		}
	})
}
