package svg_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
)

func ExampleWrite() {
	s := &schema.Schema{Tables: []schema.Table{
		{Name: "plants", Columns: []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.BigInt}}}},
	}}
	d, err := diagram.New(s, diagram.Options{Theme: diagram.Dark})
	if err != nil {
		log.Fatal(err)
	}
	var picture bytes.Buffer
	if err := svg.Write(&picture, d); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.39s\n", picture.String())
	// Output: <svg xmlns="http://www.w3.org/2000/svg"
}
