package spreadsheetdb_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

func ExampleOpenReader() {
	const file = "id;price;sold\n1;7,25;03/04/2031\n2;12;25/04/2031\n"
	book, err := spreadsheetdb.OpenReader("plants.csv", strings.NewReader(file), spreadsheetdb.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer book.Close()

	ctx := context.Background()
	inferred, err := book.Inspect(ctx)
	if err != nil {
		log.Panic(err)
	}
	plants := inferred.Tables[0]
	for _, column := range plants.Columns {
		fmt.Println(column.Name, column.Type)
	}

	contents, err := book.Rows(ctx, inferred)
	if err != nil {
		log.Panic(err)
	}
	reader, err := contents.Tables[plants.ID()].Open(ctx)
	if err != nil {
		log.Panic(err)
	}
	err = row.Each(reader, func(batch *row.Batch) error {
		for i := range batch.Len() {
			fmt.Println(batch.Place(i, 0), batch.Row(i))
		}
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// id bigint
	// price float
	// sold date
	// plants.csv: plants!A2 [1 7.25 2031-04-03]
	// plants.csv: plants!A3 [2 12 2031-04-25]
}
