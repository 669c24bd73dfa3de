package dialect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Any source is read this way. For a backend of one's own, see the examples of
// the sync package.
func ExampleSource() {
	ctx, plants := context.Background(), schema.Name{Name: "plants"}
	var source dialect.Source = dialect.Static{
		Schema: &schema.Schema{Tables: []schema.Table{{Name: "plants",
			Columns: []schema.Column{{Name: "name", Type: schema.Type{Kind: schema.Text}}}}}},
		Sheets: []dialect.Sheet{{Table: plants, Columns: []string{"name"}, Rows: [][]row.Value{{row.NewText("fern")}}}},
	}
	s, err := source.Inspect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	contents, err := source.Rows(ctx, s)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := contents.Tables[plants].Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			fmt.Println(batch.Place(i, -1), batch.Row(i))
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: plants row 1 [fern]
}
