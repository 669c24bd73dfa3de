package step_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// Steps state their table before any row is read through them.
func ExampleWrap() {
	ctx := context.Background()
	workbook, err := spreadsheetdb.OpenReader("orders.csv", strings.NewReader("_id,price,qty\nA7,2.50,4\n"), spreadsheetdb.Options{})
	if err != nil {
		panic(err)
	}
	defer workbook.Close()
	source, err := step.Wrap(ctx, workbook, step.Options{Steps: map[string][]step.Step{"orders": {
		step.Rename{Columns: map[string]string{"_id": "ext_id"}, NewKey: "id"},
		step.Compute{{Column: "total", Expression: "round(price * qty, 2)"}},
		step.Select{Except: []string{"price", "qty"}},
	}}})
	if err != nil {
		panic(err)
	}
	defer source.Close()
	result, _ := source.Inspect(ctx)
	for _, column := range result.Tables[0].Columns {
		fmt.Println(column.Name, column.Type)
	}
	// Output:
	// id bigint
	// ext_id text
	// total decimal(38,2)
}
