package grid

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
)

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"", " ", "plain", `""`, `"\"\""`, `"hi"`, "=1", `"=1"`, `\N`, `\x`,
		`\x4A`, `\xylo`, "a\r\n", "a\tb\n", "\xff", "\ufffe", "`a`"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, medium := range []Medium{ForRecords, ForCells, ForCSV} {
			cell := Escape(text, medium)
			if back := Unescape(cell); back != row.NewText(text) || !utf8.ValidString(cell) {
				t.Fatalf("medium %d: %q became %q, then %s", medium, text, cell, back.Quoted())
			}
			if medium >= ForCells && (strings.TrimSpace(cell) == "" || lostInCell(cell)) ||
				medium == ForCSV && strings.ContainsAny(cell[:1], "=+-@\t\r") {
				t.Fatalf("medium %d cannot hold %q", medium, cell)
			}
		}
	})
}
