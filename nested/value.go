package nested

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/row"
)

// node is a JSON value. A nil one is null, or missing.
type node struct {
	// text is the value's own JSON.
	text jsontext.Value
	// keys is set for an object, and children has its values or the items of a list.
	keys     []string
	children []*node
}

// parse refuses an object that has a key twice, since a column could keep only one.
func parse(text string) (*node, error) {
	data := []byte(text)
	if err := new(jsontext.Value(bytes.Clone(data))).Compact(jsontext.AllowDuplicateNames(false)); err != nil {
		return nil, err
	}
	return parseNext(jsontext.NewDecoder(bytes.NewBuffer(data)), data)
}

func parseNext(decoder *jsontext.Decoder, data []byte) (*node, error) {
	kind := decoder.PeekKind()
	if kind != '{' && kind != '[' {
		text, err := decoder.ReadValue()
		if err != nil || kind == 'n' {
			return nil, err
		}
		return &node{text: text.Clone()}, nil
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	start := decoder.InputOffset() - 1
	n := new(node)
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		if kind == '{' {
			key, err := decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			n.keys = append(n.keys, key.String())
		}
		child, err := parseNext(decoder, data)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	_, err := decoder.ReadToken()
	n.text = data[start:decoder.InputOffset()]
	return n, err
}

// at follows the keys of objects down from a value.
func (n *node) at(path []string) *node {
	for _, key := range path {
		var next *node
		for i := 0; n != nil && i < len(n.keys); i++ {
			if n.keys[i] == key {
				next = n.children[i]
			}
		}
		n = next
	}
	return n
}

// value returns the cell for a column, which may hold JSON.
func (n *node) value(asJSON bool) row.Value {
	switch {
	case n == nil:
		return row.Value{}
	case asJSON:
		return row.NewText(string(n.text))
	}
	switch n.text.Kind() {
	case 't', 'f':
		return row.NewBool(n.text.Kind() == 't')
	case '"':
		text, _ := jsontext.AppendUnquote(nil, n.text) // parse has checked it
		return row.NewText(string(text))
	default:
		// A number stays text, so that it keeps its spelling if its column is text.
		return row.NewText(string(n.text))
	}
}
