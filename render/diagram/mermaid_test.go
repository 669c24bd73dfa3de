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
