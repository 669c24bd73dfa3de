package sqlite_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/dialecttest"
	"github.com/schemactl/schemactl/schema"
)

func TestConformance(t *testing.T) {
	dialecttest.Run(t, dialecttest.Harness{New: func(t *testing.T) *dialecttest.Database {
		f := newFile(t)
		plain := f.plain()
		t.Cleanup(func() { plain.Close() })
		return &dialecttest.Database{
			Backend: f.DB, SQL: plain, Engine: schema.SQLite,
			Catalog: func(*testing.T) string { return strings.Join(f.catalog(), "\n") },
		}
	}})
}
