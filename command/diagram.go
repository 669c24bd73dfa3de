package command

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
)

// diagramFlags say what the pictures of `diagram` and `docs` show.
type diagramFlags struct {
	detail, direction, theme, group string
	indexes, implied                bool
}

func (f *diagramFlags) register(cmd *cobra.Command) {
	choiceFlag(cmd, &f.detail, "detail", "how much of each table to draw", "full", "keys", "names")
	choiceFlag(cmd, &f.direction, "direction", "the way from a child to its parent", "right", "down", "left", "up")
	choiceFlag(cmd, &f.theme, "theme", "the colours; auto follows the reader's setting", "auto", "light", "dark")
	choiceFlag(cmd, &f.group, "group", "what puts tables in one frame", "none", "namespace", "prefix")
	cmd.Flags().BoolVar(&f.indexes, "indexes", false, "add a row for each index")
	cmd.Flags().BoolVar(&f.implied, "implied", false, "draw, dashed, the relations that names suggest (default for sheets with no __schema)")
}

// options leaves unset what was not given, so that docs can choose it.
func (f *diagramFlags) options(cmd *cobra.Command) diagram.Options {
	given := cmd.Flags().Changed
	options := diagram.Options{Theme: diagram.Theme(f.theme), Indexes: f.indexes}
	if given("detail") {
		options.Detail = diagram.Detail(f.detail)
	}
	if given("direction") {
		options.Direction = diagram.Direction(f.direction)
	}
	if f.group != "none" {
		options.Group = diagram.Grouping(f.group)
	}
	if f.implied {
		options.Implied = diagram.Always
	} else if given("implied") {
		options.Implied = diagram.Never
	}
	return options
}

func (a *App) diagramCommand() *cobra.Command {
	var source sourceFlags
	var look diagramFlags
	var output, formatName string
	var focus []string
	var depth int
	cmd := &cobra.Command{
		Use:   "diagram SOURCE [-o FILE]",
		Short: "Draw the tables and their relations",
		Long: `Diagram draws a schema as an SVG picture, or writes it in the D2 or Mermaid language.
The name of the output file says which: .svg, .d2 or .mmd. It needs no other program.`,
		Example: `  schemactl diagram shop.xlsx -o shop.svg
  schemactl diagram env:DATABASE_URL --focus orders --depth 2 -o orders.svg
  schemactl diagram shop.sqlite --detail keys --group prefix --exclude 'audit_*' -o shop.d2
  schemactl diagram shop.sqlite --format mermaid`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			given := cmd.Flags().Changed
			if given("depth") && len(focus) == 0 {
				return errors.New("--depth counts relations from a table: name one with --focus")
			}
			format := map[string]diagram.Format{"d2": diagram.D2, "svg": svg.Write, "mermaid": diagram.Mermaid}[formatName]
			if output != "-" {
				if format, err = diagramFormat(output); err != nil {
					return err
				} else if given("format") {
					return errors.New("--format is for standard output; with -o, the file's extension gives the format")
				}
			}
			s, err := a.readSchema(cmd.Context(), args[0], &source)
			if err != nil {
				return err
			}
			options := look.options(cmd)
			options.Focus, options.Depth = focus, depth
			d, err := diagram.New(s, options)
			switch {
			case err != nil:
				return err
			case output == "-":
				return format(a.Stdout, d)
			default:
				return saveDiagram(output, d)
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "-", "write to this `FILE`: .svg, .d2 or .mmd")
	choiceFlag(cmd, &formatName, "format", "what to write to standard output", "d2", "svg", "mermaid")
	flags.StringArrayVar(&focus, "focus", nil, "draw only this `TABLE` and those near it (repeatable)")
	flags.IntVar(&depth, "depth", 1, "with --focus, go at most `N` relations away")
	look.register(cmd)
	source.register(cmd)
	return cmd
}

func diagramFormat(path string) (diagram.Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg":
		return svg.Write, nil
	case ".d2":
		return diagram.D2, nil
	case ".mmd":
		return diagram.Mermaid, nil
	default:
		return nil, fmt.Errorf("%s: the name of a diagram ends in .svg, .d2 or .mmd", path)
	}
}

// saveDiagram draws first, so that a failure leaves an earlier file whole.
func saveDiagram(path string, d *diagram.Diagram) error {
	format, err := diagramFormat(path)
	if err != nil {
		return err
	}
	var drawn bytes.Buffer
	if err := format(&drawn, d); err != nil {
		return err
	}
	return os.WriteFile(path, drawn.Bytes(), 0o666)
}

// saveChangeDiagram is `diff --diagram`. From is the target as it is now.
func saveChangeDiagram(path string, from, to *schema.Schema, changes []schema.Change) error {
	d, err := diagram.OfChanges(from, to, changes, diagram.Options{})
	if err != nil {
		return err
	}
	return saveDiagram(path, d)
}
