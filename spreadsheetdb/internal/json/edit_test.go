package json

import (
	"errors"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// An edit that changes nothing keeps every byte, and any other leaves a file that can be read.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		`{"n": 1, "t" : [ {"a": 1}, {"a": [2, {}]} ,{"b": "]"} ], "meta": {"x": [1]}, "u": []}` + "\r\n", ` [{"a":1}] `, `{"t":[{"a":1}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		book, err := Read(t.Context(), booktest.Input(t, text))
		if err != nil {
			return
		}
		defer book.Close()
		sheet := book.Sheets[0]
		if len(sheet.Keys) == 0 || sheet.Path != "" || sheet.Nameless && !strings.HasPrefix(strings.TrimSpace(text), "[") {
			return
		}
		outline := &grid.Outline{Name: "new", Columns: grid.TextColumns(sheet.Keys[0])}
		values := []row.Value{row.NewText("x")}
		edited := func(change func(grid.Editor, *grid.SheetEdit) error) string {
			var copied strings.Builder
			editor, err := edit(t.Context(), booktest.Input(t, text), &copied, "t", false)
			if err != nil {
				t.Fatal(err)
			}
			defer editor.Close()
			err = change(editor, &grid.SheetEdit{Sheet: sheet.Name, Keys: sheet.Keys, Outline: outline, Cells: []int{1}})
			if err := errors.Join(err, editor.Finish()); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			return copied.String()
		}
		untouched := func(e grid.Editor, change *grid.SheetEdit) error {
			_, err := e.EditSheet(change)
			return err
		}
		if same := edited(untouched); same != text {
			t.Errorf("%q became %q", text, same)
		}
		adding := func(e grid.Editor) error { return e.WriteSheet(outline, row.FromRows(nil, values)) }
		for _, result := range []string{
			edited(func(e grid.Editor, change *grid.SheetEdit) error {
				change.Removed = []int64{1}
				err := errors.Join(change.Changed.Add(grid.NewRow(2, values)), change.Added.Add(grid.NewRow(0, values)))
				return errors.Join(err, untouched(e, change), adding(e))
			}),
			edited(func(e grid.Editor, _ *grid.SheetEdit) error { return errors.Join(e.RemoveSheet(sheet.Name), adding(e)) }),
		} {
			again, err := Read(t.Context(), booktest.Input(t, result))
			if err != nil {
				t.Fatalf("%q became %q: %v", text, result, err)
			}
			_ = again.Close()
		}
	})
}
