package postgres_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/dialecttest"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
)

func TestConformance(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		owner := t
		var spare []string // emptying a database is quicker than making one
		dialecttest.Run(t, dialecttest.Harness{New: func(t *testing.T) *dialecttest.Database {
			if len(spare) == 0 {
				spare = append(spare, server.Database(owner))
			}
			d := openDatabase(t, server, spare[0])
			spare = spare[1:]
			d.empty()
			t.Cleanup(func() { spare = append(spare, d.url) })
			// A statement that the driver cached would not survive a change of type.
			uncached := editURL(t, d.url, func(u *url.URL) {
				u.RawQuery = strings.TrimPrefix(u.RawQuery+"&default_query_exec_mode=describe_exec", "&")
			})
			return &dialecttest.Database{
				Backend: d.DB, SQL: testdb.SQL(t, uncached), Engine: schema.Postgres,
				Catalog: func(*testing.T) string { return strings.Join(d.catalog(), "\n") },
			}
		}})
	})
}
