package command

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/schema"
)

func (a *App) docsCommand() *cobra.Command {
	var source sourceFlags
	var look diagramFlags
	var format, title string
	var check bool
	cmd := &cobra.Command{
		Use:   "docs SOURCE DIR",
		Short: "Write documentation with diagrams",
		Long: `Docs writes an overview and a page for each table and view, with diagrams: as Markdown
that GitHub shows, or as a site that works from the folder, with no server.

Running it again updates the pages and removes those of dropped tables. It never changes a
file that it did not write. The overview has less detail as the schema grows, and past
40 tables it is split into groups.`,
		Example: `  schemactl docs shop.xlsx docs/schema
  schemactl docs env:DATABASE_URL site --format html --title Shop
  schemactl docs shop.sqlite docs/schema --check`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.readSchema(cmd.Context(), args[0], &source)
			if err != nil {
				return err
			}
			options := docs.Options{Format: docs.Format(format), Title: title, Diagram: look.options(cmd)}
			if check {
				return a.checkDocs(cmd.Context(), args[1], s, options)
			}
			return a.writeDocs(cmd.Context(), args[1], s, options)
		},
	}
	choiceFlag(cmd, &format, "format", "the kind of pages", "markdown", "html")
	cmd.Flags().BoolVar(&check, "check", false, "write nothing; name each file that is out of date, and exit with 1 if there is any")
	cmd.Flags().StringVar(&title, "title", "", "the `TEXT` that heads the overview")
	look.register(cmd)
	a.registerJSONFlag(cmd)
	source.register(cmd)
	return cmd
}

func (a *App) writeDocs(ctx context.Context, dir string, s *schema.Schema, options docs.Options) error {
	result, err := docs.Write(ctx, dir, s, options)
	if err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(result)
	}
	home := "README.md"
	if options.Format == docs.HTML {
		home = "index.html"
	}
	_, err = fmt.Fprintf(a.Stdout, "%s: %s written, %s removed, %s unchanged.\n", names.Printable(filepath.Join(dir, home)),
		names.Count(len(result.Written), "file"), names.Number(len(result.Removed)), names.Number(result.Unchanged))
	return err
}

func (a *App) checkDocs(ctx context.Context, dir string, s *schema.Schema, options docs.Options) error {
	problems, err := docs.Check(ctx, dir, s, options)
	if err != nil {
		return err
	}
	for i := range problems {
		problems[i].Path = filepath.Join(dir, problems[i].Path)
	}
	switch {
	case a.json:
		err = a.writeJSON(map[string][]docs.Problem{"problems": problems})
	case len(problems) == 0:
		_, err = fmt.Fprintf(a.Stdout, "%s is up to date.\n", names.Printable(dir))
	default:
		for _, problem := range problems {
			fmt.Fprintln(a.Stdout, names.Printable(problem.String()))
		}
		_, err = fmt.Fprintf(a.Stdout, "%s out of date; run this again without --check.\n", names.Count(len(problems), "file"))
	}
	if err == nil && len(problems) > 0 {
		return found{}
	}
	return err
}
