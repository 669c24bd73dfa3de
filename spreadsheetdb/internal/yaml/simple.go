package yaml

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// parseSimple reads a row into members if it is written as programs do: one
// value a line, or all on one line in brackets. That is ten times faster than
// the library.
func (c *cutter) parseSimple(text []byte) bool {
	c.members = c.members[:0]
	c.shape = grid.Objects
	margin := c.indent + len("- ")
	for whole := range bytes.Lines(text) {
		line := chomp(whole)
		first := len(c.members) == 0
		if len(line) <= margin || !isPrintable(line) || !first && len(bytes.TrimLeft(line[:margin], " ")) > 0 {
			return false
		}
		line = line[margin:]
		if first && (line[0] == '{' || line[0] == '[') {
			return len(whole) == len(text) && c.parseFlow(line)
		}
		rest, listed := bytes.CutPrefix(line, []byte("- "))
		if first && listed {
			c.shape = grid.Lists
		}
		if rest, ok := c.addMember(rest, false); !ok || len(rest) > 0 || listed != (c.shape == grid.Lists) {
			return false
		}
	}
	return true
}

func (c *cutter) parseFlow(line []byte) bool {
	closing := "}"
	if line[0] == '[' {
		c.shape = grid.Lists
		closing = "]"
	}
	for rest, ok := line[1:], true; ok; {
		if rest, ok = c.addMember(bytes.TrimLeft(rest, " "), true); ok && string(rest) == closing {
			return true
		} else if ok {
			rest, ok = bytes.CutPrefix(rest, []byte(","))
		}
	}
	return false
}

// addMember reads a value, with its key in an object, and returns what follows.
func (c *cutter) addMember(text []byte, inFlow bool) (rest []byte, ok bool) {
	var m member
	if len(c.members) > grid.MaxColumns {
		return nil, false
	}
	if c.shape == grid.Objects {
		if m.key, text, ok = c.splitMember(text); !ok || inFlow && endOfFlowPlain(m.key) < len(m.key) {
			return nil, false
		}
	}
	if len(text) > 0 && (text[0] == '"' || text[0] == '\'') {
		text, rest, ok = c.unquote(text)
		m.value = row.NewText(c.texts.Keep(text))
	} else {
		if inFlow {
			end := endOfFlowPlain(text)
			rest = text[end:]
			text = text[:end]
		}
		ok = len(text) == 0 && !inFlow || len(text) > 0 && isSimplePlain(text)
		m.value = plainScalar(c.texts.Keep(text))
	}
	c.members = append(c.members, m)
	return rest, ok
}

// endOfFlowPlain returns where text with no quotes ends inside brackets.
func endOfFlowPlain(text []byte) int {
	for i, c := range text {
		if c == ',' || c == '?' || c|0x20 == '{' || c|0x20 == '}' {
			return i
		}
	}
	return len(text)
}

// splitMember returns the key of `key: value`, and the value as it is written.
func (c *cutter) splitMember(line []byte) (key, value []byte, ok bool) {
	const longestKey = 1000 // YAML's limit for a key on the line of its value
	if len(line) == 0 {
		return nil, nil, false
	}
	var rest []byte
	if line[0] == '"' || line[0] == '\'' {
		key, rest, ok = c.unquote(line)
		if len(key) == len(line)-len(rest)-len(`""`) { // it has no escapes
			key = line[1 : 1+len(key)]
		} else {
			key = bytes.Clone(key)
		}
	} else if colon := bytes.IndexByte(line, ':'); colon > 0 {
		key = line[:colon]
		rest = line[colon:]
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
