package yaml

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An entry is an item of a list, or a key of a map with its value.
type entry struct{ key, value *yaml.Node }

func entriesOf(node *yaml.Node) []entry {
	var entries []entry
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			entries = append(entries, entry{pair[0], pair[1]})
		}
		return entries
	}
	for _, item := range node.Content {
		entries = append(entries, entry{value: item})
	}
	return entries
}

// entryStart returns the offset of an entry: of its key, its dash or its value.
func (s *source) entryStart(node *yaml.Node, position int) int {
	switch {
	case node.Kind == yaml.MappingNode:
		return s.start(node.Content[2*position])
	case isFlow(node):
		return s.start(node.Content[position])
	default:
		return s.dash(node, position)
	}
}

// setValue replaces the value of an entry. The text starts with a space or a line end, as it would after a colon.
func (s *source) setValue(e entry, text string) {
	from := s.start(e.value)
	switch {
	case e.key != nil && (e.value.Line != e.key.Line || text[0] == '\n' || isEmpty(e.value)):
		from = s.skip(s.end(e.key), "") + len(":")
	case !isEmpty(e.value):
		text = text[1:]
	}
	s.replace(from, max(from, s.end(e.value)), text)
}

// rearrange removes some entries of a list or a map, and adds others at its end. In block style, each new one is whole
// lines, and in flow style there are commas between them.
func (s *source) rearrange(node *yaml.Node, removed func(position int) bool, added texts) {
	if isFlow(node) {
		s.rearrangeFlow(node, removed, added)
		return
	}
	entries := entriesOf(node)
	// The first entry may share its line with the dash of its parent, and then the next that stays takes its place.
	position := 0
	if first := s.entryStart(node, 0); strings.TrimSpace(s.text[s.lineStart(first):first]) != "" {
		for position < len(entries) && removed(position) {
			position++
		}
		s.closeGap(node, entries, position)
	}
	for ; position < len(entries); position++ {
		if removed(position) {
			s.replace(s.lineStart(s.entryStart(node, position)), s.lineEnd(s.end(entries[position].value)), "")
		}
	}
	s.insertLines(s.end(node), added)
}

// closeGap removes so many entries from the start of a block collection, and keeps any comment above the next.
func (s *source) closeGap(node *yaml.Node, entries []entry, count int) {
	if count == 0 {
		return
	}
	from := s.entryStart(node, 0)
	to := s.lineEnd(s.end(entries[count-1].value))
	if count < len(entries) && s.lineStart(s.entryStart(node, count)) == to {
		s.replace(from, s.entryStart(node, count), "")
	} else {
		s.replace(from, to, "\n")
	}
}

func (s *source) rearrangeFlow(node *yaml.Node, removed func(position int) bool, added texts) {
	entries := entriesOf(node)
	lastKept := len(entries) - 1
	for lastKept >= 0 && removed(lastKept) {
		lastKept--
	}
	for position := range entries {
		if !removed(position) {
			continue
		}
		end := s.end(entries[position].value)
		if comma := s.skip(end, ""); s.text[comma] == ',' {
			end = comma + len(",")
			end += len(s.text[end:]) - len(strings.TrimLeft(s.text[end:], " "))
		}
		s.replace(s.entryStart(node, position), end, "")
	}
	if lastKept < 0 {
		s.insert(s.body(node)+1, "", added)
		return
	}
	end := s.end(entries[lastKept].value)
	s.insert(end, ", ", added)
	if lastKept < len(entries)-1 && strings.HasPrefix(s.text[end:], ",") {
		s.replace(end, len(s.text)-len(strings.TrimLeft(s.text[end+1:], " ")), "")
	}
}
