package yaml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// An editor patches the text of a document, so that its comments and its layout stay.
type editor struct {
	*source
	to   io.WriteCloser
	root *yaml.Node
	// aliased holds the nodes that an alias refers to.
	aliased map[*yaml.Node]bool
	// bare is the name of the sheet if the file is only its rows.
	bare string
	// removed and added are the sheets that go and come.
	removed, added []string
}

var _ grid.Editor = (*editor)(nil)

func edit(ctx context.Context, in *input.Input, to io.Writer, bare string) (grid.Editor, error) {
	text, err := in.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if hasOtherLineEnd([]byte(text)) {
		return nil, errors.New("it has line ends other than LF and CRLF; save it with those, and write any in a value as escapes")
	}
	root, err := parseDocument([]byte(text))
	if err != nil || root == nil {
		return nil, cmp.Or(err, input.ErrEmpty)
	}
	encoder, err := in.Encoder(ctx, to)
	if err != nil {
		return nil, err
	}
	e := &editor{source: newSource(text), to: encoder, root: root, aliased: map[*yaml.Node]bool{}, bare: bare}
	walk(root, func(node *yaml.Node) {
		if node.Alias != nil {
			e.aliased[node.Alias] = true
		}
	})
	return e, nil
}

func walk(node *yaml.Node, do func(*yaml.Node)) {
	do(node)
	for _, child := range node.Content {
		walk(child, do)
	}
}

// checkOwn refuses to change a node that is shared through an alias, since that would change other values too.
func (e *editor) checkOwn(node *yaml.Node) error {
	if e.aliased[node] || node.Kind == yaml.AliasNode {
		return fmt.Errorf("line %d: an anchor and its alias share what would change; replace the alias with its value", node.Line)
	}
	return nil
}

// checkUnused refuses to remove a node with an anchor that is in use.
func (e *editor) checkUnused(removed *yaml.Node) (err error) {
	walk(removed, func(node *yaml.Node) {
		if e.aliased[node] {
			err = e.checkOwn(node)
		}
	})
	return err
}

func (e *editor) find(sheet string) (entry, bool) {
	if e.root.Kind == yaml.SequenceNode {
		return entry{value: e.root}, true
	}
	entries := entriesOf(e.root)
	at := slices.IndexFunc(entries, func(found entry) bool { return found.key.Value == sheet })
	if at < 0 {
		return entry{}, false
	}
	return entries[at], true
}

// EditSheet implements [grid.Editor].
func (e *editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	sheet, found := e.find(edit.Sheet)
	if !found {
		return "", fmt.Errorf("%s is not a list at the top of the file, so it cannot be changed", edit.Sheet)
	}
	name := cmp.Or(edit.NewName, edit.Sheet)
	if sheet.key == nil {
		e.bare = name
	} else if edit.NewName != "" {
		e.replace(e.start(sheet.key), e.end(sheet.key), string(appendScalar(nil, name)))
	}
	if err := e.checkOwn(sheet.value); err != nil {
		return "", err
	}
	return name, (&rowEditor{editor: e, SheetEdit: edit}).editRows(sheet)
}

// WriteSheet implements [grid.Writer].
func (e *editor) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	var text strings.Builder
	if e.root.Kind == yaml.SequenceNode || !isFlow(e.root) {
		err := (&Writer{To: &text}).WriteSheet(outline, rows)
		e.added = append(e.added, text.String())
		return err
	}
	var spelled []string
	err := row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			spelled = append(spelled, flowRow(outline, headerKeys(outline), batch.Row(i)))
		}
		return nil
	})
	e.added = append(e.added, fmt.Sprintf("%s: [%s]", appendScalar(nil, outline.Name), strings.Join(spelled, ",\n  ")))
	return err
}

// RemoveSheet implements [grid.Editor].
func (e *editor) RemoveSheet(name string) error {
	sheet, found := e.find(name)
	if !found {
		return nil
	}
	e.removed = append(e.removed, name)
	return e.checkUnused(sheet.value)
}

// Finish implements [grid.Writer].
func (e *editor) Finish() error {
	start := e.start(e.root)
	switch {
	case e.root.Kind == yaml.MappingNode:
		entries := entriesOf(e.root)
		for i := 0; i < len(e.added) && !isFlow(e.root); i++ {
			e.added[i] = indentLines(e.added[i], e.indentAt(start))
		}
		e.rearrange(e.root, func(position int) bool { return slices.Contains(e.removed, entries[position].key.Value) }, e.added)
	case e.removed != nil:
		e.replace(e.lineStart(start), e.lineEnd(e.end(e.root)), strings.Join(e.added, ""))
	case e.added != nil: // the rows need a name beside the new sheets
		key := string(appendScalar(nil, e.bare)) + ":\n"
		if isFlow(e.root) {
			key += " "
		}
		e.patches = slices.Insert(e.patches, 0, patch{e.lineStart(start), e.lineStart(start), key})
		e.insertLines(e.end(e.root), strings.Join(e.added, ""))
	}
	_, err := e.to.Write(e.patched())
	return errors.Join(err, e.to.Close())
}

func indentLines(lines, indent string) string {
	var text strings.Builder
	for line := range strings.Lines(lines) {
		text.WriteString(indent + line)
	}
	return text.String()
}

// Close implements [grid.Writer].
func (*editor) Close() error { return nil }
