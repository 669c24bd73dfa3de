package migration_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/render/migration"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func ExampleWrite() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "migrations")
	check(err)
	defer os.RemoveAll(dir)
	db, err := sqlite.Memory()
	check(err)
	defer db.Close()

	name := schema.Column{Name: "name", Type: schema.Type{Kind: schema.Text}}
	s := &schema.Schema{Tables: []schema.Table{{Name: "plants", Columns: []schema.Column{name}}}}
	files := migration.Options{Style: migration.GolangMigrate}
	plan, err := schemasync.Diff(context.Background(), dialect.Static{Schema: s}, db, files.Prepare(schemasync.Options{}))
	check(err)
	paths, err := migration.Write(dir, plan, files)
	check(err)
	for _, path := range paths {
		fmt.Println(filepath.Base(path))
	}
	// Output:
	// 00001_create_table_plants.up.sql
	// 00001_create_table_plants.down.sql
}
