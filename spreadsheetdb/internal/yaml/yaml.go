// Package yaml reads and writes workbooks in YAML.
//
// The YAML library builds a tree some thirty times the size of its text. So a
// file in the usual block style is cut into rows by its indentation, and only
// one in another style is parsed whole.
package yaml

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Format is YAML.
var Format = &format.Format{
	Name: "yaml", Aliases: []string{"yml"}, Text: true,
	Read:      func(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) { return Read(ctx, in) },
	NewWriter: func(to io.Writer, _ grid.Punctuation) grid.Writer { return &Writer{To: to} },
}

// The bounds on the text that the library is given at once.
const (
	maxWhole  = 16 << 20
	maxValues = 1_000_000
)

var errTooLarge = fmt.Errorf("past the limit of %d MiB or a million values, YAML must be in block style, with no aliases between rows", maxWhole>>20)

// isTooLarge counts the signs that a value may follow, in quotes too.
func isTooLarge(text []byte) bool {
	values := 0
	for _, sign := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		values += bytes.Count(text, []byte(sign))
	}
	return len(text) > maxWhole || values-bytes.Count(text, []byte("\r\n")) > maxValues
}

// A builder makes a book out of rows.
type builder struct {
	book  grid.Book
	store grid.Store
	texts grid.Texts
	// budget is how many more bytes aliases may stand for.
	budget int
}

func newBuilder() *builder {
	b := &builder{budget: 4 * grid.MaxCell}
	b.book.Closers = []io.Closer{&b.store}
	return b
}

// Read parses a map from sheet names to rows, or one list of rows.
func Read(ctx context.Context, in *input.Input) (*grid.Book, error) {
	book, err := build(ctx, in, (*builder).stream)
	if unusual, ok := errors.AsType[*unusualError](err); ok {
		return build(ctx, in, func(b *builder, text io.Reader) error { return b.whole(text, unusual) })
	}
	return book, err
}

func build(ctx context.Context, in *input.Input, parse func(*builder, io.Reader) error) (*grid.Book, error) {
	text, err := in.Text(ctx)
	if err != nil {
		return nil, err
	}
	b := newBuilder()
	if err := errors.Join(parse(b, text), text.Close()); err != nil {
		return nil, errors.Join(err, b.book.Close())
	}
	return &b.book, nil
}

func (b *builder) whole(text io.Reader, reason *unusualError) error {
	source, err := io.ReadAll(io.LimitReader(text, maxWhole+1))
	if err != nil {
		return err
	} else if isTooLarge(source) {
		return fmt.Errorf("%w; %w", reason, errTooLarge)
	}
	root, err := parseDocument(source)
	switch {
	case err != nil:
		return explain(source, err)
	case root == nil:
		return input.ErrEmpty
	case root.Kind == yaml.SequenceNode:
		return explain(source, b.sheet("", true, root))
	}
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		name, rows := resolve(root.Content[i]), resolve(root.Content[i+1])
		if err := b.book.CheckRoom(); err != nil {
			return err
		} else if name.Kind != yaml.ScalarNode || rows.Kind != yaml.SequenceNode && rows.ShortTag() != "!!null" {
			b.book.Skipped = append(b.book.Skipped, name.Value)
		} else if err := b.sheet(name.Value, false, rows); err != nil {
			return explain(source, err)
		}
	}
	if b.book.Sheets == nil {
		return explain(source, grid.ErrNoSheets)
	}
	return nil
}

func (b *builder) sheet(name string, nameless bool, rows *yaml.Node) error {
	records := grid.NewRecords(&b.book, &b.store, name, nameless)
	if err := b.rows(records, rows); err != nil {
		return err
	}
	return records.Finish()
}

// parseDocument returns the one document of the text, or nil if it is empty.
func parseDocument(source []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(source)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		if top := document.Content[0]; top.ShortTag() == "!!null" && top.Kind == yaml.ScalarNode {
			continue
		} else if root != nil {
			return nil, fmt.Errorf("line %d: a second document starts; a workbook is one", top.Line)
		} else {
			root = top
		}
	}
}

// slips are what pasting and typing leave in YAML, with what to say of each.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile("(?m)^```"), "has a Markdown code fence"},
	{regexp.MustCompile("(?m)^ *\t"), "is indented with a tab, where YAML needs spaces"},
	{regexp.MustCompile("(?m)^[ -]*[^ :]*:?\u00a0"), "has a no-break space, where YAML needs a plain one"},
}

// explain adds the likely cause to an error that the library words obscurely.
func explain(source []byte, err error) error {
	if err == nil {
		return nil
	} else if strings.Contains(err.Error(), "exceeded max depth") {
		return grid.ErrTooDeep
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(source); at != nil {
			return fmt.Errorf("%w; line %d %s", err, bytes.Count(source[:at[0]], []byte("\n"))+1, slip.message)
		}
	}
	return err
}
