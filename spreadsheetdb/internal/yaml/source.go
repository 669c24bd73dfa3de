package yaml

import (
	"bufio"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A source is the text of a document with the patches to it. The library tells where each node starts, and this works
// out where it ends.
type source struct {
	text string
	// lines holds the offset of each line.
	lines   []int
	patches []patch
	// last is the place that was looked up last, from which the next on a long line is quicker to find.
	last struct{ line, column, offset int }
}

// A patch replaces some text with its own, and then with any more.
type patch struct {
	from, to int
	text     string
	more     texts
}

// texts gives text that may be too long for memory, a bit at a time. It is nil for none.
type texts func(write func(string)) error

// joined gives some texts with a separator between them.
func joined(list []string, separator string) texts {
	if len(list) == 0 {
		return nil
	}
	return func(write func(string)) error {
		write(strings.Join(list, separator))
		return nil
	}
}

func newSource(text string) *source {
	s := &source{text: text}
	offset := 0
	for line := range strings.Lines(text) {
		s.lines = append(s.lines, offset)
		offset += len(line)
	}
	s.lines = append(s.lines, offset)
	return s
}

func (s *source) replace(from, to int, text string) {
	s.patches = append(s.patches, patch{from: from, to: to, text: text})
}

// insert adds some text at an offset, if there is more to follow it.
func (s *source) insert(at int, text string, more texts) {
	if more != nil {
		s.patches = append(s.patches, patch{at, at, text, more})
	}
}

// insertLines adds whole lines after the one that an offset is in, or ends.
func (s *source) insertLines(after int, lines texts) { s.insert(s.lineEnd(after), "", lines) }

// lineEndOf returns that of the first line.
func lineEndOf(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// writePatched writes the text from an offset on, with its patches. The writer keeps any failure of its own.
func (s *source) writePatched(out *bufio.Writer, done int) error {
	slices.SortStableFunc(s.patches, func(a, b patch) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	lineEnd := lineEndOf(s.text)
	write := func(text string) { _, _ = out.WriteString(strings.ReplaceAll(text, "\n", lineEnd)) }
	for _, p := range s.patches {
		_, _ = out.WriteString(s.text[done:max(p.from, done)])
		write(p.text)
		if p.more != nil {
			if err := p.more(write); err != nil {
				return err
			}
		}
		done = max(done, p.to)
	}
	_, err := out.WriteString(s.text[done:])
	return err
}

func (s *source) lineStart(offset int) int { return strings.LastIndexByte(s.text[:offset], '\n') + 1 }

// lineEnd returns the offset after the next line end.
func (s *source) lineEnd(offset int) int {
	at, _ := slices.BinarySearch(s.lines, offset+1)
	return s.lines[min(at, len(s.lines)-1)]
}

// start returns the offset of a node, with any anchor or tag.
func (s *source) start(node *yaml.Node) int {
	at := &s.last
	if at.line != node.Line {
		at.line = node.Line
		at.column = 1
		at.offset = s.lines[min(node.Line, len(s.lines))-1]
	}
	for ; at.column < node.Column; at.column++ {
		_, size := utf8.DecodeRuneInString(s.text[at.offset:])
		at.offset += size
	}
	for ; at.column > node.Column; at.column-- {
		_, size := utf8.DecodeLastRuneInString(s.text[:at.offset])
		at.offset -= size
	}
	return at.offset
}

// skip passes over space, comments and some other characters.
func (s *source) skip(offset int, others string) int {
	for offset < len(s.text) {
		switch c := s.text[offset]; {
		case c == '#':
			offset = s.lineEnd(offset)
		case c <= ' ' || strings.IndexByte(others, c) >= 0:
			offset++
		default:
			return offset
		}
	}
	return offset
}

// body returns the offset of a node after its anchor and its tag.
func (s *source) body(node *yaml.Node) int {
	offset := s.start(node)
	for _, present := range []bool{node.Anchor != "", node.Style&yaml.TaggedStyle != 0} {
		if present {
			offset = s.skip(offset, "")
			offset += strings.IndexAny(s.text[offset:], " \t\r\n,]}")
		}
	}
	if isEmpty(node) {
		return offset
	}
	return s.skip(offset, "")
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

// isEmpty reports whether a node is a value that is left out.
func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0
}

// end returns the offset after a node's last character.
func (s *source) end(node *yaml.Node) int {
	switch last := len(node.Content) - 1; {
	case node.Kind == yaml.AliasNode:
		return s.start(node) + len("*") + len(node.Value)
	case node.Kind == yaml.ScalarNode:
		return s.scalarEnd(node)
	case last < 0:
		return s.skip(s.body(node)+1, "") + 1
	case isFlow(node):
		return s.skip(s.end(node.Content[last]), ",:") + 1
	default:
		return s.end(node.Content[last])
	}
}

func (s *source) scalarEnd(node *yaml.Node) int {
	offset := s.body(node)
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return s.quotedEnd(offset)
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		offset += strings.IndexAny(s.text[offset:], "\r\n")
	}
	// Folding changes only the space between words.
	for word := range strings.FieldsFuncSeq(node.Value, unicode.IsSpace) {
		offset += strings.Index(s.text[offset:], word) + len(word)
	}
	return offset
}

func (s *source) quotedEnd(start int) int {
	quote := s.text[start]
	for at := start + 1; ; at++ {
		switch c := s.text[at]; {
		case c == '\\' && quote == '"', c == '\'' && quote == '\'' && s.text[at+1] == '\'':
			at++
		case c == quote:
			return at + 1
		}
	}
}

// dash returns the offset of the dash before an item of a block list.
func (s *source) dash(list *yaml.Node, position int) int {
	if position == 0 {
		return s.body(list)
	}
	return s.skip(s.end(list.Content[position-1]), "")
}

// indentAt returns as many spaces as there are characters before an offset in its line.
func (s *source) indentAt(offset int) string { return strings.Repeat(" ", offset-s.lineStart(offset)) }
