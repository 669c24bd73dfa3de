package review_test

import (
	"context"
	"log"
	"os"

	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/render/review"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func ExamplePlan() {
	s := &schema.Schema{Tables: []schema.Table{{Name: "plants",
		Columns: []schema.Column{{Name: "name", Type: schema.Type{Kind: schema.Text}}}}}}
	plan, err := schemasync.Create(context.Background(), s, sqlite.Offline(), schemasync.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := review.Plan(os.Stdout, plan, review.Style{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// plants
	//   + create table plants
	//     1. CREATE TABLE "plants" (
	//          "name" TEXT NOT NULL
	//        )
	//
	// 1 change: 1 to add, 0 to alter, 0 to drop.
}
