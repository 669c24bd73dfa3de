// Package markdown writes the pages that describe a schema, in GitHub Flavored
// Markdown. Whatever a name or a comment holds is shown as text.
package markdown

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/base/names"
)

// Text escapes text for a paragraph, a heading, a link or a table cell.
func Text(text string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, escapeLine(visible(line)))
	}
	return strings.Join(lines, "<br>")
}

func visible(line string) string {
	return names.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
}

// escapeLine leaves alone the punctuation that means nothing where it stands,
// so that the source of a page stays readable.
func escapeLine(line string) string {
	var out strings.Builder
	runes := []rune(line)
	wordAt := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	leading := true // only digits so far, as at the start of a list item
	for i, r := range runes {
		switch {
		case r == '_' && wordAt(i-1) && wordAt(i+1):
		// An address would become a link that shows the backslashes within it.
		case r == ':' && slices.Equal(runes[i+1:min(i+3, len(runes))], []rune("//")),
			r == '.' && strings.EqualFold(string(runes[max(i-3, 0):i]), "www"),
			strings.ContainsRune("\\`*_[]<>&|~#$!", r), leading && strings.ContainsRune("-+=.):", r):
			out.WriteByte('\\')
		}
		leading = leading && unicode.IsDigit(r)
		out.WriteRune(r)
	}
	return out.String()
}

// Code shows text in a fixed-width font, wherever [Text] can stand.
func Code(text string) string {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return ""
	case strings.ContainsAny(text, "`|\n"):
		// A code span has no escapes, and no line breaks within a cell.
		return "<code>" + Text(text) + "</code>"
	default:
		return "`" + visible(text) + "`"
	}
}

// Name shows a name exactly: its line breaks are spelled out, and the spaces
// at its ends, which Markdown would drop, are kept.
func Name(name string) string {
	name = names.Printable(name)
	start := len(name) - len(strings.TrimLeftFunc(name, unicode.IsSpace))
	inner := strings.TrimSpace(name)
	return references(name[:start]) + escapeLine(inner) + references(name[start+len(inner):])
}

func references(text string) string {
	var out strings.Builder
	for _, r := range text {
		out.WriteString("&#" + strconv.Itoa(int(r)) + ";")
	}
	return out.String()
}

// Link is a link to an address made of slugs, which needs no escaping.
func Link(name, href string) string { return "[" + Name(name) + "](" + href + ")" }

// Fenced is a block of code whose fence is longer than any within it.
func Fenced(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(code)) {
		out.WriteString(visible(line) + "\n")
	}
	return fence + language + "\n" + out.String() + fence
}
