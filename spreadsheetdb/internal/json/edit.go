package json

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// An editor copies JSON or JSON Lines in one pass, when it is finished, and spells anew only the values that change.
type editor struct {
	ctx context.Context
	old *input.Input
	to  io.WriteCloser
	// lines is set if the file may be JSON Lines.
	lines bool
	// bare is the name of the sheet if the file is only its rows.
	bare    string
	edits   []*grid.SheetEdit
	removed []string
	added   []newSheet
	kept    grid.KeptText

	in  *splitter
	out *bufio.Writer
}

type newSheet struct {
	name string
	rows io.Reader
}

var _ grid.Editor = (*editor)(nil)

func edit(ctx context.Context, in *input.Input, to io.Writer, bare string, lines bool) (grid.Editor, error) {
	encoder, err := in.Encoder(ctx, to)
	return &editor{ctx: ctx, old: in, to: encoder, lines: lines, bare: bare}, err
}

// EditSheet implements [grid.Editor].
func (e *editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	e.edits = append(e.edits, edit)
	return cmp.Or(edit.NewName, edit.Sheet), nil
}

// WriteSheet implements [grid.Writer].
func (e *editor) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	text, err := e.kept.Keep(func(to io.Writer) error { return writeList(to, outline, rows) })
	e.added = append(e.added, newSheet{outline.Name, text})
	return err
}

// RemoveSheet implements [grid.Editor].
func (e *editor) RemoveSheet(name string) error {
	e.removed = append(e.removed, name)
	return nil
}

// Finish implements [grid.Writer].
func (e *editor) Finish() error {
	text, err := e.old.Text(e.ctx)
	if err != nil {
		return err
	}
	defer text.Close()
	buffered := bufio.NewReader(text)
	start, _ := buffered.Peek(1000) // the decoder meets any error again
	e.lines = e.lines && !isListOfObjects(start)
	e.in = newSplitter(buffered)
	e.out = bufio.NewWriterSize(e.to, 64<<10)
	if !e.lines && e.in.PeekKind() == '{' {
		err = e.copySheets()
	} else {
		err = e.copyBare()
	}
	return cmp.Or(err, errors.Join(e.out.Flush(), e.to.Close()))
}

// Close implements [grid.Writer].
func (e *editor) Close() error { return e.kept.Close() }

func (e *editor) write(texts ...string) {
	for _, text := range texts {
		_, _ = e.out.WriteString(text) // Flush reports any failure
	}
}

// copyBare copies a file that is only the rows of one sheet. With other sheets, it becomes a map.
func (e *editor) copyBare() error {
	edit := &grid.SheetEdit{Sheet: e.bare, Cells: []int{1}}
	if e.edits != nil {
		edit = e.edits[0]
	}
	var opening string
	if !e.lines {
		var err error
		if opening, err = e.in.token(); err != nil {
			return err
		}
	}
	if e.added == nil && e.removed == nil {
		return e.copyRows(&container{opening: opening, lines: e.lines}, edit, e.in.rest)
	}
	e.write("{")
	sheets := &container{opening: "{", closing: "\n}\n"}
	if e.removed == nil {
		e.write("\n  ", string(appendString(nil, cmp.Or(edit.NewName, edit.Sheet))), ": ")
		sheets.items = []item{{lead: "\n  ", colon: ": "}}
		if err := e.copyRows(&container{opening: "["}, edit, e.in.token); err != nil {
			return err
		}
	}
	return e.endSheets(sheets)
}

