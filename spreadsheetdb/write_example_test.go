package spreadsheetdb_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func stockOf(id, stock int64) dialect.Source {
	integer := schema.Type{Kind: schema.Integer}
	table := schema.Table{Name: "plants", PrimaryKey: []string{"id"},
		Columns: []schema.Column{{Name: "id", Type: integer}, {Name: "stock", Type: integer}}}
	return dialect.Static{
		Schema: &schema.Schema{Tables: []schema.Table{table}},
		Sheets: []dialect.Sheet{{Table: table.ID(), Columns: table.ColumnNames(),
			Rows: [][]row.Value{{row.NewInt(id), row.NewInt(stock)}}}},
	}
}

func ExampleExport() {
	folder, _ := os.MkdirTemp("", "example")
	exported, err := spreadsheetdb.Export(context.Background(), stockOf(1, 12),
		filepath.Join(folder, "plants.xlsx"), spreadsheetdb.ExportOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	fmt.Println(exported.Tables[0].Name, exported.Tables[0].Rows)
	// Output: plants 1
}

func ExampleNewTarget() {
	folder, _ := os.MkdirTemp("", "example")
	target := spreadsheetdb.NewTarget(folder, func() (spreadsheetdb.Scratch, error) { return sqlite.Memory() })
	for _, source := range []dialect.Source{stockOf(1, 12), stockOf(2, 5), stockOf(1, 11)} {
		if _, err := schemasync.Load(context.Background(), source, target, schemasync.Options{}); err != nil {
			log.Fatal(err)
		}
	}
	defer os.RemoveAll(folder)
	text, _ := os.ReadFile(filepath.Join(folder, "plants.csv"))
	fmt.Print(string(text))
	// Output:
	// id,stock
	// 1,11
	// 2,5
}
