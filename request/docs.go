package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Docs writes documentation with diagrams.
type Docs struct {
	Extraction
	To      string             `setting:"required" arg:"DIR" help:"The folder to write."`
	Options schemasync.Options `options:"docs"`

	Format docs.Format `group:"output" enum:"markdown,html" help:"The <FORMAT> of the pages."`
	Title  string      `group:"output" help:"The <TEXT> that heads the overview."`
	Check  bool        `group:"run" help:"Write nothing; name each file that is out of date, and exit with 1 if there is any."`

	Annotations string `group:"source" help:"Add the comments, groups and relations of the partial __schema in this <FILE>."`
	Stats       bool   `group:"output" help:"Add each table's number of rows and its size."`
	Look
}

// Describe implements [Operation].
func (d Docs) Describe() Description {
	effect := WritesFiles
	if d.Check {
		effect = Reports
	}
	return Description{
		Name: "docs", Effect: effect,
		Summary: "Write documentation with diagrams",
		Details: `Docs writes an overview and a page for each table and view, with diagrams: as Markdown
that GitHub shows, or as a site that works from the folder, with no server.

Running it again updates the pages and removes those of dropped tables. It never changes a
file that it did not write. The overview has less detail as the schema grows, and past
40 tables it is split into groups.`,
		Examples: []string{"shop.xlsx docs/schema", "env:DATABASE_URL site --format html --title Shop", "shop.sqlite docs/schema --check"},
	}
}

// Validate implements [Operation].
func (d Docs) Validate() error {
	_, err := location.LocalPath(d.To, "")
	return errors.Join(d.check(d.Options), err)
}

// Run implements [Operation].
func (d Docs) Run(ctx context.Context, s *Session) error {
	dir := s.Path(d.To)
	options := docs.Options{Format: d.Format, Title: d.Title, Diagram: d.diagramOptions()}
	return d.withFacts(ctx, s, &options, func(described *schema.Schema) error {
		if d.Check {
			return checkDocs(ctx, s, dir, described, options)
		}
		result, err := docs.Write(ctx, dir, described, options)
		if err != nil {
			return err
		}
		home := "README.md"
		if d.Format == docs.HTML {
			home = "index.html"
		}
		s.show(&Documented{result, filepath.Join(dir, home)})
		s.wrote(d.To)
		return nil
	})
}

// withFacts calls do with the schema to document, once the options have its facts and annotations.
func (d Docs) withFacts(ctx context.Context, s *Session, options *docs.Options, do func(*schema.Schema) error) error {
	return d.withoutRows(ctx, s, d.Options, func(x *extracted) error {
		prepared, err := x.steps.Prepare(ctx, x.options)
		if err != nil {
			return err
		}
		defer prepared.Close()
		chosen, err := chosenSchema(ctx, s, prepared.Source, prepared.Options)
		if err != nil {
			return err
		}
		// Steps make other tables than the source has facts about.
		told := x.source
		if len(d.Tables) > 0 {
			told = prepared.Source
		}
		if options.Facts, err = facts.Of(ctx, told, chosen, d.Stats); err != nil {
			return err
		}
		if d.Annotations != "" {
			if options.Annotations, err = d.readAnnotations(ctx, s, cmp.Or(prepared.Options.Schema, prepared.Source)); err != nil {
				return fmt.Errorf("the annotations: %w", err)
			}
		}
		return do(chosen)
	})
}

func (d Docs) readAnnotations(ctx context.Context, s *Session, whole dialect.Source) (*docs.Annotations, error) {
	place, err := s.Parse(d.Annotations, location.Options{})
	if err != nil {
		return nil, err
	}
	source, err := place.OpenSource(ctx, location.Options{})
	if err != nil {
		return nil, err
	}
	defer closeSources(source)
	var annotations docs.Annotations
	if book, ok := source.(*spreadsheetdb.Workbook); ok {
		if annotations.Schema, annotations.Groups, err = book.Stated(ctx); err != nil {
			return nil, err
		}
	}
	if annotations.Schema == nil {
		return nil, errors.New("annotations are a workbook with a __schema whose metadata says partial: true")
	}
	annotations.Whole, err = whole.Inspect(ctx)
	return &annotations, err
}

func checkDocs(ctx context.Context, s *Session, dir string, described *schema.Schema, options docs.Options) error {
	problems, err := docs.Check(ctx, dir, described, options)
	if err != nil {
		return err
	}
	for i := range problems {
		problems[i].Path = filepath.Join(dir, problems[i].Path)
	}
	s.show(&CheckedDocs{problems, dir})
	if len(problems) > 0 {
		return &Found{Summary: dir + " is out of date"}
	}
	return nil
}

// Documented is the [Output] of a [Docs] that wrote its pages.
type Documented struct {
	*docs.Result
	home string
}

// Print implements [Output].
func (d *Documented) Print(to Console) error {
	_, err := fmt.Fprintf(to.Out, "%s: %s written, %s removed, %s unchanged.\n",
		names.Printable(d.home), names.Count(len(d.Written), "file"), names.Number(len(d.Removed)), names.Number(d.Unchanged))
	return err
}

// CheckedDocs is the [Output] of a [Docs] that only checked its pages.
type CheckedDocs struct {
	Problems []docs.Problem `json:"problems"`
	dir      string
}

// Print implements [Output].
func (c *CheckedDocs) Print(to Console) error {
	if len(c.Problems) == 0 {
		_, err := fmt.Fprintf(to.Out, "%s is up to date.\n", names.Printable(c.dir))
		return err
	}
	for _, problem := range c.Problems {
		fmt.Fprintln(to.Out, names.Printable(problem.String()))
	}
	return to.prose(to.Out, func(out io.Writer) error {
		_, err := fmt.Fprintf(out, "%s out of date; run this again without --check.\n", names.Count(len(c.Problems), "file"))
		return err
	})
}
