package settings

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Option is one setting of a value, as the command line sees it.
type Option struct {
	// Name is the setting's name in a file.
	Name string
	// Flag has no dashes, and is empty if the setting has none. Short is its one letter, if any.
	Flag, Short string
	// Argument names the argument that gives the setting, if one does.
	Argument string
	Help     string
	Group    string
	Enum     []string
	// Needs is the Name of the setting without which this one does nothing.
	Needs string

	field field
	value reflect.Value
}

// Options lists the settings of a struct. They can be set if it is given by a pointer.
func Options(of any) []Option {
	v := reflect.Indirect(reflect.ValueOf(of))
	var options []Option
	for _, f := range fieldsOf(v.Type()).named() {
		o := Option{
			Name: f.name, Argument: f.Tag.Get("arg"), Help: f.help(), Group: f.Tag.Get("group"), Enum: f.enum(), Needs: f.Tag.Get("needs"),
			field: f, value: v.FieldByIndex(f.Index),
		}
		o.Flag, o.Short, _ = strings.Cut(f.Tag.Get("flag"), ",")
		if o.Flag == "" && o.Argument == "" {
			o.Flag = strings.ReplaceAll(f.name, "_", "-")
		} else if o.Flag == "-" {
			o.Flag = ""
		}
		options = append(options, o)
	}
	return options
}

func (o Option) kind() reflect.Type {
	if t := o.field.Type; t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return o.field.Type
}

// IsSwitch reports whether the flag needs no value.
func (o Option) IsSwitch() bool { return o.kind().Kind() == reflect.Bool }

// IsRepeatable reports whether each use of the flag adds to the setting.
func (o Option) IsRepeatable() bool { return !isScalar(o.kind()) }

// IsSet reports whether the setting has any value but its type's zero.
func (o Option) IsSet() bool { return !o.value.IsZero() }

// CopyFrom gives the setting the value that the same one has elsewhere.
func (o Option) CopyFrom(other Option) { o.value.Set(other.value) }

// Field declares the setting, for a struct that is made while the program runs. It has no name of its own yet.
func (o Option) Field() reflect.StructField {
	return reflect.StructField{Type: o.field.Type, Tag: reflect.StructTag(fmt.Sprintf("name:%q %s", o.Name, o.field.Tag))}
}

// ValueName stands for the flag's value in the help.
func (o Option) ValueName() string {
	if match := valueName.FindStringSubmatch(o.field.Tag.Get("help")); match != nil {
		return match[1]
	}
	return cmp.Or(o.Argument, strings.ToUpper(o.Name))
}

// Set gives the setting a flag's value. A list or a mapping grows by it. The error reads on from the flag's name.
func (o Option) Set(text string) error { return o.field.set(o.value, text) }

func (f field) set(v reflect.Value, text string) error {
	switch t := v.Type(); {
	case t.Kind() == reflect.Bool:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("takes true or false, not %q", text)
		}
		v.SetBool(on)
		return nil
	case isScalar(t):
		return f.setScalar(v, text)
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return f.set(v.Elem(), text)
	case takesMapping(t):
		return f.addPair(v, text)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, reflect.Zero(t.Elem())))
		return f.set(v.Index(v.Len()-1), text)
	default:
		return fmt.Errorf("cannot be given on the command line, as it is a %s", t)
	}
}

// addPair adds NAME=VALUE to a map, or to a list that is written as a mapping.
func (f field) addPair(v reflect.Value, text string) error {
	name, value, paired := strings.Cut(text, "=")
	if name == "" || !paired || value == "" && v.Type().Elem().Kind() != reflect.String {
		return fmt.Errorf("takes two parts with = between them, not %q", text)
	}
	item := reflect.New(v.Type().Elem()).Elem()
	if v.Kind() == reflect.Slice {
		key, _ := fieldsOf(item.Type()).with("key")
		short, _ := fieldsOf(item.Type()).with("short")
		item.FieldByIndex(key.Index).SetString(name)
		if err := short.set(item.FieldByIndex(short.Index), value); err != nil {
			return err
		}
		v.Set(reflect.Append(v, item))
		return nil
	}
	values := []string{value}
	if item.Kind() == reflect.Slice {
		values = strings.Split(value, ",")
	}
	for _, each := range values {
		if err := f.set(item, each); err != nil {
			return err
		}
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	v.SetMapIndex(reflect.ValueOf(name).Convert(v.Type().Key()), item)
	return nil
}
