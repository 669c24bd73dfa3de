package mysql_test

import (
	"testing"

	"github.com/schemactl/schemactl/dialect/dialecttest"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
)

func TestConformance(t *testing.T) {
	slow(t)
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		skip := map[string]string{"add a partial index": "neither server has partial indexes"}
		if server.Engine == testdb.MariaDB {
			skip["add an expression index"] = "MariaDB has no indexes on expressions"
		}
		dialecttest.Run(t, dialecttest.Harness{
			Skip:  skip,
			Seeds: 8,
			New: func(t *testing.T) *dialecttest.Database {
				db := create(t, server, "")
				return &dialecttest.Database{Backend: db.DB, SQL: db.sql, Engine: schema.MySQL,
					Catalog: func(*testing.T) string { return db.tables() }}
			},
		})
	})
}
