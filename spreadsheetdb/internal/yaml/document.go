package yaml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// A document is a piece that has been parsed. Its text is patched, so that its comments and its layout stay.
type document struct {
	*source
	piece
	root *yaml.Node
	// aliased holds the nodes that an alias refers to.
	aliased map[*yaml.Node]bool
	// heading is a line in front of the piece that names its sheet, or is empty. firstLine is the text's in the file.
	heading   string
	firstLine int
}

func parsePiece(p piece, text string) (*document, error) {
	d := &document{piece: p, aliased: map[*yaml.Node]bool{}, firstLine: p.line}
	if p.before > 0 && !p.bare {
		d.heading = string(appendScalar(nil, p.sheet)) + ":" + lineEndOf(text)
		d.firstLine--
	}
	text = d.heading + text
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if hasOtherLineEnd([]byte(text)) {
		return nil, errors.New("it has line ends other than LF and CRLF; save it with those, and write any in a value as escapes")
	}
	var err error
	if d.root, err = parseDocument([]byte(text)); err != nil || d.root == nil {
		return nil, cmp.Or(err, input.ErrEmpty)
	}
	d.source = newSource(text)
	walk(d.root, func(node *yaml.Node) {
		if node.Alias != nil {
			d.aliased[node.Alias] = true
		}
	})
	return d, nil
}

func walk(node *yaml.Node, do func(*yaml.Node)) {
	do(node)
	for _, child := range node.Content {
		walk(child, do)
	}
}

// checkOwn refuses to change a node that is shared through an alias, since that would change other values too.
func (d *document) checkOwn(node *yaml.Node) error {
	if d.aliased[node] || node.Kind == yaml.AliasNode {
		line := d.firstLine + node.Line - 1
		return fmt.Errorf("line %d: an anchor and its alias share what would change; replace the alias with its value", line)
	}
	return nil
}

// checkUnused refuses to remove a node with an anchor that is in use.
func (d *document) checkUnused(removed *yaml.Node) (err error) {
	walk(removed, func(node *yaml.Node) {
		if d.aliased[node] {
			err = d.checkOwn(node)
		}
	})
	return err
}

func (d *document) find(sheet string) (entry, bool) {
	if d.root.Kind == yaml.SequenceNode {
		return entry{value: d.root}, true
	}
	entries := entriesOf(d.root)
	at := slices.IndexFunc(entries, func(found entry) bool { return found.key.Value == sheet })
	if at < 0 {
		return entry{}, false
	}
	return entries[at], true
}

// rearrangeSheets removes some sheets, and adds others at the end.
func (d *document) rearrangeSheets(names []string, added texts) error {
	for _, name := range names {
		if sheet, found := d.find(name); found {
			if err := d.checkUnused(sheet.value); err != nil {
				return err
			}
		}
	}
	switch {
	case d.root.Kind == yaml.MappingNode:
		sheets := entriesOf(d.root)
		d.rearrange(d.root, func(position int) bool { return slices.Contains(names, sheets[position].key.Value) }, added)
	case names != nil:
		d.patches = append(d.patches, patch{d.lineStart(d.start(d.root)), d.lineEnd(d.end(d.root)), "", added})
	default:
		d.insertLines(d.end(d.root), added)
	}
	return nil
}

// nameRows puts a key above a file that is only rows.
func (d *document) nameRows(name string) {
	key := string(appendScalar(nil, name)) + ":\n"
	if isFlow(d.root) {
		key += " "
	}
	start := d.lineStart(d.start(d.root))
	d.patches = slices.Insert(d.patches, 0, patch{from: start, to: start, text: key})
}
