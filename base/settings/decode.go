package settings

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/base/names"
)

// mostNodes bounds a document once its aliases are followed.
const mostNodes = 1_000_000

// ErrNotYet is what [Decoder.Expand] returns for a text whose variables have no
// values yet. The setting is then left alone, and so are the checks on it.
var ErrNotYet = errors.New("a variable has no value yet")

// Problem is a fault at a line of a document.
type Problem struct {
	Line    int
	Message string
}

// Decoder fills values and gathers the problems.
type Decoder struct {
	Choices Choices
	// Expand, if set, replaces the variables in a text. Its syntax is
	// "expression", "template", "saved" or empty.
	Expand func(text, syntax string) (string, error)
	// Partial, if set, names the structs that something else will complete. They are not checked as a whole.
	Partial  func(reflect.Type) bool
	Problems []Problem

	nodes, postponed int
	following        []*yaml.Node
}

// Fill returns a copy of the prototype with the node's settings. Messages call
// it by the name.
func (d *Decoder) Fill(node *yaml.Node, name string, prototype any) any {
	filled := reflect.New(reflect.TypeOf(prototype)).Elem()
	filled.Set(reflect.ValueOf(prototype))
	d.decode(node, filled, field{name: name})
	return filled.Interface()
}

func (d *Decoder) report(node *yaml.Node, format string, args ...any) {
	d.Problems = append(d.Problems, Problem{node.Line, fmt.Sprintf(format, args...)})
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// follow calls do with the node, or the one that it is an alias of.
func (d *Decoder) follow(node *yaml.Node, do func(*yaml.Node)) {
	d.nodes++
	switch {
	case d.nodes == mostNodes:
		d.report(node, "the settings hold more than %s values", names.Number(mostNodes))
	case d.nodes > mostNodes:
	case node.Kind != yaml.AliasNode:
		do(node)
	case slices.Contains(d.following, node):
		d.report(node, "*%s contains itself", node.Value)
	default:
		d.following = append(d.following, node)
		do(node.Alias)
		d.following = d.following[:len(d.following)-1]
	}
}

func (d *Decoder) decode(node *yaml.Node, v reflect.Value, f field) {
	d.follow(node, func(node *yaml.Node) {
		faults := len(d.Problems) + d.postponed
		d.fill(node, v, f)
		if d.isPartial(v.Type()) {
			return
		}
		if valid, ok := v.Addr().Interface().(interface{ Validate() error }); ok && len(d.Problems)+d.postponed == faults {
			if err := valid.Validate(); err != nil {
				d.report(node, "%s: %v", f.name, err)
			}
		}
	})
}

func (d *Decoder) isPartial(t reflect.Type) bool { return d.Partial != nil && d.Partial(t) }

func (d *Decoder) fill(node *yaml.Node, v reflect.Value, f field) {
	switch kind := v.Kind(); {
	case isScalar(v.Type()):
		d.scalar(node, v, f)
	case kind == reflect.Pointer:
		own := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			own.Elem().Set(v.Elem())
		}
		v.Set(own)
		d.decode(node, own.Elem(), f)
	case kind == reflect.Struct:
		d.structure(node, v, f)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, pair := range d.pairs(node, f) {
			item := reflect.New(v.Type().Elem()).Elem()
			d.decode(pair.value, item, field{f.StructField, pair.key.Value})
			v.SetMapIndex(reflect.ValueOf(pair.key.Value).Convert(v.Type().Key()), item)
		}
	case kind == reflect.Slice:
		d.slice(node, v, f)
	case kind == reflect.Interface && d.Choices[v.Type()].Options != nil:
		d.choice(node, v, f)
	case kind != reflect.Func || !isNull(node):
		d.report(node, "%s takes no settings", f.name)
	}
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping in order, with what `<<` merges into it.
func (d *Decoder) pairs(node *yaml.Node, f field) (own []pair) {
	if node.Kind != yaml.MappingNode {
		if !isNull(node) {
			d.report(node, "%s takes a mapping of names to values", f.name)
		}
		return nil
	}
	var merged []pair
	lines := map[string]int{}
	for at := 0; at < len(node.Content); at += 2 {
		key := node.Content[at]
		value := node.Content[at+1]
		switch first, seen := lines[key.Value]; {
		case seen:
			d.report(key, "%q is given twice, first on line %d", key.Value, first)
		case key.Kind != yaml.ScalarNode:
			d.report(key, "a name in %s is not plain text", f.name)
		case at > 0 && node.Style == yaml.FlowStyle && lacksColon(key, value):
			d.report(key, "a comma ends a value within { }, so %q stands alone; put the whole value in quotes", key.Value)
		case key.ShortTag() == "!!merge":
			for _, item := range items(value) {
				d.follow(item, func(item *yaml.Node) { merged = append(merged, d.pairs(item, f)...) })
			}
		default:
			lines[key.Value] = key.Line
			own = append(own, pair{key, value})
		}
	}
	for _, p := range merged {
		if _, seen := lines[p.key.Value]; !seen {
			lines[p.key.Value] = p.key.Line
			own = append(own, p)
		}
	}
	return own
}

// lacksColon recognises the 5 in {price: 1,5}, which YAML takes for a name with no value.
func lacksColon(key, value *yaml.Node) bool {
	return key.Style == 0 && isNull(value) && value.Value == "" &&
		value.Line == key.Line && value.Column == key.Column+utf8.RuneCountInString(key.Value)
}

// items takes one value for a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	} else if isNull(node) {
		return nil
	}
	return []*yaml.Node{node}
}

