package conn_test

import (
	"database/sql"
	"testing"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/internal/testdb"
)

func TestNoTextCarriesASecondStatement(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		ctx := t.Context()
		address, err := conn.ParseURL(server.Database(t))
		if err != nil {
			t.Fatal(err)
		}
		pool, err := conn.Open(ctx, address)
		if err != nil {
			t.Fatal(err)
		}
		defer pool.Close()
		c, err := pool.Connect(ctx)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Release()
		err = c.Run(ctx, "CREATE TABLE kept (n int COMMENT 'a; b')", "CREATE PROCEDURE two() BEGIN SELECT 1; SELECT 2; END")
		if err != nil {
			t.Fatal(err)
		}
		for _, first := range []string{"SELECT 1", "CREATE PROCEDURE p() BEGIN SELECT 1; END", "UNLOCK TABLES", "SELECT 1 /*! , 2 */"} {
			text := first + "; DROP TABLE kept"
			_, batchErr := c.Batch(ctx, []conn.Batched{{SQL: "DO 1"}, {SQL: text}})
			for _, err := range []error{c.Run(ctx, text), c.Results(ctx, text, func(*sql.Rows) error { return nil }), batchErr} {
				if !conn.HasNumber(err, conn.ErrSyntax) {
					t.Errorf("%s: got %v, want the server's syntax error", text, err)
				}
			}
		}
		if _, err := c.FirstRow(ctx, "SELECT count(*) FROM kept"); err != nil {
			t.Error(err)
		}
	}, testdb.MySQL, testdb.MariaDB)
}
