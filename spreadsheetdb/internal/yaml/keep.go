package yaml

import (
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// Keep copies the entries of an older file that are not gone, with their
// comments. If that file is only a list, bare is the name of its sheet.
func (w *Writer) Keep(old io.Reader, bare string, gone func(sheet string) bool) error {
	var document yaml.Node
	if err := yaml.NewDecoder(old).Decode(&document); err != nil {
		return err
	}
	root := document.Content[0]
	entries := root.Content
	if bare != "" {
		entries = []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: bare}, root}
	}
	kept := &yaml.Node{Kind: yaml.MappingNode}
	for i := 0; i+1 < len(entries); i += 2 {
		if !gone(entries[i].Value) {
			kept.Content = append(kept.Content, entries[i], entries[i+1])
		}
	}
	if kept.Content == nil {
		return nil
	}
	if refersOutside(kept, map[*yaml.Node]bool{}) {
		return errors.New("an alias refers to an anchor in a sheet that would be written anew; replace the alias with its value")
	}
	document.Content[0] = kept
	encoder := yaml.NewEncoder(w.To)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(&document), encoder.Close())
}

func refersOutside(node *yaml.Node, anchors map[*yaml.Node]bool) bool {
	if node.Anchor != "" {
		anchors[node] = true
	}
	for _, child := range node.Content {
		if refersOutside(child, anchors) {
			return true
		}
	}
	return node.Alias != nil && !anchors[node.Alias]
}
