package settings

import (
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

func (d *Decoder) choice(node *yaml.Node, v reflect.Value, f field) {
	choice := d.Choices[v.Type()]
	switch {
	case node.Kind == yaml.MappingNode && !choice.isBare(node):
		d.option(node, d.pairs(node, f), v, nil)
	case choice.Bare != "":
		d.option(node, []pair{{&yaml.Node{Value: choice.Bare, Line: node.Line}, node}}, v, nil)
	case node.Kind == yaml.ScalarNode && !isNull(node):
		d.option(node, []pair{{node, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: node.Line}}}, v, nil)
	default:
		d.option(node, nil, v, nil)
	}
}

// isBare reports whether a mapping holds the settings of the bare option.
func (c Choice) isBare(node *yaml.Node) bool {
	if c.Options[c.Bare] == nil {
		return false
	}
	own := fieldsOf(reflect.TypeOf(c.Options[c.Bare]))
	short, _ := own.with("short")
	if len(node.Content) > 0 && slices.Contains(own.names(), node.Content[0].Value) && c.Options[node.Content[0].Value] == nil {
		return true
	}
	for at := 0; at < len(node.Content); at += 2 {
		if node.Content[at].Value == short.name {
			return true
		}
	}
	return false
}

// option fills an interface from the one pair that names an option. The mapping
// may also have had the siblings.
func (d *Decoder) option(node *yaml.Node, pairs []pair, v reflect.Value, siblings []string) {
	choice := d.Choices[v.Type()]
	known := slices.Sorted(maps.Keys(choice.Options))
	if len(pairs) == 0 {
		d.report(node, "a %s is missing here%s", choice.Noun, suggest("", known))
	}
	chosen := ""
	for _, p := range pairs {
		name := p.key.Value
		switch prototype := choice.Options[name]; {
		case chosen != "":
			d.report(p.key, "%q stands beside the %s %q: indent it to make it a setting, or start a new item with -",
				name, choice.Noun, chosen)
		case prototype == nil:
			d.report(p.key, "there is no %s %q%s", choice.Noun, name, suggest(name, slices.Concat(known, siblings)))
		default:
			chosen = name
			option := d.Fill(p.value, name, prototype)
			if choice.Wrap != nil {
				option = choice.Wrap(option, name, p.key.Line)
			}
			v.Set(reflect.ValueOf(option))
		}
	}
}
