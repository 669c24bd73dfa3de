package settings

import (
	"encoding"
	"errors"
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
	text, err := node.Value, error(nil)
	if d.Expand != nil {
		syntax := ""
		for _, flag := range []string{"expression", "template", "saved"} {
			if f.is(flag) {
				syntax = flag
			}
		}
		text, err = d.Expand(text, syntax)
	}
	switch allowed := f.enum(); {
	case errors.Is(err, ErrNotYet):
		d.postponed++
	case err != nil:
		d.report(node, "%v", err)
	case len(allowed) > 0 && !slices.Contains(allowed, text):
		d.report(node, "%s is one of %s, not %q%s", f.name, strings.Join(allowed, ", "), text, names.Hint(text, allowed))
	default:
		if expected := setScalar(v, text); expected != "" {
			d.report(node, "%s takes %s, not %q", f.name, expected, text)
		}
	}
}

// setScalar returns what was expected, if the text is not that.
func setScalar(v reflect.Value, text string) (expected string) {
	var err error
	switch target := v.Addr().Interface().(type) {
	case *row.Value:
		*target = row.NewText(text)
	case *time.Duration:
		if *target, err = time.ParseDuration(text); err != nil || *target < 0 {
			return "a duration such as 30s or 5m"
		}
	case encoding.TextUnmarshaler:
		err, expected = target.UnmarshalText([]byte(text)), "a valid "+snakeCase(v.Type().Name())
	default:
		switch {
		case v.Kind() == reflect.String:
			v.SetString(text)
		case v.Kind() == reflect.Bool:
			err, expected = yaml.Unmarshal([]byte(text), target), "true or false"
		case v.CanFloat():
			err, expected = yaml.Unmarshal([]byte(text), target), "a number"
		default:
			var whole int64
			if whole, err = strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64); err == nil {
				err = yaml.Unmarshal(strconv.AppendInt(nil, whole, 10), target)
			}
			expected = "a whole number"
		}
	}
	if err != nil {
		return expected
	}
	return ""
}
