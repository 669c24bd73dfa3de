package settings

import (
	"maps"
	"reflect"
	"slices"

	"github.com/schemactl/schemactl/row"
)

type object = map[string]any

// Schema returns the JSON Schema of the documents that fill a type, ready to be
// marshalled. It is draft 7, which every editor knows; they also show a
// description that stands beside a reference.
// Nothing is required of the structs that partial names; it may be nil.
func Schema(t reflect.Type, choices Choices, partial func(reflect.Type) bool) map[string]any {
	s := describer{choices, object{}, partial}
	root := s.of(t, field{})
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["definitions"] = s.definitions
	return root
}

type describer struct {
	choices     Choices
	definitions object
	partial     func(reflect.Type) bool
}

func anyOf(forms ...object) object {
	if len(forms) == 1 {
		return forms[0]
	}
	return object{"anyOf": forms}
}

func oneOrMore(item object) object { return anyOf(object{"type": "array", "items": item}, item) }

func (s describer) of(t reflect.Type, f field) object {
	switch kind := t.Kind(); {
	case isScalar(t):
		return s.scalar(t, f)
	case kind == reflect.Pointer:
		return s.of(t.Elem(), f)
	case kind == reflect.Struct:
		return s.structure(t)
	case takesMapping(t):
		return object{"type": "object", "additionalProperties": s.of(t.Elem(), f)}
	case t == reflect.TypeFor[[]string]() && len(f.enum()) == 0:
		return s.shared("texts", func() object { return oneOrMore(s.of(t.Elem(), f)) })
	case kind == reflect.Slice:
		return oneOrMore(s.of(t.Elem(), f))
	case kind == reflect.Interface && s.choices[t].Options != nil:
		return s.choice(s.choices[t])
	default:
		return object{"type": "null"}
	}
}

// shared returns a reference to a definition, which describe gives the first time.
func (s describer) shared(name string, describe func() object) object {
	if _, started := s.definitions[name]; !started {
		s.definitions[name] = nil // it may refer to itself
		s.definitions[name] = describe()
	}
	return object{"$ref": "#/definitions/" + name}
}

func (s describer) scalar(t reflect.Type, f field) object {
	orVariable := func(form object) object {
		return anyOf(form, s.shared("variable", func() object { return object{"type": "string", "pattern": `\$\{`} }))
	}
	switch {
	case len(f.enum()) > 0:
		var allowed []any
		for _, value := range f.enum() {
			allowed = append(allowed, value)
			if value == "null" {
				allowed = append(allowed, nil) // as YAML reads it without quotes
			}
		}
		return orVariable(object{"enum": allowed})
	case t == reflect.TypeFor[row.Value]():
		return object{"type": []string{"string", "number", "boolean", "null"}}
	case t.Kind() == reflect.Bool:
		return s.shared("boolean", func() object { return orVariable(object{"type": "boolean"}) })
	case t.Kind() <= reflect.Float64 && t.PkgPath() == "":
		return s.shared("number", func() object { return orVariable(object{"type": "number"}) })
	default:
		return s.shared("text", func() object { return object{"type": []string{"string", "number", "boolean"}} })
	}
}

func (s describer) structure(t reflect.Type) object {
	all := fieldsOf(t)
	properties := object{}
	required := []string{}
	for _, f := range all.named() {
		property := s.of(f.Type, f)
		if help := f.help(); help != "" {
			property["description"] = help
		}
		properties[f.name] = property
		if f.is("required") && (s.partial == nil || !s.partial(t)) {
			required = append(required, f.name)
		}
	}
	long := object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
	if inline, ok := all.with("inline"); ok {
		var one []object
		options := s.options(s.choices[inline.Type])
		for _, name := range slices.Sorted(maps.Keys(options)) {
			properties[name] = options[name]
			one = append(one, object{"required": []string{name}})
		}
		long["oneOf"] = one
		return long
	}
	forms := []object{long}
	if short, ok := all.with("short"); ok {
		forms = append(forms, s.of(short.Type, short))
	}
	if len(required) == 0 {
		forms = append(forms, object{"type": "null"})
	}
	return anyOf(forms...)
}

func (s describer) options(choice Choice) object {
	options := object{}
	for name, prototype := range choice.Options {
		options[name] = s.shared(choice.Noun+"."+name, func() object { return s.of(reflect.TypeOf(prototype), field{}) })
	}
	return options
}

func (s describer) choice(choice Choice) object {
	return s.shared(choice.Noun, func() object {
		options := s.options(choice)
		bare := object{"enum": slices.Sorted(maps.Keys(options))}
		if unnamed, ok := options[choice.Bare].(object); ok {
			bare = unnamed
		}
		named := object{"type": "object", "properties": options, "additionalProperties": false, "minProperties": 1, "maxProperties": 1}
		return anyOf(named, bare)
	})
}
