package request

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Inspect prints a schema.
type Inspect struct {
	Extraction
	Options schemasync.Options `options:"inspect"`

	Format  string `group:"output" enum:"text,markdown,json,yaml,sql" help:"The <FORMAT> to print it in."`
	Dialect string `group:"output" help:"Write SQL for this <ENGINE>, such as postgres; the source's if omitted."`
	Saving
}

var formatsByExtension = map[string]string{".md": "markdown", ".json": "json", ".yaml": "yaml", ".yml": "yaml", ".sql": "sql"}

// Saving says where a text goes, if not to standard output.
type Saving struct {
	To    string `flag:"output,o" group:"output" help:"Write to this <FILE> instead of standard output."`
	Force bool   `group:"output" needs:"to" help:"Replace that file if it exists."`
}

func (v Saving) checkFile() error {
	if v.To == "-" {
		return nil
	}
	return checkLocal(v.To)
}

// refuseSource keeps the file from replacing what is being read.
func (v Saving) refuseSource(s *Session, source Extraction) error {
	if file, err := s.Parse(v.To, location.Options{}); err == nil && file.IsFile() && source.reads(s, file) {
		return errors.New("the source and the file are the same, and a source is never written to")
	}
	return nil
}

// Describe implements [Operation].
func (Inspect) Describe() Description {
	return Description{
		Name: "inspect", Effect: Reports,
		Summary: "Print a schema",
		Details: `Inspect prints the schema of a database or a workbook. For a workbook with no __schema
sheet, that is the schema inferred from its rows. SQL can be for any engine, with no server.
What it prints as JSON or YAML can be read again, as a source with no rows.
With -o and no --format, the extension of the file chooses the format.`,
		Examples: []string{"shop.xlsx", "postgres://app@localhost/shop --format markdown", "shop.sqlite --format sql --dialect mysql"},
	}
}

// PrintedFormat is the format that was asked for, if any.
func (i Inspect) PrintedFormat() string {
	if i.Dialect != "" {
		return cmp.Or(i.Format, "sql")
	}
	return i.Format
}

// Validate implements [Operation].
func (i Inspect) Validate() error {
	problems := []error{i.check(i.Options), checkDialect(i.Dialect), i.checkFile()}
	if i.Dialect != "" && i.PrintedFormat() != "sql" {
		problems = append(problems, errors.New("--dialect is for --format sql"))
	}
	return errors.Join(problems...)
}

// Run implements [Operation].
func (i Inspect) Run(ctx context.Context, s *Session) error {
	if err := i.refuseSource(s, i.Extraction); err != nil {
		return err
	}
	if i.PrintedFormat() == "" {
		i.Format = formatsByExtension[strings.ToLower(filepath.Ext(i.To))]
	}
	asSQL := i.PrintedFormat() == "sql"
	show := func(found *schema.Schema) (err error) {
		output := &Inspected{Schema: found, format: i.Format}
		if asSQL {
			if output.plan, err = creation(ctx, found, i.Dialect); err != nil {
				return err
			}
		}
		return s.showOrSave(output, i.To, i.Force)
	}
	if asSQL || len(i.Tables) > 0 {
		return i.withSchema(ctx, s, i.Options, show)
	}
	// Any other format can hold a workbook's steps, so it shows them instead of what they do.
	return i.withoutRows(ctx, s, i.Options, func(x *extracted) error {
		found, err := chosenSchema(ctx, s, x.source, x.options)
		if err != nil {
			return err
		}
		return show(found)
	})
}

// creation returns the plan that makes a schema in an empty database.
func creation(ctx context.Context, s *schema.Schema, engine string) (*schemasync.Plan, error) {
	planner, err := location.Dialect(cmp.Or(engine, s.Engine, schema.SQLite))
	if err != nil {
		return nil, err
	}
	return schemasync.Create(ctx, s, planner, schemasync.Options{})
}

// Inspected is the [Output] of an [Inspect].
type Inspected struct {
	Schema *schema.Schema
	format string
	// plan is set if the schema is printed as SQL.
	plan *schemasync.Plan
}

// MarshalJSON implements json.Marshaler.
func (i *Inspected) MarshalJSON() ([]byte, error) {
	return marshalled(func(to io.Writer) error { return WriteJSON(to, i.Schema) })
}

// Print implements [Output].
func (i *Inspected) Print(to Console) error {
	switch {
	case i.plan != nil:
		return printSQL(to, i.plan)
	case i.format == "json":
		return WriteJSON(to.Out, i.Schema)
	case i.format == "yaml":
		return writeYAML(to.Out, i.Schema)
	case i.format == "markdown":
		return render.Markdown(to.Out, i.Schema)
	default:
		return render.Text(to.Out, i.Schema)
	}
}

// writeYAML goes through JSON, so that both have the same keys in the same order.
func writeYAML(to io.Writer, s *schema.Schema) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	useBlockStyle(&document)
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(&document), encoder.Close())
}

func useBlockStyle(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		useBlockStyle(child)
	}
}
