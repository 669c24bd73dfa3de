package diagram_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/rendertest"
)

func TestMermaidKeepsNamesOutOfItsSyntax(t *testing.T) {
	const text, word = `"(?:[\pL\pN\pM ,.()→…_]|#\d+;)*"`, `[\pL\pM_][\pL\pM\pN_()]*`
	valid := regexp.MustCompile(`^(?:erDiagram|  direction LR|  ` + text + ` \{|  \}|` +
		`    ` + word + ` ` + word + `(?: [PFU]K(?:, [PFU]K)*)?(?: ` + text + `)?|` +
		`  ` + text + ` [|}][o|]--[o|]\| ` + text + ` : ` + text + `)\n$`)
	for _, s := range rendertest.Troublesome(300) {
		var out strings.Builder
		if err := diagram.Renderer(diagram.Mermaid, diagram.Options{}).Render(&out, s); err != nil {
			t.Fatal(err)
		}
		want := 2
		for _, table := range s.Tables {
			want += 2 + len(table.Columns) + len(table.ForeignKeys)
		}
		for line := range strings.Lines(out.String()) {
			want--
			if !valid.MatchString(line) {
				t.Fatalf("%q", line)
			}
		}
		if want != 0 {
			t.Fatalf("%d lines are missing from %s", want, out.String())
		}
	}
}

func TestMermaidRefusesOnlyWhatItWouldNotDraw(t *testing.T) {
	const frame = len("erDiagram\n  direction LR\n  \"\"\n")
	for title, fits := range map[string]bool{
		strings.Repeat("a", 50_000-frame): true,
		strings.Repeat("a", 50_001-frame): false,
		strings.Repeat("東", 50_000-frame): true,
		strings.Repeat("𠀀", 25_000):       false, // JavaScript counts each as two
	} {
		var out strings.Builder
		err := diagram.Mermaid(&out, &diagram.Diagram{Boxes: []diagram.Box{{Title: title}}})
		if fits && err != nil || !fits && (err == nil || !strings.Contains(err.Error(), "--detail") || out.Len() > 0) {
			t.Errorf("a title of %d bytes: %d bytes written, and the error %v", len(title), out.Len(), err)
		}
	}
}
