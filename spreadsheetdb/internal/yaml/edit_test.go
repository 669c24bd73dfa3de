package yaml

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// However a sheet is written, an edit of it is refused or ends: it never panics. One that changes nothing keeps every
// byte, and the result is the same if every row is a piece of its own.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		"t:\n  - a: &x !!str 'it''s' # c\n    b: |\n      two\n\n      lines\n  - {a: \"q\\\"\", b: [1, {c: }], }\n  - a:\n    b: *x\n",
		"- a: one\n    two\n-\n  a: {}\n", "{t: [{a}, {a: 1,\n b: 2}]}\n",
		"# top\n---\nt:\n- a: 1\n# two\n- a: 2\n\n- a: 3\n  b: 4\n- a: 5\n# next\nu:\n- a: 6\n- a: 7\n",
		"- a: 1\r\n- a: 2\r\n- b: 3\r\n  a: 4\r\n- a: 5\r\n", "t:\r\n  - a: 1\r\n  - a: 2\r\n  - a: 3\r\n", "- a: 1\n- a: 2\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mixesLineEnds := strings.Contains(text, "\r") && strings.Count(text, "\r\n") != strings.Count(text, "\n")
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
		for i, change := range trialChanges(sheet) {
			whole, err := edited(t, text, usualPiece, change)
			if err == nil && i == 0 && whole != text {
				t.Errorf("%q became %q", text, whole)
			}
			if inPieces, piecesErr := edited(t, text, 1, change); err == nil && !mixesLineEnds && inPieces != whole {
				t.Errorf("change %d turns %q into %q, and in pieces into %q (%v)", i, text, whole, inPieces, piecesErr)
			}
		}
	})
}

func edited(t *testing.T, text string, pieceSize int64, change func(grid.Editor) error) (string, error) {
	var copied strings.Builder
	editor, err := edit(t.Context(), booktest.Input(t, text), &copied, "t", pieceSize)
	if err != nil {
		return "", err
	}
	defer editor.Close()
	if err = change(editor); err == nil {
		err = editor.Finish()
	}
	return copied.String(), err
}

// trialChanges starts with one that changes nothing.
func trialChanges(sheet *grid.Sheet) []func(grid.Editor) error {
	outline := &grid.Outline{Name: "new", Columns: grid.TextColumns(sheet.Keys[0], "added")}
	values := []row.Value{row.NewText("x"), row.NewInt(1)}
	editing := func(change grid.SheetEdit, changed int64, adds bool) func(grid.Editor) error {
		change.Sheet = sheet.Name
		change.Keys = sheet.Keys
		change.Outline = outline
		var err error
		if changed > 0 {
			err = change.Changed.Add(grid.NewRow(changed, values))
		}
		if adds {
			err = errors.Join(err, change.Added.Add(grid.NewRow(0, values)))
		}
		return func(e grid.Editor) error {
			_, editErr := e.EditSheet(&change)
			return errors.Join(err, editErr)
		}
	}
	adding := func(e grid.Editor) error { return e.WriteSheet(outline, row.FromRows(nil, values)) }
	return []func(grid.Editor) error{
		editing(grid.SheetEdit{Cells: []int{1}}, 0, false),
		editing(grid.SheetEdit{Cells: []int{1, 0}, Removed: []int64{2}}, 1, true),
		editing(grid.SheetEdit{Cells: []int{1, 0}, NewName: "renamed"}, 3, false),
		editing(grid.SheetEdit{Cells: []int{1}, Removed: []int64{1, 2}}, 0, false),
		editing(grid.SheetEdit{Cells: []int{1}, Renamed: []int{0}}, 0, false),
		adding,
		func(e grid.Editor) error { return errors.Join(e.RemoveSheet(sheet.Name), adding(e)) },
	}
}
