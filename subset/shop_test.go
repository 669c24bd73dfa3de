package subset_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/schemactl/schemactl/internal/bench/workload"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/mask"
	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/subset"
)

func TestMaskedTenthOfTheShopGoesFromPostgresToSQLite(t *testing.T) {
	folder, tenth := filepath.Join(t.TempDir(), "shop"), filepath.Join(t.TempDir(), "tenth.sqlite")
	must(t, workload.Shop(10_000, 1).Write(folder))
	address := testdb.First(t, testdb.Postgres).Database(t)
	load := request.Load{Target: address}
	load.Source = request.Files{Path: []string{folder}}
	must(t, load.Run(t.Context(), new(request.Session)))

	load.Source = request.Files{Path: []string{address}}
	load.Target = tenth
	load.Subset.Where = []subset.Statement{{Table: "customers", SQL: "id % 10 = 0"}}
	load.Masking.Masks = []mask.Mask{{Glob: "customers.email", Rule: mask.Email}, {Glob: "customers.name", Rule: mask.Name}}
	must(t, load.Run(t.Context(), new(request.Session)))

	shop := testdb.SQL(t, address)
	copied, err := sql.Open("sqlite", tenth)
	must(t, err)
	defer copied.Close()
	var want, got, orphans int
	must(t, shop.QueryRow("SELECT count(*) FROM orders WHERE customer_id % 10 = 0").Scan(&want))
	must(t, copied.QueryRow("SELECT count(*), (SELECT count(*) FROM pragma_foreign_key_check) FROM orders "+
		"JOIN customers c ON c.id = customer_id JOIN products p ON p.id = product_id").Scan(&got, &orphans))
	if got != want || want == 0 || orphans > 0 {
		t.Fatalf("got %d orders and %d orphans, want %d and none", got, orphans, want)
	}
	file, err := os.ReadFile(tenth)
	must(t, err)
	var addresses []byte
	must(t, shop.QueryRow("SELECT string_agg(email, ' ') FROM customers").Scan(&addresses))
	for _, original := range bytes.Fields(addresses) {
		if bytes.Contains(file, original) {
			t.Fatalf("the file has %s", original)
		}
	}
}
