package pipeline_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func Example() {
	orders := "id,status,price,qty\n1,paid,2.50,4\n2,void,9.00,1\n3,paid,0.10,3\n"
	workbook, err := spreadsheetdb.OpenReader("orders.csv", strings.NewReader(orders), spreadsheetdb.Options{})
	if err != nil {
		panic(err)
	}
	defer workbook.Close()
	database, err := sqlite.Memory()
	if err != nil {
		panic(err)
	}
	defer database.Close()

	result, err := pipeline.Extract(workbook).
		Transform("orders",
			step.Filter{Where: `status != "void"`},
			step.Compute{{Column: "total", Expression: "price * qty", Type: "decimal(10,2)"}}).
		Load(database, schemasync.Options{}).
		Execute(context.Background())
	if err != nil {
		panic(err)
	}
	for _, table := range result.Tables {
		fmt.Println(table.Name, table.Inserted)
	}
	// Output: orders 2
}
