package settings

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
)

func isScalar(t reflect.Type) bool {
	return t.Kind() <= reflect.Float64 || t.Kind() == reflect.String || t == reflect.TypeFor[row.Value]() ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (d *Decoder) scalar(node *yaml.Node, v reflect.Value, f field) {
	if node.Kind != yaml.ScalarNode {
		hint := ""
		if node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle {
			hint = "; put text that starts with { in quotes"
		}
		d.report(node, "%s takes a single value%s", f.name, hint)
		return
	}
	if isNull(node) && !slices.Contains(f.enum(), node.Value) {
		v.SetZero()
		return
	}
	text := node.Value
	var err error
	if d.Expand != nil {
		syntax := ""
		for _, flag := range []string{"expression", "template", "saved"} {
			if f.is(flag) {
				syntax = flag
			}
		}
		text, err = d.Expand(text, syntax)
	}
	switch {
	case errors.Is(err, ErrNotYet):
		d.postponed++
	case err != nil:
		d.report(node, "%v", err)
	default:
		if err := f.setScalar(v, text); err != nil {
			d.report(node, "%s %v", f.name, err)
		}
	}
}

// setScalar returns an error that reads on from the setting's name.
func (f field) setScalar(v reflect.Value, text string) error {
	if allowed := f.enum(); len(allowed) > 0 && !slices.Contains(allowed, text) {
		return fmt.Errorf("is one of %s, not %q%s", strings.Join(allowed, ", "), text, names.Hint(text, allowed))
	}
	takes := func(expected string, ok bool) error {
		if ok {
			return nil
		}
		return fmt.Errorf("takes %s, not %q", expected, text)
	}
	switch target := v.Addr().Interface().(type) {
	case *row.Value:
		*target = row.NewText(text)
		return nil
	case *time.Duration:
		duration, err := time.ParseDuration(text)
		*target = duration
		return takes("a duration such as 30s or 5m", err == nil && duration >= 0)
	case encoding.TextUnmarshaler:
		if err := target.UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("cannot be %q: %w", text, err)
		}
		return nil
	}
	target := v.Addr().Interface()
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		return takes("true or false", yaml.Unmarshal([]byte(text), target) == nil)
	case v.CanFloat():
		return takes("a number", yaml.Unmarshal([]byte(text), target) == nil)
	default:
		whole, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		return takes("a whole number", err == nil && yaml.Unmarshal(strconv.AppendInt(nil, whole, 10), target) == nil)
	}
}
