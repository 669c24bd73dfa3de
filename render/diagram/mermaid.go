package diagram

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
)

// Mermaid writes a diagram as a Mermaid erDiagram. Mermaid has no frames, and
// its edges end at tables, so their labels name the columns. It takes few
// characters in a name or a type: where one is respelled, its row also has the
// real text as a comment. A diagram that is too large for Mermaid to draw is refused.
func Mermaid(w io.Writer, d *Diagram) error {
	var out bytes.Buffer
	if theme := map[Theme]string{Light: "default", Dark: "dark"}[d.Theme]; theme != "" {
		fmt.Fprintf(&out, "---\nconfig:\n  theme: %s\n---\n", theme)
	}
	directions := map[Direction]string{Right: "LR", Down: "TB", Left: "RL", Up: "BT"}
	fmt.Fprintf(&out, "erDiagram\n  direction %s\n", directions[cmp.Or(d.Direction, Right)])
	entities := make([]string, len(d.Boxes))
	keys := keySet{}
	for i := range d.Boxes {
		box := &d.Boxes[i]
		entities[i] = mermaidString(keys.add(box.Title))
		fmt.Fprintf(&out, "  %s%s\n", entities[i], describe.When(len(box.Rows) > 0, " {"))
		for _, row := range box.Rows {
			fmt.Fprintf(&out, "    %s\n", mermaidRow(row))
		}
		out.WriteString(describe.When(len(box.Rows) > 0, "  }\n"))
	}
	for _, e := range d.Edges {
		line := "--"
		label := e.Label
		if e.Dashed {
			line = ".."
		}
		if e.From.Row != WholeBox {
			name := d.Boxes[e.From.Box].Rows[e.From.Row].Name
			if !slices.ContainsFunc(label, func(line string) bool { return strings.HasPrefix(line, name+" → ") }) {
				label = slices.Concat([]string{name}, label)
			}
		}
		from := [...]string{Uncounted: "}o", ZeroOrOne: "|o", ExactlyOne: "||", ZeroOrMore: "}o"}[e.From.Cardinality]
		to := [...]string{Uncounted: "o{", ZeroOrOne: "o|", ExactlyOne: "||", ZeroOrMore: "o{"}[e.To.Cardinality]
		fmt.Fprintf(&out, "  %s %s%s%s %s : %s\n",
			entities[e.From.Box], from, line, to, entities[e.To.Box], mermaidString(strings.Join(label, ", ")))
	}
	// Mermaid counts as JavaScript does.
	if size := len(utf16.Encode(bytes.Runes(out.Bytes()))); size > mermaidLimit {
		return fmt.Errorf("the diagram has %s characters, and Mermaid draws at most %s; show less with `--detail keys`, `--detail names`, "+
			"`--focus TABLE` or `--include GLOB`, or write it as SVG or D2", names.Number(size), names.Number(mermaidLimit))
	}
	_, err := w.Write(out.Bytes())
	return err
}

// mermaidLimit is the default of Mermaid's maxTextSize, which a diagram cannot raise for itself.
const mermaidLimit = 50_000

func mermaidRow(row Row) string {
	kind, nullable := strings.CutSuffix(row.Type, " null")
	kindWord := mermaidWord(kind)
	nameWord := mermaidWord(row.Name)
	comment := describe.Join(" ",
		describe.When(nameWord != row.Name, row.Name), describe.When(kindWord != kind, kind), describe.When(nullable, "null"))
	return describe.Join(" ", kindWord, nameWord, strings.Join(row.Keys, ", "), describe.When(comment != "", mermaidString(comment)))
}

func mermaidWord(text string) string {
	word := strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return !strings.ContainsRune(asciiWord+"()", r) && (!isWordRune(r) || r < 'À' || r > 0xffff)
	}), "_")
	if strings.HasPrefix(word, "_") {
		word = strings.TrimRight(word, "_") // or it would be emphasis
	}
	// A word cannot start with a digit or a bracket, nor as a key marker does.
	first := word[:len(word)-len(strings.TrimLeft(word, asciiWord))]
	if word == "" || strings.ContainsAny(word[:1], "0123456789()") || slices.Contains([]string{"PK", "FK", "UK"}, strings.ToUpper(first)) {
		return "_" + word
	}
	return word
}

// mermaidString spells as entity codes whatever Mermaid could take for its own
// syntax, for Markdown or for HTML.
func mermaidString(text string) string {
	var out strings.Builder
	runes := []rune(names.Printable(text))
	for i, r := range runes {
		inWord := i > 0 && i < len(runes)-1 && isWordRune(runes[i-1]) && isWordRune(runes[i+1])
		afterDirection := r == ' ' && strings.HasSuffix(strings.ToLower(string(runes[:i])), "direction")
		if !afterDirection && (isWordRune(r) || strings.ContainsRune(" ,.()→…", r) || r == '_' && inWord) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return `"` + out.String() + `"`
}

func isWordRune(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.M) }
