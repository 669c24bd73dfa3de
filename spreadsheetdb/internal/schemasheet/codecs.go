package schemasheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

func engine(target *string) codec {
	return choice(target, []string{"sqlite", "postgresql", "mysql", "postgres", "mariadb"},
		schema.SQLite, schema.Postgres, schema.MySQL, schema.Postgres, schema.MySQL)
}

func action(target *schema.Action) codec {
	return choice(target, []string{"NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"},
		schema.NoAction, schema.Restrict, schema.Cascade, schema.SetNull, schema.SetDefault)
}

func deferral(target *schema.Deferral) codec {
	return choice(target, []string{"immediate", "deferrable", "deferred"}, schema.Immediate, schema.Deferrable, schema.Deferred)
}

func aspects(target *schema.Aspect) codec {
	return spelled(func() string { return target.String() }, func(s string) error {
		return target.UnmarshalText([]byte(strings.ReplaceAll(s, " ", "")))
	})
}

func qualified(target *schema.Name) codec {
	return spelled(func() string { return joinPath(*target) }, func(s string) (err error) {
		*target, err = ParseName(s)
		return err
	})
}

func fraction(coarseness *int) codec {
	return codec{
		get: func() json.RawMessage {
			if *coarseness == 0 {
				return nil
			}
			return strconv.AppendInt(nil, int64(fractionDigits-*coarseness), 10)
		},
		set: func(value json.RawMessage) error {
			var digits int
			err := number(&digits).set(value)
			*coarseness = fractionDigits - digits
			return err
		},
	}
}

func defaultOf(target *schema.Default, kind schema.DefaultKind) codec {
	return codec{
		get: func() json.RawMessage {
			if target.Kind != kind {
				return nil
			}
			return quote(target.Value)
		},
		set: func(value json.RawMessage) error {
			spelling, err := scalar(value)
			if err != nil {
				spelling = string(value) // the default of a JSON column
			}
			return setDefault(target, kind, spelling)
		},
	}
}

func defaultFunction(target *schema.Default) codec {
	var function schema.DefaultKind
	named := choice(&function, []string{"now", "current_date", "current_time", "uuid"}, schema.Now,
		schema.CurrentDate, schema.CurrentTime, schema.RandomUUID)
	return codec{
		get: func() json.RawMessage {
			if function = target.Kind; function == schema.Literal || function == schema.Expression {
				return nil
			}
			return named.get()
		},
		set: func(value json.RawMessage) error {
			if err := named.set(value); err != nil {
				return err
			}
			return setDefault(target, function, "")
		},
	}
}

func setDefault(target *schema.Default, kind schema.DefaultKind, value string) error {
	if target.Kind != schema.NoDefault {
		return errors.New("the column already has a default")
	}
	*target = schema.Default{Kind: kind, Value: value}
	return nil
}

// sheets is one name, commas and all, or a list of them.
func sheets(target *[]string) codec {
	return codec{
		get: func() json.RawMessage {
			if len(*target) == 1 && !strings.ContainsAny((*target)[0], "[{") {
				return quote((*target)[0])
			}
			return texts(target).get()
		},
		set: func(value json.RawMessage) error {
			if value, err := unwrap(value); err == nil && value[0] == '[' {
				return texts(target).set(value)
			}
			name, err := scalar(value)
			*target = []string{name}
			return err
		},
	}
}

// options is the text of an engine's own clauses.
func options[T fmt.Stringer](engine *string, target *T, read func(engine, text string, into *T) error) codec {
	return spelled(func() string { return (*target).String() }, func(s string) error { return read(*engine, s, target) })
}

// indexPart is a column's name or, if there is more to say, an object.
func indexPart(p *schema.IndexPart, engine *string) codec {
	return shorthand(text(&p.Column), *p == schema.IndexPart{Column: p.Column}, func() codec {
		return nested([]field{
			{"column", 0, text(&p.Column)},
			{"expression", 0, text(&p.Expression)},
			{"descending", 0, flag(&p.Descending)},
			{"prefix", 0, number(&p.Prefix)},
			{"collation", 0, text(&p.Collation)},
			{"native", 0, options(engine, &p.Options, native.Part)},
		})
	})
}

// step is a name, {"step": name, "settings": {...}}, or {name: {...}}.
func step(s *schema.Step) codec {
	return shorthand(text(&s.Name), len(s.Settings) == 0, func() codec {
		full := nested([]field{{"step", 0, text(&s.Name)}, {"settings", 0, verbatim(&s.Settings)}})
		return codec{full.get, func(value json.RawMessage) error {
			if properties, _ := parseObject(value); len(properties) == 1 && properties[0].Key != "step" {
				*s = schema.Step{Name: properties[0].Key, Settings: properties[0].Value}
				return nil
			}
			return full.set(value)
		}}
	})
}

// shorthand is an object that may be written as just one of its values.
func shorthand(short codec, suffices bool, full func() codec) codec {
	return codec{
		get: func() json.RawMessage {
			if suffices {
				return short.get()
			}
			return full().get()
		},
		set: func(value json.RawMessage) error {
			if value[0] == '{' {
				return full().set(value)
			}
			return short.set(value)
		},
	}
}

// platforms is an object keyed by engine.
func platforms(target *[]schema.Platform) codec {
	options := func(p *schema.Platform) codec {
		return nested([]field{{"charset", 0, text(&p.Charset)}, {"collation", 0, text(&p.Collation)}})
	}
	return codec{
		get: func() json.RawMessage {
			var properties []Property
			for _, p := range *target {
				key, _ := scalar(engine(&p.Engine).get())
				properties = append(properties, Property{key, options(&p).get()})
			}
			if properties == nil {
				return nil
			}
			return objectOf(properties)
		},
		set: func(value json.RawMessage) error {
			properties, err := parseObject(value)
			for _, property := range properties {
				var p schema.Platform
				if err := engine(&p.Engine).set(quote(property.Key)); err != nil {
					return fmt.Errorf("an engine %w", err)
				}
				err = errors.Join(err, options(&p).set(property.Value))
				if p.Charset != "" || p.Collation != "" {
					*target = append(*target, p)
				}
			}
			return err
		},
	}
}

// renames is a JSON object of new names by old ones.
func renames(target *map[string]string) codec {
	return codec{
		get: func() json.RawMessage {
			if len(*target) == 0 {
				return nil
			}
			object, _ := json.Marshal(*target) // it holds only text
			return object
		},
		set: func(value json.RawMessage) error {
			if object, err := unwrap(value); err != nil || json.Unmarshal(object, target) != nil {
				return errors.New(`must be like {"old": "new"}`)
			}
			return nil
		},
	}
}
