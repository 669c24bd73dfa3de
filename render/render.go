// Package render writes a schema for people to read: [Text] for a terminal and
// [Markdown] for one page. Any other output is a [Renderer].
//
// Its subpackages do the rest, so that a program links only what it uses:
// diagram writes D2 and Mermaid, svg draws pictures with the D2 library, and
// docs writes a folder of Markdown or HTML pages.
package render

import (
	"io"

	"github.com/schemactl/schemactl/schema"
)

// Renderer is an output format. The same schema must give the same bytes.
type Renderer interface {
	Render(w io.Writer, s *schema.Schema) error
}

// Func makes a [Renderer] of a function such as [Text] or [Markdown].
type Func func(w io.Writer, s *schema.Schema) error

// Render calls f.
func (f Func) Render(w io.Writer, s *schema.Schema) error { return f(w, s) }
