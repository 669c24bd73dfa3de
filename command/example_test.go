package command_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
)

// A program's main function would end with command.Main(registry).
func Example() {
	registry := job.Builtin()
	registry.Steps["hide_email"] = step.Each(func(_ context.Context, r *step.Record) error {
		r.Set("email", row.NewText("hidden@example.com"))
		return nil
	})

	var description strings.Builder
	code := command.Run(context.Background(), registry, []string{"run", "--json-schema"}, &description, io.Discard)
	fmt.Println(code, strings.Contains(description.String(), "hide_email"))
	// Output: 0 true
}
