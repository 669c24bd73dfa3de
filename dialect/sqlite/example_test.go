package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite"
	schemasync "github.com/schemactl/schemactl/sync"
)

func ExampleInTx() {
	ctx := context.Background()
	source, err := sqlite.ReadScript(ctx, "plants.sql", strings.NewReader(`
		CREATE TABLE plant (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
		INSERT INTO plant VALUES (1, 'fern'), (2, 'moss');`))
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := schemasync.Load(ctx, source, sqlite.InTx(tx), schemasync.Options{}); err != nil {
		log.Fatal(err)
	}

	// The transaction is still open, and still the caller's to end.
	var plants int
	if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM plant").Scan(&plants); err != nil {
		log.Fatal(err)
	}
	fmt.Println(plants, "plants")
	fmt.Println(tx.Commit(), db.Close(), source.Close())
	// Output:
	// 2 plants
	// <nil> <nil> <nil>
}
