// Package settings reads the declarations that struct tags make. From one
// declaration it fills a value from YAML, JSON or a flag, describes it in a JSON
// Schema, and words the advice that names it.
//
// A struct's exported fields are its settings, in snake case. Tags refine them:
//
//	help:"..."            what it does, as a sentence, in which <NAME> names a flag's value
//	name:"nulls"          its name in a file, if not the field's
//	flag:"null"           its flag, if not its name in kebab case; "output,o" adds a short one, and "-" means none
//	arg:"FILE"            on the command line it is an argument
//	group:"rows"          its heading in a command's help
//	enum:"a,b"            the allowed values, unless its type lists them with a method `Choices() []string`
//	needs:"migration"     it does nothing without that other setting, and so is refused without it
//	setting:"required"    it must be given
//	setting:"short"       it may stand for the whole struct: `filter: qty > 0`
//	setting:"key"         a list of these structs is written as a mapping from this field
//	setting:"inline"      a choice that sits among the struct's other settings
//	setting:"expression"  variables in it become literals; "template" marks a URL template
//	setting:"saved"       it may be shown or saved, so it cannot come from the environment
//	setting:"node"        it is no setting, and receives the struct's *yaml.Node
//	setting:"-"           it is for Go programs only
//
// A field with the tag options:"load" holds the options of a library, such as the
// sync package. Those of its fields that have help become settings of the outer
// struct, unless a tag for:"sync,diff" or for:"-load" leaves that user out.
//
// A value with a method `Validate() error` is checked once it is filled.
package settings

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Choice says how to fill an interface: by the name of one of its options,
// alone or mapped to that option's settings.
type Choice struct {
	Noun string
	// Options holds a value of each option, with its defaults.
	Options map[string]any
	// Bare, if set, is the option that need not be named before its settings.
	Bare string
	// Wrap, if set, is given each option once it is filled.
	Wrap func(option any, name string, line int) any
}

// Choices holds the choice for each interface type.
type Choices map[reflect.Type]Choice

// Offer adds the options for the interface T.
func Offer[T any](choices Choices, options map[string]T, choice Choice) {
	choice.Options = map[string]any{}
	for name, option := range options {
		choice.Options[name] = option
	}
	choices[reflect.TypeFor[T]()] = choice
}

type field struct {
	reflect.StructField
	name string
}

func (f field) is(flag string) bool { return slices.Contains(list(f.Tag.Get("setting")), flag) }

// enum lists the allowed values, from the tag or else from the type.
func (f field) enum() []string {
	if f.Type != nil {
		t := f.Type
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.String && t.NumMethod() > 0 {
			if chooser, ok := reflect.Zero(t).Interface().(interface{ Choices() []string }); ok {
				return chooser.Choices()
			}
		}
	}
	return list(f.Tag.Get("enum"))
}

// isFor reports whether a library's option is offered to a user.
func (f field) isFor(user string) bool {
	users := list(f.Tag.Get("for"))
	if len(users) == 0 || strings.HasPrefix(users[0], "-") {
		return !slices.Contains(users, "-"+user)
	}
	return slices.Contains(users, user)
}

var valueName = regexp.MustCompile(`<([A-Z][A-Z_=,.:]*)>`)

// help is the description, without the marks around the name of the value.
func (f field) help() string { return valueName.ReplaceAllString(f.Tag.Get("help"), "$1") }

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

type fields []field

func fieldsOf(t reflect.Type) fields { return fieldsFor(t, "") }

// fieldsFor lists a struct's settings. With a user, the struct holds a library's options.
func fieldsFor(t reflect.Type, user string) (all fields) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, declared := range reflect.VisibleFields(t) {
		f := field{declared, cmp.Or(declared.Tag.Get("name"), snakeCase(declared.Name))}
		innerUser, holdsOptions := f.Tag.Lookup("options")
		switch {
		case !f.IsExported() || f.is("-") || f.Type.Kind() == reflect.Func:
		case holdsOptions:
			for _, option := range fieldsFor(f.Type, cmp.Or(innerUser, user)) {
				option.Index = slices.Concat(f.Index, option.Index)
				all = append(all, option)
			}
		case f.Anonymous:
		case user == "" || f.help() != "" && f.isFor(user):
			all = append(all, f)
		}
	}
	return all
}

func (fs fields) with(flag string) (field, bool) {
	if at := slices.IndexFunc(fs, func(f field) bool { return f.is(flag) }); at >= 0 {
		return fs[at], true
	}
	return field{}, false
}

// named leaves out the fields that have no name in a file.
func (fs fields) named() fields {
	return slices.DeleteFunc(slices.Clone(fs), func(f field) bool { return f.is("key") || f.is("inline") || f.is("node") })
}

func (fs fields) names() []string {
	names := make([]string, len(fs))
	for i, f := range fs {
		names[i] = f.name
	}
	return names
}

// NameOf returns a name for a value that no registry has, from that of its type.
func NameOf(value any) string {
	name := fmt.Sprintf("%T", value)
	return strings.ToLower(name[strings.LastIndex(name, ".")+1:])
}

func snakeCase(name string) string {
	var out strings.Builder
	previous := 'A'
	for _, r := range name {
		if unicode.IsUpper(r) && !unicode.IsUpper(previous) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return out.String()
}

// takesMapping reports whether a type is written as a mapping.
func takesMapping(t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		_, keyed := fieldsOf(t.Elem()).with("key")
		return keyed
	}
	return t.Kind() == reflect.Map
}
