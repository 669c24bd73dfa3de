package job

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// definition changes with a pipeline's settings, and not with its comments or layout.
func (p *Pipeline) definition() string {
	hash := sha256.New()
	if p.origin == nil {
		for _, entry := range p.Stages {
			text, _ := json.Marshal(entry) // a function cannot be compared
			fmt.Fprintf(hash, "%s %T %s\n", entry.Name, entry.Stage, text)
		}
		return fmt.Sprintf("%x", hash.Sum(nil))
	}
	var write func(nodes []*yaml.Node)
	write = func(nodes []*yaml.Node) {
		for _, node := range nodes {
			node = cmp.Or(node.Alias, node)
			fmt.Fprintf(hash, "%d %q %d\n", node.Kind, node.Value, len(node.Content))
			write(node.Content)
		}
	}
	write(p.origin.nodes)
	for _, name := range slices.Sorted(maps.Keys(p.origin.variables)) {
		value := p.origin.variables[name]
		fmt.Fprintf(hash, "%q %t %q\n", name, value.IsNull(), value.Text())
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
