package schemasheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// A field ties one key to a part of the model, in both directions.
type field struct {
	key string
	// states is what giving the key says.
	states schema.Aspect
	codec
}

type codec struct {
	// get returns the value, or nil to leave the key out. It is nil for a key
	// that is only read.
	get func() json.RawMessage
	// set is never given null. It takes what people type in a cell as well:
	// `yes` for true, `a, b` for a list.
	set func(json.RawMessage) error
}

func readOnly(c codec) codec { return codec{set: c.set} }

func ignored() codec { return codec{set: func(json.RawMessage) error { return nil }} }

func text[S ~string](target *S) codec {
	return spelled(func() string { return string(*target) }, func(s string) error { *target = S(s); return nil })
}

// spelled is a value that is written as text, and left out if that is empty.
func spelled(get func() string, set func(string) error) codec {
	return codec{
		get: func() json.RawMessage {
			if s := get(); s != "" {
				return quote(s)
			}
			return nil
		},
		set: func(value json.RawMessage) error {
			s, err := scalar(value)
			if err != nil {
				return err
			}
			return set(s)
		},
	}
}

// choice is one of a few words. The first that means a value is written.
func choice[S ~string](target *S, words []string, meanings ...S) codec {
	return spelled(func() string {
		if at := slices.Index(meanings, *target); at >= 0 && *target != "" {
			return words[at]
		}
		return string(*target)
	}, func(word string) error {
		at := slices.IndexFunc(words, func(known string) bool { return keyword(known) == keyword(word) })
		if at < 0 {
			return fmt.Errorf("cannot be %q%s", word, hintOrList(word, words))
		}
		*target = meanings[at]
		return nil
	})
}

// keyword gives one form to `Foreign Key` and `foreign_key`.
func keyword(word string) string { return strings.ReplaceAll(names.Fold(word), " ", "_") }

func hintOrList(word string, known []string) string {
	if hint := names.Hint(word, known); hint != "" {
		return hint
	}
	return "; use one of " + strings.Join(known, ", ")
}

func flag(target *bool) codec {
	return codec{
		get: func() json.RawMessage {
			if *target {
				return json.RawMessage("true")
			}
			return nil
		},
		set: func(value json.RawMessage) (err error) {
			*target, err = parseBool(value)
			return err
		},
	}
}

func parseBool(value json.RawMessage) (bool, error) {
	word, _ := scalar(value)
	if word == "true" || word == "false" {
		return word == "true", nil
	}
	v, err := row.To(schema.Type{Kind: schema.Boolean})(row.NewText(word))
	if err != nil {
		return false, fmt.Errorf("must be true or false, not %s", value)
	}
	return v.Bool(), nil
}

func number[N int | int64](target *N) codec {
	return codec{
		get: func() json.RawMessage {
			if *target == 0 {
				return nil
			}
			return strconv.AppendInt(nil, int64(*target), 10)
		},
		set: func(value json.RawMessage) error {
			digits, _ := scalar(value)
			n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(digits), ".0"), 10, 64)
			*target = N(n)
			if err != nil {
				return fmt.Errorf("must be a whole number, not %s", value)
			}
			return nil
		},
	}
}

func verbatim(target *json.RawMessage) codec {
	return codec{
		get: func() json.RawMessage {
			var compact bytes.Buffer
			if json.Compact(&compact, *target) != nil {
				return nil
			}
			return spellNoncharacters(compact.Bytes())
		},
		set: func(value json.RawMessage) error { *target = value; return nil },
	}
}

func texts(target *[]string) codec { return list(target, text[string]) }

// list is a JSON list or, in a cell, items separated by commas.
func list[T any](target *[]T, item func(*T) codec) codec {
	return codec{
		get: func() json.RawMessage {
			if len(*target) == 0 {
				return nil
			}
			out := []byte{'['}
			for i := range *target {
				value := item(&(*target)[i]).get()
				if value == nil {
					value = quote("")
				}
				out = append(append(out, value...), ',')
			}
			return append(out[:len(out)-1], ']')
		},
		set: func(value json.RawMessage) error {
			items, err := splitList(value)
			*target = nil
			for _, value := range items {
				var next T
				err = errors.Join(err, item(&next).set(value))
				*target = append(*target, next)
			}
			return err
		},
	}
}

func splitList(value json.RawMessage) ([]json.RawMessage, error) {
	value, err := unwrap(value)
	if err != nil || value[0] == '{' {
		return []json.RawMessage{value}, err
	}
	var items []json.RawMessage
	if value[0] == '[' {
		err := json.Unmarshal(value, &items)
		return items, err
	}
	typed, err := scalar(value)
	for word := range strings.SplitSeq(typed, ",") {
		if word = strings.TrimSpace(word); word != "" {
			items = append(items, quote(word))
		}
	}
	return items, err
}

// nested is an object with fields of its own.
func nested(fields []field) codec {
	return codec{
		get: func() json.RawMessage { return objectOf(getAll(fields)) },
		set: func(value json.RawMessage) error {
			properties, err := parseObject(value)
			for _, property := range properties {
				_, setErr := set(fields, property)
				err = errors.Join(err, setErr)
			}
			return err
		},
	}
}

func getAll(fields []field) []Property {
	var properties []Property
	for _, f := range fields {
		if f.get != nil {
			if value := f.get(); value != nil {
				properties = append(properties, Property{f.key, value})
			}
		}
	}
	return properties
}

// set stores a property in its field, and returns what that states.
func set(fields []field, property Property) (schema.Aspect, error) {
	at := 0
	for at < len(fields) && fields[at].key != property.Key {
		at++
	}
	if at == len(fields) {
		return 0, fmt.Errorf("unknown key %q%s", property.Key, hintOrList(property.Key, keysOf(fields)))
	}
	if string(property.Value) != "null" {
		if err := fields[at].set(property.Value); err != nil {
			return 0, fmt.Errorf("%s: %w", property.Key, err)
		}
	}
	return fields[at].states, nil
}

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}
