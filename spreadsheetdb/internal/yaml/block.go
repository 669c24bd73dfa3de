package yaml

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A nestedValue is a JSON value: a scalar as it is written, or else the members of a map or a list.
type nestedValue struct {
	kind    jsontext.Kind
	key     string
	text    string
	members []nestedValue
}

// parseNested reads the next value of JSON that the program has made itself.
func parseNested(d *jsontext.Decoder) nestedValue {
	token, _ := d.ReadToken()
	v := nestedValue{kind: token.Kind(), text: token.String()}
	if !v.isCollection() {
		return v
	}
	for next := d.PeekKind(); next != '}' && next != ']' && next != 0; next = d.PeekKind() {
		var key string
		if v.kind == '{' {
			key = parseNested(d).text
		}
		member := parseNested(d)
		member.key = key
		v.members = append(v.members, member)
	}
	_, _ = d.ReadToken()
	return v
}

func nestedOf(json string) nestedValue {
	return parseNested(jsontext.NewDecoder(bytes.NewBufferString(json), jsontext.AllowDuplicateNames(true)))
}

func (v nestedValue) isCollection() bool { return v.kind == '{' || v.kind == '[' }

// appendFlow appends the value on one line.
func (v nestedValue) appendFlow(to []byte) []byte {
	switch v.kind {
	case '"':
		return appendScalar(to, v.text)
	case '0':
		return appendNumber(to, v.text)
	case '{', '[':
	default:
		return append(to, v.text...)
	}
	to = append(to, v.text...)
	for i, member := range v.members {
		if i > 0 {
			to = append(to, ", "...)
		}
		if v.kind == '{' {
			to = append(appendScalar(to, member.key), ": "...)
		}
		to = member.appendFlow(to)
	}
	if v.kind == '{' {
		return append(to, '}')
	}
	return append(to, ']')
}

// appendBlock appends what follows the colon of a key that has an indent. A list of single values stays on one line.
func (v nestedValue) appendBlock(to []byte, indent string) []byte {
	if v.kind == '"' && isLiteralBlock(v.text) {
		return append(append(to, " |-\n"...), strings.ReplaceAll(indentLines(v.text, indent+"  "), indent+"  \n", "\n")...)
	}
	flat := v.kind != '{' || len(v.members) == 0
	for _, member := range v.members {
		flat = flat && !member.isCollection()
	}
	if flat {
		return v.appendFlow(append(to, ' '))
	}
	indent += "  "
	for _, member := range v.members {
		to = append(append(to, '\n'), indent...)
		if v.kind == '{' {
			to = member.appendBlock(append(appendScalar(to, member.key), ':'), indent)
			continue
		}
		item := member.appendBlock(nil, indent)
		to = append(append(to, "- "...), bytes.TrimLeft(item, "\n ")...)
	}
	return to
}

// isLiteralBlock reports whether text has several lines that read back as they are below a `|-`.
func isLiteralBlock(text string) bool {
	lines := strings.Split(text, "\n")
	for _, line := range lines {
		if strings.HasSuffix(line, " ") || !isPrintable([]byte(line)) {
			return false
		}
	}
	return len(lines) > 1 && lines[0] != "" && lines[0][0] != ' ' && lines[len(lines)-1] != ""
}
