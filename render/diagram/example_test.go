package diagram_test

import (
	"log"
	"os"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/schema"
)

func garden() *schema.Schema {
	id := schema.Column{Name: "id", Type: schema.Type{Kind: schema.BigInt}}
	return &schema.Schema{Tables: []schema.Table{
		{Name: "beds", Columns: []schema.Column{id}, PrimaryKey: []string{"id"}},
		{
			Name: "plants", PrimaryKey: []string{"id"},
			Columns: []schema.Column{id, {Name: "bed_id", Type: id.Type, Nullable: true}},
			ForeignKeys: []schema.ForeignKey{
				{Columns: []string{"bed_id"}, Parent: schema.Name{Name: "beds"}, ParentColumns: []string{"id"}, OnDelete: schema.SetNull},
			},
		},
	}}
}

func ExampleD2() {
	d, err := diagram.New(garden(), diagram.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := diagram.D2(os.Stdout, d); err != nil {
		log.Fatal(err)
	}
	// Output:
	// vars: {d2-config: {layout-engine: elk; dark-theme-id: 200}}
	// direction: right
	//
	// beds: {
	//   shape: sql_table
	//   id: "bigint" {constraint: [primary_key]}
	// }
	//
	// plants: {
	//   shape: sql_table
	//   id: "bigint" {constraint: [primary_key]}
	//   bed_id: "bigint null" {constraint: [foreign_key]}
	// }
	//
	// plants.bed_id <-> beds.id: "on delete set null" {
	//   source-arrowhead.shape: cf-many
	//   target-arrowhead.shape: cf-one
	// }
}

func ExampleRenderer() {
	output := diagram.Renderer(diagram.Mermaid, diagram.Options{Direction: diagram.Down})
	if err := output.Render(os.Stdout, garden()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// erDiagram
	//   direction TB
	//   "beds" {
	//     bigint id PK
	//   }
	//   "plants" {
	//     bigint id PK
	//     bigint bed_id FK "null"
	//   }
	//   "plants" }o--o| "beds" : "bed_id, on delete set null"
}
