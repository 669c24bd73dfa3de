// Package docs writes a folder that documents a schema: an overview, a page for
// each table and view, and their diagrams, as Markdown or as a static site.
//
// The same schema and options give the same bytes, so [Check] can tell whether
// a folder is up to date. The folder can also hold other files: a manifest
// records which are generated, and no other is ever changed.
package docs

import (
	"context"

	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/schema"
)

// Format is the kind of pages.
type Format string

// The formats. Markdown is the default.
const (
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// Options choose how a schema is documented. The zero value is ready to use.
type Options struct {
	Format Format
	// Title heads the overview. The schema's own name is not used: it is often
	// the database's, which differs between copies of one schema.
	Title string
	// Diagram applies to every picture, but for its focus. Without a detail, the
	// overview has as much as stays readable.
	Diagram diagram.Options
	// Facts, from [facts.Of], add the columns of views, the sizes of tables and more.
	Facts *facts.Facts
	// Annotations add what the database does not hold. One that names nothing is an error.
	Annotations *Annotations
}

// Result says what [Write] did. Paths have slashes and start within the folder.
type Result struct {
	Written   []string `json:"written"`
	Removed   []string `json:"removed"`
	Unchanged int      `json:"unchanged"`
}

// Problem is a file that is not as [Write] would leave it.
type Problem struct {
	Path  string `json:"path"`
	State State  `json:"state"`
}

// String is for people: `stale: tables/orders.md`.
func (p Problem) String() string { return string(p.State) + ": " + p.Path }

// State is what is wrong with a file.
type State string

// The states.
const (
	// Missing is a file that is not there.
	Missing State = "missing"
	// Stale is a file as it was written, for a schema that has since changed.
	Stale State = "stale"
	// Edited is a file that was changed after it was written.
	Edited State = "edited"
	// Obsolete is a file that is no longer needed, such as a dropped table's page.
	Obsolete State = "obsolete"
	// Foreign is somebody else's file, where a generated one should be.
	Foreign State = "not generated"
)

// Check lists the files of a folder that are not up to date. It writes nothing.
func Check(ctx context.Context, dir string, s *schema.Schema, options Options) ([]Problem, error) {
	files, err := generate(s, options)
	if err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	return f.check(ctx, files)
}

// Write brings a folder up to date, and creates it if need be. If a file that
// it did not write is in the way, it changes nothing and names that file.
func Write(ctx context.Context, dir string, s *schema.Schema, options Options) (*Result, error) {
	files, err := generate(s, options)
	if err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	return f.write(ctx, files)
}
