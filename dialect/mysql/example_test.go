package mysql_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func ExampleOffline() {
	plants := &schema.Schema{Tables: []schema.Table{{
		Name: "plant",
		Columns: []schema.Column{
			{Name: "code", Type: schema.Type{Kind: schema.Text}},
			{Name: "sown", Type: schema.Type{Kind: schema.DateTimeTZ}, Default: schema.Default{Kind: schema.Now}},
		},
		PrimaryKey: []string{"code"},
	}}}
	plan, err := schemasync.Create(context.Background(), plants, mysql.Offline(), schemasync.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Statements[0].SQL)
	// Output:
	// CREATE TABLE `plant` (
	//   `code` varchar(768) CHARACTER SET utf8mb4 COLLATE /*!80000 utf8mb4_0900_bin */ /*M!100000 utf8mb4_nopad_bin */ NOT NULL,
	//   `sown` datetime(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
	//   PRIMARY KEY (`code`)
	// ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4
}

func ExampleReadScript() {
	ctx := context.Background()
	file, err := os.Open("schema.sql")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer file.Close()
	source, err := mysql.ReadScript(ctx, os.Getenv("SCRATCH_URL"), file.Name(), file)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer source.Close()
	target, err := mysql.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer target.Close()
	if _, err := schemasync.Sync(ctx, source, target, schemasync.Options{}); err != nil {
		fmt.Println(err)
	}
}

// The rows go in only if the caller's own work commits too.
func ExampleInTx() {
	ctx := context.Background()
	db, err := sql.Open("mysql", os.Getenv("DATABASE_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	source, err := mysql.Open(ctx, os.Getenv("SOURCE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := schemasync.Load(ctx, source, mysql.InTx(tx), schemasync.Options{NoSync: true}); err != nil {
		log.Fatal(err)
	}
	if err := tx.Commit(); err != nil {
		log.Fatal(err)
	}
}
