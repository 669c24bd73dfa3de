package dialecttest_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/schemactl/schemactl/dialect/dialecttest"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/schema"
)

// A backend's own tests hold a function like this one, named TestConformance.
func ExampleRun() {
	_ = func(t *testing.T) {
		dialecttest.Run(t, dialecttest.Harness{New: func(t *testing.T) *dialecttest.Database {
			path := filepath.Join(t.TempDir(), "empty.sqlite")
			backend, err := sqlite.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			plain, err := sql.Open("sqlite", path)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _, _ = plain.Close(), backend.Close() })
			// The catalog is read through the plain driver, never through the backend.
			catalog := func(t *testing.T) (columns string) {
				err := plain.QueryRow(`SELECT coalesce(group_concat(t.name || '.' || c.name || ' ' || c.type, ', '
				ORDER BY t.name, c.name), '')
					FROM sqlite_master t, pragma_table_xinfo(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'`).Scan(&columns)
				if err != nil {
					t.Fatal(err)
				}
				return columns
			}
			return &dialecttest.Database{Backend: backend, SQL: plain, Engine: schema.SQLite, Catalog: catalog}
		}})
	}
}
