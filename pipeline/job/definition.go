package job

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/location"
)

const (
	// builtInGo starts the definition of a pipeline that has no file.
	builtInGo = "go:"
	// deepestSetting ends the walk through a value that refers to itself.
	deepestSetting = 24
)

// definition changes with a pipeline's settings, and not with its comments or layout.
func (p *Pipeline) definition() string {
	hash := sha256.New()
	if p.origin == nil {
		writeValue(hash, reflect.ValueOf(p.Stages), 0)
		return fmt.Sprintf("%s%x", builtInGo, hash.Sum(nil))
	}
	writeNodes(hash, p.origin.nodes)
	for _, name := range slices.Sorted(maps.Keys(p.origin.variables)) {
		value := p.origin.variables[name]
		fmt.Fprintf(hash, "%q %t %q\n", name, value.IsNull(), value.Text())
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// isDefinedAs reports whether a saved run is of this pipeline. For one built in Go, an
// older state has a hash of structs that have since changed, so only its stages' names count.
func (p *Pipeline) isDefinedAs(saved *state) bool {
	sameNames := slices.EqualFunc(p.Stages, saved.Stages, func(e Entry, s stageState) bool { return e.Name == s.Name })
	return sameNames && (saved.Definition == p.definition() || p.origin == nil && !strings.HasPrefix(saved.Definition, builtInGo))
}

func writeNodes(to io.Writer, nodes []*yaml.Node) {
	for _, node := range nodes {
		node = cmp.Or(node.Alias, node)
		fmt.Fprintf(to, "%d %q %d\n", node.Kind, node.Value, len(node.Content))
		writeNodes(to, node.Content)
	}
}

// writeValue leaves out the fields that are not set, so that a new option changes no definition.
func writeValue(to io.Writer, v reflect.Value, depth int) {
	if !v.IsValid() || depth > deepestSetting {
		return
	}
	fmt.Fprint(to, "(")
	defer fmt.Fprint(to, ")")
	switch v.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer: // these cannot be compared
	case reflect.Interface, reflect.Pointer:
		if !v.IsNil() {
			fmt.Fprint(to, v.Elem().Type().Name())
			writeValue(to, v.Elem(), depth+1)
		}
	case reflect.Struct:
		if value, ok := v.Interface().(fmt.Stringer); ok {
			fmt.Fprintf(to, "%q", value)
		}
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				fmt.Fprint(to, field.Name)
				writeValue(to, value, depth+1)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			writeValue(to, v.Index(i), depth+1)
		}
	case reflect.Map:
		byText := func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()), byText) {
			writeValue(to, key, depth+1)
			writeValue(to, v.MapIndex(key), depth+1)
		}
	default:
		fmt.Fprintf(to, "%q", location.Redact(fmt.Sprint(v)))
	}
}
