package yaml

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// An editor copies a file piece by piece, when it is finished, and parses only the pieces that change.
type editor struct {
	ctx    context.Context
	old    *input.Input
	to     io.WriteCloser
	pieces []piece
	// whole is the file, if it is one piece because it is not in block style.
	whole *document
	// bare is the name of the sheet if the file is only its rows.
	bare    string
	edits   []*rowEditor
	removed []string
	added   []io.Reader
	kept    grid.KeptText
}

var _ grid.Editor = (*editor)(nil)

func edit(ctx context.Context, in *input.Input, to io.Writer, bare string, pieceSize int64) (_ grid.Editor, err error) {
	e := &editor{ctx: ctx, old: in, bare: bare}
	if e.pieces, err = cutPieces(ctx, in, pieceSize); err != nil {
		return nil, err
	}
	if e.pieces[0].whole {
		text, err := in.ReadAll(ctx)
		if err != nil {
			return nil, err
		}
		if e.whole, err = parsePiece(e.pieces[0], text); err != nil {
			return nil, err
		}
	}
	e.to, err = in.Encoder(ctx, to)
	return e, err
}

// EditSheet implements [grid.Editor].
func (e *editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	found := slices.ContainsFunc(e.pieces, func(p piece) bool { return p.bare || p.sheet == edit.Sheet })
	if e.whole != nil {
		_, found = e.whole.find(edit.Sheet)
	}
	if !found {
		return "", fmt.Errorf("%s is not a list at the top of the file, so it cannot be changed", edit.Sheet)
	}
	e.edits = append(e.edits, &rowEditor{SheetEdit: edit, changes: edit.Changes(), cells: edit.PlaceColumns(slices.Max(edit.Cells))})
	e.bare = cmp.Or(edit.NewName, edit.Sheet)
	return e.bare, nil
}

// addsFlow reports whether new sheets go into a map in flow style.
func (e *editor) addsFlow() bool {
	return e.whole != nil && e.whole.root.Kind == yaml.MappingNode && isFlow(e.whole.root)
}

// WriteSheet implements [grid.Writer].
func (e *editor) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	text, err := e.kept.Keep(func(to io.Writer) error {
		if e.addsFlow() {
			return writeFlowSheet(to, outline, rows)
		}
		return (&Writer{To: to}).WriteSheet(outline, rows)
	})
	e.added = append(e.added, text)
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
	out := bufio.NewWriterSize(e.to, 64<<10)
	for i, p := range e.pieces {
		size := int64(math.MaxInt64)
		if i+1 < len(e.pieces) {
			size = e.pieces[i+1].offset - p.offset
		}
		if err := e.copyPiece(out, io.LimitReader(text, size), i); err != nil {
			return err
		}
	}
	return errors.Join(out.Flush(), e.to.Close())
}

func (e *editor) copyPiece(out *bufio.Writer, text io.Reader, i int) error {
	p := e.pieces[i]
	edits := slices.DeleteFunc(slices.Clone(e.edits), func(r *rowEditor) bool { return !r.concerns(p) })
	adds := e.added != nil && i == len(e.pieces)-1
	names := e.added != nil && e.removed == nil && i == 0
	removes := slices.Contains(e.removed, p.sheet) || p.bare && e.removed != nil
	if len(edits) == 0 && !adds && !names && !removes && !p.whole {
		_, err := io.Copy(out, text)
		return err
	}
	d, err := e.parse(p, text)
	if err != nil {
		return err
	}
	for _, r := range edits {
		if err := r.edit(d); err != nil {
			return err
		}
	}
	var added texts
	if adds {
		added = e.addedSheets(d)
	}
	if err := d.rearrangeSheets(e.removed, added); err != nil {
		return err
	}
	if names && d.root.Kind == yaml.SequenceNode {
		d.nameRows(e.bare)
	}
	return d.writePatched(out, len(d.heading))
}

func (e *editor) parse(p piece, text io.Reader) (*document, error) {
	if p.whole {
		return e.whole, nil
	}
	var all strings.Builder
	if _, err := io.Copy(&all, text); err != nil {
		return nil, err
	}
	return parsePiece(p, all.String())
}

// addedSheets returns the text of the new sheets, to go at the end of a document.
func (e *editor) addedSheets(d *document) texts {
	indent := ""
	if d.root.Kind == yaml.MappingNode && !e.addsFlow() {
		indent = d.indentAt(d.start(d.root))
	}
	return func(write func(string)) error {
		for i, sheet := range e.added {
			if i > 0 && e.addsFlow() {
				write(", ")
			}
			lines := bufio.NewReader(sheet)
			for more := true; more; {
				line, err := lines.ReadString('\n')
				more = err == nil
				if !more && !errors.Is(err, io.EOF) {
					return err
				}
				write(indentLines(line, indent))
			}
		}
		return nil
	}
}

func indentLines(lines, indent string) string {
	var text strings.Builder
	for line := range strings.Lines(lines) {
		text.WriteString(indent + line)
	}
	return text.String()
}

// Close implements [grid.Writer].
func (e *editor) Close() error { return e.kept.Close() }
