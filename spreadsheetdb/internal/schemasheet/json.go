package schemasheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// quote returns JSON that every file format can hold.
func quote(text string) json.RawMessage {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+2), text) // its only error is invalid UTF-8, which it replaces
	return spellNoncharacters(quoted)
}

func spellNoncharacters(value json.RawMessage) json.RawMessage {
	if bytes.IndexByte(value, 0xEF) < 0 {
		return value
	}
	return json.RawMessage(strings.NewReplacer("\uFFFE", `\ufffe`, "\uFFFF", `\uffff`).Replace(string(value)))
}

// scalar returns the text of a string, a number or a boolean.
func scalar(value json.RawMessage) (string, error) {
	switch value[0] {
	case '"':
		if bytes.IndexByte(value, '\\') < 0 {
			return string(value[1 : len(value)-1]), nil
		}
		text, err := jsontext.AppendUnquote(nil, value)
		return string(text), err
	case '[', '{':
		return "", fmt.Errorf("must be one value, not %s", value)
	default:
		return string(value), nil
	}
}

// unwrap returns the JSON list or object that a string spells, as it does in a
// property's own column, or else the value as it is.
func unwrap(value json.RawMessage) (json.RawMessage, error) {
	if value[0] != '"' {
		return value, nil
	}
	inner, _ := scalar(value)
	if inner = strings.TrimSpace(inner); !strings.HasPrefix(inner, "[") && !strings.HasPrefix(inner, "{") {
		return value, nil
	}
	compact := jsontext.Value(inner)
	if err := compact.Compact(); err != nil {
		return value, explainJSON(inner, err)
	}
	return json.RawMessage(compact), nil
}

func objectOf(properties []Property) []byte {
	out := []byte{'{'}
	for i, property := range properties {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, quote(property.Key)...), ':'), property.Value...)
	}
	return append(out, '}')
}

// parseObject reads a JSON object, in order. PHP writes an empty one as `[]`.
func parseObject(value json.RawMessage) ([]Property, error) {
	return parseObjectWith(new(jsontext.Decoder), value)
}

func parseObjectWith(decoder *jsontext.Decoder, value json.RawMessage) ([]Property, error) {
	value, err := unwrap(value)
	if err != nil || string(value) == "[]" || string(value) == "null" {
		return nil, err
	}
	if value[0] != '{' {
		return nil, fmt.Errorf(`must be a JSON object such as {"key": "value"}, not %s`, value)
	}
	decoder.Reset(bytes.NewReader(value))
	_, err = decoder.ReadToken()
	properties := make([]Property, 0, 4)
	for err == nil && decoder.PeekKind() == '"' {
		var key jsontext.Token
		if key, err = decoder.ReadToken(); err != nil {
			break
		}
		property := Property{Key: key.String()}
		var member jsontext.Value
		member, err = decoder.ReadValue()
		end := int(decoder.InputOffset())
		property.Value = value[end-len(member) : end : end]
		properties = append(properties, property)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	if err == nil && int(decoder.InputOffset()) < len(value) {
		err = errors.New("text follows the closing brace")
	}
	if err != nil {
		return nil, explainJSON(string(value), err)
	}
	return properties, nil
}

func explainJSON(source string, err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName) && errors.As(err, &syntax):
		return fmt.Errorf("the key %q is given twice", syntax.JSONPointer.LastToken())
	case strings.ContainsAny(source, "“”„‟‘’«»"):
		return errors.New(`the JSON has curly quotes, which a spreadsheet puts in as you type; use straight ones ("), or give each ` +
			`property a column`)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon; a closing quote or bracket is missing")
	case errors.As(err, &syntax):
		at := utf8.RuneCountInString(source[:min(int(syntax.ByteOffset), len(source))]) + 1
		return fmt.Errorf("invalid JSON at character %d: %w", at, syntax.Err)
	default:
		return fmt.Errorf("invalid JSON: %w", err)
	}
}
