package yaml

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
)

// parseSimple reads a row into members if each of its lines is `key: value`,
// as programs write them. That is ten times faster than the library.
func (c *cutter) parseSimple(text []byte) bool {
	c.members = c.members[:0]
	margin := c.indent + len("- ")
	for whole := range bytes.Lines(text) {
		line := chomp(whole)
		if len(line) <= margin || len(c.members) > 0 && len(bytes.TrimLeft(line[:margin], " ")) > 0 {
			return false
		}
		key, raw, ok := c.splitMember(line[margin:])
		if !ok {
			return false
		}
		var value row.Value
		switch {
		case len(raw) > 0 && (raw[0] == '"' || raw[0] == '\''):
			text, rest, ok := c.unquote(raw)
			if !ok || len(rest) > 0 {
				return false
			}
			value = row.NewText(c.texts.Keep(text))
		case len(raw) == 0 || isSimplePlain(raw):
			value = plainScalar(c.texts.Keep(raw))
		default:
			return false
		}
		c.members = append(c.members, member{key, value})
	}
	return true
}

// splitMember returns the key of `key: value`, and the value as it is written.
func (c *cutter) splitMember(line []byte) (key, value []byte, ok bool) {
	const longestKey = 1000 // YAML's limit for a key on the line of its value
	if len(line) == 0 || !isPrintable(line) {
		return nil, nil, false
	}
	var rest []byte
	if line[0] == '"' || line[0] == '\'' {
		key, rest, ok = c.unquote(line)
		key = bytes.Clone(key)
	} else if colon := bytes.IndexByte(line, ':'); colon > 0 {
		key, rest = line[:colon], line[colon:]
		ok = isSimplePlain(key) && key[0] != '<' && key[0] != '.'
	}
	if !ok || len(line)-len(rest) > longestKey || len(rest) == 0 || rest[0] != ':' || len(rest) > 1 && rest[1] != ' ' {
		return nil, nil, false
	}
	return key, rest[min(len(rest), len(": ")):], true
}

// isSimplePlain reports whether text with no quotes means just itself.
func isSimplePlain(text []byte) bool {
	if first := text[0]; (first-'0' > 9 && first|0x20-'a' >= 26) && strings.IndexByte(" -?:,[]{}#&*!|>'\"%@`", first) >= 0 &&
		(first != '-' || len(text) == 1 || text[1]-'0' > 9) {
		return false
	}
	for i, c := range text {
		if c <= ':' && (c == ':' && (i+1 == len(text) || text[i+1] == ' ') || c == ' ' && (i+1 == len(text) || text[i+1] == '#')) {
			return false
		}
	}
	return true
}

// unquote reads quoted text that ends on its line and has only common escapes.
func (c *cutter) unquote(quoted []byte) (text, rest []byte, ok bool) {
	c.plain = c.plain[:0]
	quote := quoted[0]
	for i := 1; i < len(quoted); i++ {
		next := quoted[i]
		switch {
		case next == '\'' && quote == '\'' && i+1 < len(quoted) && quoted[i+1] == '\'':
			i++
		case next == quote:
			return c.plain, quoted[i+1:], true
		case next == '\\' && quote == '"' && i+1 < len(quoted):
			i++
			at := strings.IndexByte(`"\nrt`, quoted[i])
			if at < 0 {
				return nil, nil, false
			}
			next = "\"\\\n\r\t"[at]
		}
		c.plain = append(c.plain, next)
	}
	return nil, nil, false
}

// isPrintable reports whether a line has no tab, and nothing that YAML refuses
// or takes for a line end.
func isPrintable(line []byte) bool {
	for i := 0; i < len(line); i++ {
		if line[i]-' ' >= 0x7f-' ' {
			r, size := utf8.DecodeRune(line[i:])
			if r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF {
				return false
			}
			i += size - 1
		}
	}
	return true
}
