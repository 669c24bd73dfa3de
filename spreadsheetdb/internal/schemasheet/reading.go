package schemasheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// readingOptions is an object of options for reading, named as their flags are. One that can be repeated may have a list.
func readingOptions(target *[]reading.Option, ofColumn bool) codec {
	return codec{
		get: func() json.RawMessage { return spellOptions(*target) },
		set: func(value json.RawMessage) error {
			properties, err := parseObject(value)
			for _, property := range properties {
				values := []json.RawMessage{property.Value}
				if property.Value[0] == '[' {
					err = errors.Join(err, json.Unmarshal(property.Value, &values))
				}
				for _, value := range values {
					option, optionErr := parseOption(property.Key, value, ofColumn)
					*target = append(*target, option)
					err = errors.Join(err, optionErr)
				}
			}
			return err
		},
	}
}

func parseOption(key string, value json.RawMessage, ofColumn bool) (reading.Option, error) {
	text, err := scalar(value)
	option := reading.Option{Name: strings.ReplaceAll(keyword(key), "_", "-"), Value: text}
	if err == nil {
		err = new(reading.Usual()).Set(option)
	}
	if err == nil && ofColumn && option.Needs() != reading.AnyCells {
		err = fmt.Errorf("%s is for a whole table", key)
	}
	return option, err
}

func spellOptions(options []reading.Option) json.RawMessage {
	var properties []Property
	for i, option := range options {
		sameName := func(other reading.Option) bool { return other.Name == option.Name }
		if slices.ContainsFunc(options[:i], sameName) {
			continue
		}
		var values []string
		for _, other := range options[i:] {
			if sameName(other) {
				values = append(values, other.Value)
			}
		}
		property := Property{Key: strings.ReplaceAll(option.Name, "-", "_"), Value: quote(values[0])}
		if len(values) > 1 {
			property.Value = texts(&values).get()
		}
		properties = append(properties, property)
	}
	if properties == nil {
		return nil
	}
	return objectOf(properties)
}

// Rules returns the options for reading that the document stores.
func (d *Document) Rules() reading.Rules {
	var rules reading.Rules
	add := func(scope string, options []reading.Option) {
		for _, option := range options {
			rules = append(rules, reading.Rule{Scope: scope, Option: option})
		}
	}
	add("", d.Read)
	for table, layout := range d.Layouts {
		sheets := layout.Sheets
		if sheets == nil {
			sheets = []string{table.String()}
		}
		for _, sheet := range sheets {
			add(sheet, layout.Read)
			for name, column := range layout.Columns {
				for _, header := range append([]string{name}, column.Aliases...) {
					add(sheet+"."+header, column.Read)
				}
			}
		}
	}
	return rules
}
