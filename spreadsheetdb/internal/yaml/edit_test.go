package yaml

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// However a sheet is written, an edit of it is refused or ends: it never panics. One that changes nothing keeps every byte.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		"t:\n  - a: &x !!str 'it''s' # c\n    b: |\n      two\n\n      lines\n  - {a: \"q\\\"\", b: [1, {c: }], }\n  - a:\n    b: *x\n",
		"- a: one\n    two\n-\n  a: {}\n", "{t: [{a}, {a: 1,\n b: 2}]}\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || !strings.HasSuffix(text, "\n") || strings.Contains(text, "\ufeff") {
			return
		}
		book, err := Read(t.Context(), booktest.Input(t, text))
		if err != nil {
			return
		}
		defer book.Close()
		sheet := book.Sheets[0]
		if len(sheet.Keys) == 0 || sheet.Path != "" {
			return
		}
		outline := &grid.Outline{Columns: grid.TextColumns(sheet.Keys[0], "added")}
		values := []row.Value{row.NewText("x"), row.NewInt(1)}
		for _, change := range []grid.SheetEdit{
			{Cells: []int{1}},
			{Cells: []int{1, 0}, Changed: []grid.RowEdit{*grid.NewRow(1, values)}, Removed: []int64{2}, Added: [][]row.Value{values}},
		} {
			change.Sheet, change.Keys, change.Outline = sheet.Name, sheet.Keys, outline
			var copied strings.Builder
			editor, err := edit(t.Context(), booktest.Input(t, text), &copied, "t")
			if err == nil {
				_, err = editor.EditSheet(&change)
			}
			if err == nil && editor.Finish() == nil && change.Added == nil && copied.String() != text {
				t.Errorf("%q became %q", text, copied.String())
			}
		}
	})
}
