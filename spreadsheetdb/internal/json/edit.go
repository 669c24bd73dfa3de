package json

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// An editor copies JSON or JSON Lines, and spells anew only the values that change.
type editor struct {
	to   io.WriteCloser
	root *container
	// bare is the name of the sheet while the file is only its rows.
	bare string
}

var _ grid.Editor = (*editor)(nil)

func edit(ctx context.Context, in *input.Input, to io.Writer, bare string, lines bool) (grid.Editor, error) {
	text, err := in.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	root, err := cut(text, lines && !isListOfObjects([]byte(text[:min(len(text), 1000)])))
	if err != nil {
		return nil, err
	}
	encoder, err := in.Encoder(ctx, to)
	return &editor{to: encoder, root: root, bare: bare}, err
}

// EditSheet implements [grid.Editor].
func (e *editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	if !e.root.isObject() {
		e.bare = cmp.Or(edit.NewName, edit.Sheet)
		return e.bare, editRows(e.root, edit)
	}
	member := e.root.find(edit.Sheet)
	if member == nil {
		return "", fmt.Errorf("%s is not a list at the top of the file, so it cannot be changed", edit.Sheet)
	}
	rows, err := cut(member.value, false)
	if err != nil {
		return "", err
	}
	err = editRows(rows, edit)
	member.value = rows.String()
	if edit.NewName != "" {
		member.rename(edit.NewName)
	}
	return member.name, err
}

func editRows(rows *container, edit *grid.SheetEdit) error {
	r := &rowEditor{SheetEdit: edit, width: slices.Max(edit.Cells)}
	if edit.Header > 0 {
		header, err := cut(rows.items[edit.Header-1].value, false)
		if err != nil {
			return err
		}
		r.width = len(header.items)
	}
	r.cells = edit.PlaceColumns(r.width)
	changes := edit.ChangesByLine()
	for i := range rows.items {
		line := int64(i + 1)
		change := changes[line]
		if line < edit.Header || change == nil && line > edit.Header && len(edit.Renamed)+len(edit.Dropped) == 0 {
			continue
		}
		cells, err := cut(rows.items[i].value, false)
		if err != nil {
			return err
		}
		if line == edit.Header {
			change = edit.HeaderRow()
		}
		r.change(cells, cmp.Or(change, new(grid.RowEdit)))
		rows.items[i].value = cells.String()
	}
	wasEmpty := len(rows.items) == 0
	for _, values := range edit.Added {
		cells := &container{opening: "{", closing: "}"}
		if edit.Header > 0 {
			cells = &container{opening: "[", closing: "]"}
		}
		r.change(cells, grid.NewRow(0, values))
		rows.add("", cells.String())
		if wasEmpty && len(rows.items) == 1 {
			startRows(rows)
		}
	}
	rows.keep(func(position int, _ item) bool {
		change, edited := changes[int64(position+1)]
		return change != nil || !edited
	})
	return nil
}

// startRows gives the first row of a sheet a line of its own, which the others then copy.
func startRows(rows *container) {
	if rows.lines {
		rows.closing = "\n"
		return
	}
	rows.items[0].lead = "\n    "
	rows.closing = "\n  " + strings.TrimLeft(rows.closing, " \t\r\n")
}

type rowEditor struct {
	*grid.SheetEdit
	// width is the number of old columns, and cells holds the column, from 1, for each of the outline's.
	width int
	cells []int
}

func (r *rowEditor) change(cells *container, change *grid.RowEdit) {
	if cells.isObject() {
		r.changeObject(cells, change)
		return
	}
	for _, column := range change.Columns {
		for len(cells.items) < r.cells[column] {
			cells.add("", "null")
		}
		cells.items[r.cells[column]-1].value = r.spell(column, change.Values[column])
	}
	cells.keep(func(position int, _ item) bool { return !slices.Contains(r.Dropped, position+1) })
}

func (r *rowEditor) changeObject(members *container, change *grid.RowEdit) {
	members.keep(func(_ int, it item) bool { return !r.DropsKey(it.name) })
	for i := range members.items {
		if name, renamed := r.RenamesKey(members.items[i].name); renamed {
			members.items[i].rename(name)
		}
	}
	for _, column := range change.Columns {
		value := r.spell(column, change.Values[column])
		if member := members.find(r.Key(column)); member != nil {
			member.value = value
		} else {
			members.add(r.Key(column), value)
		}
	}
}

// spell writes the text of a JSON column as the value itself, where that reads back the same.
func (r *rowEditor) spell(column int, v row.Value) string {
	if r.Outline.Columns[column].Type.Kind == schema.JSON && v.Kind() == row.Text && isCompact(v.Text()) {
		return v.Text()
	}
	return string(appendValue(nil, r.Outline, &r.Outline.Columns[column], v))
}

// nameRows turns a file that is only the rows of one sheet into a map of sheets.
func (e *editor) nameRows() {
	if !e.root.isObject() {
		rows := strings.TrimSpace(e.root.String())
		e.root = &container{opening: "{", closing: "\n}\n"}
		e.root.add(e.bare, rows)
		e.root.items[0].lead = "\n  "
	}
}

// WriteSheet implements [grid.Writer].
func (e *editor) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	var text strings.Builder
	w := &Writer{To: &text}
	if err := errors.Join(w.WriteSheet(outline, rows), w.Finish()); err != nil {
		return err
	}
	written, err := cut(text.String(), false)
	if err != nil {
		return err
	}
	e.nameRows()
	e.root.add(outline.Name, written.items[0].value)
	return nil
}

// RemoveSheet implements [grid.Editor].
func (e *editor) RemoveSheet(name string) error {
	e.nameRows()
	e.root.keep(func(_ int, it item) bool { return it.name != name })
	return nil
}

// Finish implements [grid.Writer].
func (e *editor) Finish() error {
	_, err := io.WriteString(e.to, e.root.String())
	return errors.Join(err, e.to.Close())
}

// Close implements [grid.Writer].
func (*editor) Close() error { return nil }