func (d *Decoder) slice(node *yaml.Node, v reflect.Value, f field) {
	v.SetZero()
	grow := func() reflect.Value {
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		return v.Index(v.Len() - 1)
	}
	if key, keyed := fieldsOf(v.Type().Elem()).with("key"); keyed {
		for _, pair := range d.pairs(node, f) {
			item := grow()
			item.FieldByIndex(key.Index).SetString(pair.key.Value)
			d.decode(pair.value, item, field{name: pair.key.Value})
		}
		return
	}
	all := items(node)
	if v.Type().Elem().Kind() == reflect.Slice && len(all) > 0 && all[0].Kind == yaml.ScalarNode {
		all = []*yaml.Node{node}
	}
	for _, item := range all {
		d.decode(item, grow(), f)
	}
}

func (d *Decoder) structure(node *yaml.Node, v reflect.Value, f field) {
	all := fieldsOf(v.Type())
	named := all.named()
	known := named.names()
	short, hasShort := all.with("short")
	inline, hasInline := all.with("inline")
	if own, ok := all.with("node"); ok {
		v.FieldByIndex(own.Index).Set(reflect.ValueOf(node))
	}
	var pairs, rest []pair
	if node.Kind == yaml.MappingNode || !hasShort {
		pairs = d.pairs(node, f)
	}
	anyKnown := slices.ContainsFunc(pairs, func(p pair) bool { return slices.Contains(known, p.key.Value) })
	if hasShort && !anyKnown && !isNull(node) && (node.Kind != yaml.MappingNode || takesMapping(short.Type)) {
		pairs = []pair{{&yaml.Node{Value: short.name}, node}}
	}
	faults := len(d.Problems)
	given := map[string]bool{}
	for _, p := range pairs {
		if at := slices.Index(known, p.key.Value); at >= 0 {
			given[p.key.Value] = !isNull(p.value)
			d.decode(p.value, v.FieldByIndex(named[at].Index), named[at])
		} else if hasInline {
			rest = append(rest, p)
		} else {
			hint := cmp.Or(d.misplaced(p.key.Value, named), suggest(p.key.Value, known))
			d.report(p.key, "%s has no setting %q%s", f.name, p.key.Value, hint)
			given[names.Nearest(p.key.Value, known)] = true
		}
	}
	if hasInline && (len(pairs) > 0 || len(d.Problems) == faults) {
		d.option(node, rest, v.FieldByIndex(inline.Index), known)
	}
	if d.isPartial(v.Type()) {
		return
	}
	for _, setting := range named {
		if setting.is("required") && !given[setting.name] && (len(pairs) > 0 || isNull(node) || node.Kind == yaml.MappingNode) {
			d.report(node, "%s needs the setting %q", f.name, setting.name)
		}
		if needed := setting.Tag.Get("needs"); needed != "" && given[setting.name] && !given[needed] {
			d.report(node, "%s does nothing without the setting %q", setting.name, needed)
		}
	}
}

// misplaced returns the end of a message about a setting that belongs one level further in, or "".
func (d *Decoder) misplaced(name string, siblings fields) string {
	for _, sibling := range siblings {
		choice := d.Choices[sibling.Type]
		if choice.Options[choice.Bare] == nil {
			continue
		}
		inner := fieldsOf(reflect.TypeOf(choice.Options[choice.Bare]))
		short, _ := inner.with("short")
		if slices.Contains(inner.names(), name) {
			return fmt.Sprintf("; it belongs to the %s: `%[1]s: {%s: ..., %s: ...}`", sibling.name, short.name, name)
		}
	}
	return ""
}

func suggest(name string, known []string) string {
	if hint := names.Hint(name, known); hint != "" || len(known) == 0 {
		return hint
	}
	return "; there are " + strings.Join(known, ", ")
}
