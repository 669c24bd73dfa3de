// Package yaml reads and writes workbooks in YAML.
//
// The YAML library builds a tree some thirty times the size of its text. So a
// file in the usual block style is cut into rows by its indentation, and only
// one in another style is parsed whole.
package yaml

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	Edit: func(ctx context.Context, old format.Original, to io.Writer) (grid.Editor, error) {
		return edit(ctx, old.Input, to, old.Stem, usualPiece)
	},
	AsJSON: asJSON,
}

// The bounds on the text that the library is given at once.
const (
	maxWhole  = 16 << 20
	maxValues = 1_000_000
)

var errTooLarge = fmt.Errorf(
	"past the limit of %d MiB or a million values, YAML must be in block style, with no aliases between rows", maxWhole>>20)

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
	book     grid.Book
	store    grid.Store
	envelope grid.Envelope
	texts    grid.Texts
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

func asJSON(ctx context.Context, in *input.Input) ([]byte, error) {
	text, err := in.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	root, err := parseDocument([]byte(text))
	if err != nil || root == nil {
		return nil, cmp.Or(err, input.ErrEmpty)
	}
	return newBuilder().appendJSON(nil, root, 0)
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
		return explain(source, b.sheet(grid.NewRecords(&b.book, &b.store, "", true), root.Content))
	}
	if root.Kind == yaml.MappingNode {
		if err := b.sheets(root, nil); err != nil {
			return explain(source, err)
		}
	}
	b.envelope.Finish(&b.book)
	// A slip of the keyboard can turn a list of rows into a map of odd values.
	if b.envelope.IsOneRecord(&b.book) && slipIn(source) == "" {
		return b.sheet(grid.NewRecord(&b.book, &b.store), []*yaml.Node{root})
	}
	if b.book.Sheets == nil {
		return explain(source, grid.ErrNoSheets)
	}
	return nil
}

// sheets finds the lists of rows in the map at a path.
func (b *builder) sheets(node *yaml.Node, path []string) error {
	// A key with nothing after it is a sheet with no rows, unless it is among single values.
	hasValues := slices.ContainsFunc(entriesOf(node), func(e entry) bool { return e.value.Kind == yaml.ScalarNode && !isNull(e.value) })
	for _, e := range entriesOf(node) {
		if err := cmp.Or(b.book.CheckRoom(), b.spend(e.key, 0)); err != nil {
			return err
		}
		inner := append(slices.Clip(path), resolve(e.key).Value)
		value := resolve(e.value)
		err := grid.Search(&b.book, inner, func() error {
			switch {
			case resolve(e.key).Kind != yaml.ScalarNode:
			case value.Kind == yaml.MappingNode && len(inner) < grid.MaxEnvelope:
				return b.sheets(value, inner)
			case isRows(value, path == nil), isNull(value) && path == nil && !hasValues:
				return b.sheet(b.envelope.NewRecords(&b.book, &b.store, inner), value.Content)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// isRows reports whether a node is a list of rows. Rows that are lists count only at the top of the file.
func isRows(node *yaml.Node, atTop bool) bool {
	if node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		return node.Kind == yaml.SequenceNode
	}
	first := resolve(node.Content[0])
	return first.Kind == yaml.MappingNode || first.Kind == yaml.SequenceNode && atTop
}

func (b *builder) sheet(records *grid.Records, rows []*yaml.Node) error {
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
		if top := document.Content[0]; isNull(top) {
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
	pattern func() *regexp.Regexp
	message string
}{
	{grid.Pattern("(?m)^```"), "has a Markdown code fence"},
	{grid.Pattern("(?m)^ *\t"), "is indented with a tab, where YAML needs spaces"},
	{grid.Pattern("(?m)^[ -]*[^ :]*:?\u00a0"), "has a no-break space, where YAML needs a plain one"},
}

// explain adds the likely cause to an error that the library words obscurely.
func explain(source []byte, err error) error {
	if err == nil {
		return nil
	} else if strings.Contains(err.Error(), "exceeded max depth") {
		return grid.ErrTooDeep
	}
	if slip := slipIn(source); slip != "" {
		return fmt.Errorf("%w; %s", err, slip)
	}
	return err
}

func slipIn(source []byte) string {
	for _, slip := range slips {
		if at := slip.pattern().FindIndex(source); at != nil {
			return fmt.Sprintf("line %d %s", bytes.Count(source[:at[0]], []byte("\n"))+1, slip.message)
		}
	}
	return ""
}
