package xlsx

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Writer is a [grid.Writer] for xlsx. The cells are compressed as they come, kept on disk, and spliced into the rest of
// the workbook at the end.
type Writer struct {
	// RowsPerSheet is the height of a sheet, header included.
	RowsPerSheet int64

	to     io.Writer
	pack   *pack
	styles *styleSheet
	// blanks holds a writer for each sort of column that there has been, and attributes the style of each look.
	blanks     map[columnSort]columnWriter
	attributes map[look]string
	calendar   calendar
	written    []*writtenSheet
	// xml holds the rows that have not gone to bodies yet.
	xml     []byte
	bodies  bodyStore
	opensAt string
	// notes holds those to be added, by sheet.
	notes map[string][]note
}

var _ grid.Writer = (*Writer)(nil)

type writtenSheet struct {
	name    string
	outline *grid.Outline
	columns []columnWriter
	lines   int64
	body    *body
	// frozen counts the columns that stay in view beside the header.
	frozen int
	// links holds the XML of its links.
	links strings.Builder
	// copied marks a sheet that has no header of ours.
	copied bool
}

// NewWriter returns a writer of a new workbook.
func NewWriter(to io.Writer) *Writer { return newWriter(to, blankPack()) }

func newWriter(to io.Writer, p *pack) *Writer {
	w := &Writer{RowsPerSheet: grid.MaxLines, to: to, pack: p, styles: p.openStyles(), notes: map[string][]note{}, calendar: calendar1900}
	w.blanks = map[columnSort]columnWriter{}
	w.attributes = map[look]string{}
	if isTrue([]byte(p.open(p.main).Child("workbookPr").Attribute("date1904"))) {
		w.calendar = calendar1904
	}
	return w
}

// WriteSheet implements [grid.Writer].
func (w *Writer) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	if len(outline.Columns) > grid.MaxColumns {
		return errors.Join(grid.ErrTooWide, rows.Close())
	}
	sheet := w.startSheet(outline.Name, outline, w.columnWriters(outline))
	var problems row.Problems
	err := row.Each(rows, func(batch *row.Batch) (err error) {
		for i := range batch.Len() {
			if sheet.lines == w.RowsPerSheet {
				if sheet, err = w.continueSheet(sheet); err != nil {
					return err
				}
			}
			sheet.lines++
			if column, err := w.appendRow(sheet, batch.Row(i)); err != nil {
				problems.Add(tooLong(outline, batch, i, column, err))
			}
		}
		return w.flush()
	})
	// The sheet is ended even after bad cells, since the caller goes on to find those of the others.
	if err = errors.Join(err, w.endSheet(sheet)); err != nil {
		return err
	}
	return problems.Err()
}

func tooLong(outline *grid.Outline, batch *row.Batch, i, column int, err error) row.Problem {
	values := batch.Row(i)
	var key []string
	for c := range outline.Columns {
		if outline.Columns[c].Key {
			key = append(key, outline.Columns[c].Name+"="+values[c].Quoted())
		}
	}
	subject := values[column].Quoted()
	if key != nil {
		subject += " (" + strings.Join(key, ", ") + ")"
	}
	return row.Problem{
		Place: batch.Place(i, column), Table: outline.Name, Column: outline.Columns[column].Name,
		Message: fmt.Sprintf("%s %v; CSV, JSON and YAML have room for it", subject, err),
	}
}

func (w *Writer) startSheet(name string, outline *grid.Outline, columns []columnWriter) *writtenSheet {
	sheet := &writtenSheet{name: name, outline: outline, columns: columns, lines: 1}
	w.written = append(w.written, sheet)
	w.xml = append(w.xml[:0], `<row r="1" ht="21" customHeight="1">`...)
	for i := range columns {
		w.xml = columns[i].open(w.xml, []byte("1"), columns[i].header)
		w.xml = appendStringCell(w.xml, outline.Text(outline.Columns[i].Name, grid.ForCells))
		w.addNote(name, Cell{1, i + 1}, outline.Columns[i].Note)
	}
	w.xml = append(w.xml, "</row>"...)
	return sheet
}

func (w *Writer) continueSheet(full *writtenSheet) (*writtenSheet, error) {
	if full.outline.Continue == nil {
		return full, fmt.Errorf("%s has more than the %s that a sheet holds", full.name, names.Count(w.RowsPerSheet, "row"))
	}
	err := w.endSheet(full)
	return w.startSheet(full.outline.Continue(), full.outline, full.columns), err
}

// chunk is how much XML is compressed at a time.
const chunk = 128 << 10

// flush hands the rows so far to the store, once there are enough.
func (w *Writer) flush() (err error) {
	if len(w.xml) >= chunk {
		w.xml, err = w.bodies.write(w.xml, nil)
	}
	return err
}

// endRows ends a body with the rows that have been written since the last call.
func (w *Writer) endRows() (rows *body, err error) {
	rows = new(body)
	w.xml, err = w.bodies.write(w.xml, rows)
	return rows, err
}

func (w *Writer) endSheet(sheet *writtenSheet) (err error) {
	sheet.body, err = w.endRows()
	return err
}

// Finish implements [grid.Writer].
func (w *Writer) Finish() error {
	choices, err := w.writeLists()
	if err != nil {
		return err
	}
	if w.opensAt == "" && w.pack.archive == nil && len(w.written) > 0 {
		w.opensAt = w.written[0].name
	}
	for _, sheet := range w.written {
		name, position := w.pack.addSheet(sheet.name, sheet.outline.Hidden, w.frame(sheet, choices))
		w.pack.get(name).rows = sheet.body
		if sheet.hasFilter() {
			w.pack.defineFilter(position,
				quoteSheet(sheet.name)+"!$A$1:$"+row.ColumnLetters(len(sheet.columns))+"$"+fmt.Sprint(sheet.lines))
		}
		view := w.pack.view()
		if sheet.name == w.opensAt {
			view.SetNumber("activeTab", position)
		}
	}
	w.pack.addNotes(w.notes)
	return w.save()
}

// Close implements [grid.Writer].
func (w *Writer) Close() error { return w.bodies.close() }
