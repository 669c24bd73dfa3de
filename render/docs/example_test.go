package docs_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/schema"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "docs")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	s := &schema.Schema{Tables: []schema.Table{
		{Name: "plants", Columns: []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.BigInt}}}},
	}}
	result, err := docs.Write(ctx, dir, s, docs.Options{})
	fmt.Println(result, err)

	s.Tables[0].Columns[0].Comment = "Printed on the label."
	fmt.Println(docs.Check(ctx, dir, s, docs.Options{}))
	// Output:
	// &{[README.md README.svg tables/plants.md tables/plants.svg] [] 0} <nil>
	// [stale: tables/plants.md] <nil>
}