// copySheets copies a map. Of its members, the container gets all but the values.
func (e *editor) copySheets() (err error) {
	sheets := new(container)
	if sheets.opening, err = e.in.token(); err != nil {
		return err
	}
	e.write(sheets.opening)
	var leads []string
	for e.in.PeekKind() != '}' {
		it, err := e.in.key()
		if err != nil {
			return err
		}
		// The first that stays has no comma before it.
		leads = append(leads, it.lead)
		if sheets.items == nil {
			it.lead = leads[0]
		}
		if err := e.copyMember(sheets, it); err != nil {
			return err
		}
	}
	if len(e.edits) > 0 {
		return fmt.Errorf("%s is not a list at the top of the file, so it cannot be changed", e.edits[0].Sheet)
	}
	if sheets.closing, err = e.in.rest(); err != nil {
		return err
	}
	return e.endSheets(sheets)
}

// copyMember copies the member whose key has just been read, and crosses off its edit.
func (e *editor) copyMember(sheets *container, it item) error {
	if slices.Contains(e.removed, it.name) {
		return e.in.copyValue(io.Discard, e.in.StackDepth())
	}
	depth := e.in.StackDepth()
	first, err := e.in.token()
	if err != nil {
		return err
	}
	opening := strings.TrimLeft(first, ": \t\r\n")
	it.colon = first[:len(first)-len(opening)]
	var edit *grid.SheetEdit
	if at := slices.IndexFunc(e.edits, func(edit *grid.SheetEdit) bool { return edit.Sheet == it.name }); at >= 0 && opening == "[" {
		edit = e.edits[at]
		e.edits = slices.Delete(e.edits, at, at+1)
		if edit.NewName != "" {
			it.rename(edit.NewName)
		}
	}
	sheets.items = append(sheets.items, it)
	e.write(it.lead, it.key, it.colon)
	if edit != nil {
		return e.copyRows(&container{opening: opening}, edit, e.in.token)
	}
	e.write(opening)
	if e.in.StackDepth() == depth {
		return nil
	}
	return e.in.copyValue(e.out, depth)
}

// endSheets adds the new sheets to a map, and closes it.
func (e *editor) endSheets(sheets *container) error {
	for _, sheet := range e.added {
		sheets.add(sheet.name, "")
		it := &sheets.items[len(sheets.items)-1]
		if len(sheets.items) == 1 {
			it.lead = "\n  "
		}
		e.write(it.lead, it.key, it.colon)
		if _, err := io.Copy(e.out, sheet.rows); err != nil {
			return err
		}
	}
	e.write(sheets.closing)
	return nil
}

// copyRows copies a list that has been opened. The container keeps only the last two rows, which new ones are spaced like.
func (e *editor) copyRows(rows *container, edit *grid.SheetEdit, readClosing func() (string, error)) (err error) {
	r := &rowEditor{SheetEdit: edit, changes: edit.Changes(), cells: edit.PlaceColumns(slices.Max(edit.Cells))}
	e.write(rows.opening)
	var firstLead string
	written := false
	pass := func(it item, stays bool) {
		if rows.items == nil {
			firstLead = it.lead
		}
		rows.items = append(rows.items[max(len(rows.items)-1, 0):], it)
		if !stays {
			return
		}
		if !written {
			it.lead = firstLead
		}
		written = true
		e.write(it.lead, it.value)
	}
	for line := int64(1); e.in.hasMore(); line++ {
		var it item
		if it.lead, it.value, err = e.in.value(); err != nil {
			return err
		}
		if it.value, err = r.changeText(line, it.value); err != nil {
			return err
		}
		pass(it, it.value != "")
	}
	if rows.closing, err = readClosing(); err != nil {
		return err
	}
	err = edit.Added.Each(func(added *grid.RowEdit) error {
		it := rows.newItem("", r.newText(added))
		if rows.items == nil {
			startRows(rows, &it)
		}
		pass(it, true)
		return nil
	})
	e.write(rows.closing)
	return cmp.Or(err, r.changes.Err)
}

// startRows gives the first row of a sheet a line of its own, which the others then copy.
func startRows(rows *container, first *item) {
	if rows.lines {
		rows.closing = "\n"
		return
	}
	first.lead = "\n    "
	rows.closing = "\n  " + strings.TrimLeft(rows.closing, " \t\r\n")
}
