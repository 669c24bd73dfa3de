package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Look says what the pictures of [Diagram] and [Docs] show. What is omitted is left for them to choose.
type Look struct {
	Detail    diagram.Detail    `group:"diagram" enum:"full,keys,names" help:"The <DETAIL> in which each table is drawn."`
	Direction diagram.Direction `group:"diagram" enum:"right,down,left,up" help:"The <WAY> from a child to its parent."`
	Theme     diagram.Theme     `group:"diagram" enum:"auto,light,dark" help:"The <COLOURS>; auto follows the reader's setting."`

	Group   string `group:"diagram" enum:"none,namespace,prefix" help:"The <RULE> that puts tables in one frame."`
	Indexes bool   `group:"diagram" help:"Add a row for each index."`
	Implied *bool  `group:"diagram" help:"Draw, dashed, the relations that names suggest; the default for sheets with no __schema."`
}

func (l Look) diagramOptions() diagram.Options {
	options := diagram.Options{Detail: l.Detail, Direction: l.Direction, Theme: l.Theme, Indexes: l.Indexes}
	if l.Group != "none" {
		options.Group = diagram.Grouping(l.Group)
	}
	if l.Implied != nil && *l.Implied {
		options.Implied = diagram.Always
	} else if l.Implied != nil {
		options.Implied = diagram.Never
	}
	return options
}

// Diagram draws the tables and their relations.
type Diagram struct {
	Extraction
	Options schemasync.Options `options:"diagram"`

	To     string   `flag:"output,o" group:"output" help:"Write to this <FILE>, which ends in .svg, .d2 or .mmd."`
	Format string   `group:"output" enum:"d2,svg,mermaid" help:"The <FORMAT> to write to standard output."`
	Focus  []string `group:"tables" help:"Draw only this <TABLE> and those near it."`
	Depth  *int     `group:"tables" help:"Go at most <N> relations away from the focus; 1 if omitted."`
	Look
}

// Describe implements [Operation].
func (d Diagram) Describe() Description {
	effect := Reports
	if d.savesFile() {
		effect = WritesFiles
	}
	return Description{
		Name: "diagram", Effect: effect,
		Summary: "Draw the tables and their relations",
		Details: `Diagram draws a schema as an SVG picture, or writes it in the D2 or Mermaid language.
The name of the output file says which: .svg, .d2 or .mmd. It needs no other program.`,
		Examples: []string{
			"shop.xlsx -o shop.svg",
			"env:DATABASE_URL --focus orders --depth 2 -o orders.svg",
			"shop.sqlite --detail keys --group prefix --exclude 'audit_*' -o shop.d2",
			"shop.sqlite --format mermaid",
		},
	}
}

func (d Diagram) savesFile() bool { return d.To != "" && d.To != "-" }

// Validate implements [Operation].
func (d Diagram) Validate() error {
	problems := []error{d.check(d.Options)}
	if d.Depth != nil && len(d.Focus) == 0 {
		problems = append(problems, errors.New("--depth counts relations from a table: name one with --focus"))
	}
	if d.savesFile() {
		problems = append(problems, checkDiagramFile(d.To))
		if d.Format != "" {
			problems = append(problems, errors.New("--format is for standard output; with --output, the file's extension gives the format"))
		}
	}
	return errors.Join(problems...)
}

// Run implements [Operation].
func (d Diagram) Run(ctx context.Context, s *Session) error {
	options := d.diagramOptions()
	options.Focus = d.Focus
	options.Depth = *cmp.Or(d.Depth, new(1))
	return d.withSchema(ctx, s, d.Options, func(described *schema.Schema) error {
		drawn, err := diagram.New(described, options)
		if err != nil {
			return err
		}
		if d.savesFile() {
			return saveDiagram(s, d.To, drawn)
		}
		var text strings.Builder
		if err := diagramFormats()[cmp.Or(d.Format, "d2")](&text, drawn); err != nil {
			return err
		}
		s.show(Text(text.String()))
		return nil
	})
}

// Text is an [Output] that is printed as it is.
type Text string

// Print implements [Output].
func (t Text) Print(to Console) error {
	_, err := io.WriteString(to.Out, string(t))
	return err
}

// diagramFormats has each format by its name, and by the extension of its files.
func diagramFormats() map[string]diagram.Format {
	return map[string]diagram.Format{
		"svg": svg.Write, "d2": diagram.D2, "mermaid": diagram.Mermaid,
		".svg": svg.Write, ".d2": diagram.D2, ".mmd": diagram.Mermaid,
	}
}

func diagramFormatOf(path string) diagram.Format {
	return diagramFormats()[strings.ToLower(filepath.Ext(path))]
}

func checkDiagramFile(path string) error {
	if path != "" && diagramFormatOf(path) == nil {
		return fmt.Errorf("%s: the name of a diagram ends in .svg, .d2 or .mmd", location.Shown(path))
	}
	return checkLocal(path)
}

func saveDiagram(s *Session, name string, drawn *diagram.Diagram) error {
	return s.writeFile(name, true, func(file io.Writer) error { return diagramFormatOf(name)(file, drawn) })
}
