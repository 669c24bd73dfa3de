package settings

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// FromJSON returns a JSON text as a node, with its keys in order. No text is null.
func FromJSON(text []byte) (*yaml.Node, error) {
	if len(text) == 0 {
		text = []byte("null")
	}
	// This also bounds the depth.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	return nextNode(tokens)
}

func nextNode(tokens *json.Decoder) (*yaml.Node, error) {
	token, err := tokens.Token()
	node := &yaml.Node{Kind: yaml.SequenceNode, Line: 1}
	switch token {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}, err
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: fmt.Sprint(token), Line: 1}, nil
	}
	for tokens.More() {
		child, err := nextNode(tokens)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = tokens.Token()
	return node, err
}
