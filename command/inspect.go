package command

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (a *App) inspectCommand() *cobra.Command {
	var source sourceFlags
	var format, engine string
	cmd := &cobra.Command{
		Use:   "inspect SOURCE",
		Short: "Print a schema",
		Long: `Inspect prints the schema of a database or a workbook. For a workbook with no __schema
sheet, that is the schema inferred from its rows. SQL can be for any engine, with no server.`,
		Example: `  schemactl inspect shop.xlsx
  schemactl inspect postgres://app@localhost/shop --format markdown
  schemactl inspect shop.sqlite --format sql --dialect mysql`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.readSchema(cmd.Context(), args[0], &source)
			if err != nil {
				return err
			}
			if engine != "" && !cmd.Flags().Changed("format") {
				format = "sql"
			}
			return a.printSchema(cmd.Context(), s, format, engine)
		},
	}
	choiceFlag(cmd, &format, "format", "how to print it", "text", "markdown", "json", "yaml", "sql")
	cmd.Flags().StringVar(&engine, "dialect", "", "the `ENGINE` to write SQL for: sqlite, postgres, mysql or mariadb (default the source's)")
	a.registerJSONFlag(cmd)
	source.register(cmd)
	return cmd
}

// readSchema returns the part of a source's schema that the flags select.
func (a *App) readSchema(ctx context.Context, name string, flags *sourceFlags) (*schema.Schema, error) {
	source, err := a.openSource(ctx, name, flags)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return schemasync.Select(source, flags.include, flags.exclude).Inspect(ctx)
}

func (a *App) printSchema(ctx context.Context, s *schema.Schema, format, engine string) error {
	switch {
	case a.json || format == "json":
		return a.writeJSON(s)
	case format == "yaml":
		return a.writeYAML(s)
	case format == "markdown":
		return render.Markdown(a.Stdout, s)
	case format == "sql":
		planner, err := location.Dialect(cmp.Or(engine, s.Engine, schema.SQLite))
		if err != nil {
			return err
		}
		plan, err := schemasync.Create(ctx, s, planner, schemasync.Options{})
		if err != nil {
			return err
		}
		return a.printSQL(plan)
	default:
		return render.Text(a.Stdout, s)
	}
}

// writeYAML goes through JSON, so that both have the same keys in the same order.
func (a *App) writeYAML(s *schema.Schema) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	useBlockStyle(&document)
	encoder := yaml.NewEncoder(a.Stdout)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(&document), encoder.Close())
}

func useBlockStyle(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		useBlockStyle(child)
	}
}
