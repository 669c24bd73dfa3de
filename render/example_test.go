package render_test

import (
	"fmt"
	"io"
	"log"
	"os"

	"github.com/schemactl/schemactl/render"
	"github.com/schemactl/schemactl/schema"
)

func plants() *schema.Schema {
	return &schema.Schema{Tables: []schema.Table{{
		Name: "plants", PrimaryKey: []string{"id"},
		Columns: []schema.Column{
			{Name: "id", Type: schema.Type{Kind: schema.BigInt}},
			{Name: "name", Type: schema.Type{Kind: schema.String, Length: 40}, Nullable: true, Comment: "in Latin"},
		},
	}}}
}

func ExampleText() {
	if err := render.Text(os.Stdout, plants()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// plants
	//   id    bigint      not null  PK
	//   name  string(40)                -- in Latin
	//
	// 1 table, 2 columns
}

// uncommented is an output that lists the columns nobody has described.
type uncommented struct{}

func (uncommented) Render(w io.Writer, s *schema.Schema) error {
	for _, table := range s.Tables {
		for _, column := range table.Columns {
			if column.Comment != "" {
				continue
			}
			if _, err := fmt.Fprintf(w, "%s.%s has no comment\n", table.ID(), column.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// An output of your own needs one method. [render.Func] and diagram.Renderer
// give the built-in outputs the same interface.
func ExampleRenderer() {
	var output render.Renderer = uncommented{}
	if err := output.Render(os.Stdout, plants()); err != nil {
		log.Fatal(err)
	}
	// Output: plants.id has no comment
}
