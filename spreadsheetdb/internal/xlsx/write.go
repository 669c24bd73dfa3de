package xlsx

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Writer is a [grid.Writer] for xlsx. excelize makes the document around the
// cells: sheets, styles, notes and drop-downs. The cells are compressed as they
// come, kept on disk, and spliced into it at the end.
type Writer struct {
	// RowsPerSheet is the height of a sheet, header included.
	RowsPerSheet int64

	to       io.Writer
	file     *excelize.File
	blank    bool // the document has only the sheet that excelize starts with
	styles   map[look]int
	bodies   bodyStore
	written  []*writtenSheet
	xml      []byte
	calendar calendar
	opensAt  string
	// notes holds those to be added, by sheet.
	notes map[string][]note
}

var _ grid.Writer = (*Writer)(nil)

type writtenSheet struct {
	name string
	// part is known once all the sheets are written.
	part    string
	outline *grid.Outline
	columns []columnWriter
	lines   int64
	body    body
	// copied marks a sheet that has no header of ours.
	copied bool
}

// NewWriter returns a writer of a new workbook.
func NewWriter(to io.Writer) *Writer {
	w := newWriter(to, excelize.NewFile())
	w.blank = true
	return w
}

func newWriter(to io.Writer, file *excelize.File) *Writer {
	return &Writer{RowsPerSheet: excelize.TotalRows, to: to, file: file, styles: map[look]int{},
		notes: map[string][]note{}, calendar: calendar1900}
}

// WriteSheet implements [grid.Writer].
func (w *Writer) WriteSheet(outline *grid.Outline, rows row.Reader) error {
	columns, err := w.columnWriters(outline)
	var sheet *writtenSheet
	if err == nil {
		sheet, err = w.startSheet(outline.Name, outline, columns)
	}
	if err != nil {
		return errors.Join(err, rows.Close())
	}
	var problems row.Problems
	err = row.Each(rows, func(batch *row.Batch) (err error) {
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
	if err == nil {
		err = w.endSheet(sheet)
	}
	if err != nil {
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

func (w *Writer) addSheet(name string) (err error) {
	if w.blank {
		w.blank = false
		if err = w.file.SetDocProps(&excelize.DocProperties{Creator: author}); err == nil {
			err = w.file.SetSheetName(w.file.GetSheetName(0), name)
		}
	} else {
		_, err = w.file.NewSheet(name)
	}
	if err != nil {
		return fmt.Errorf("add sheet %q: %w", name, err)
	}
	return nil
}

func (w *Writer) startSheet(name string, outline *grid.Outline, columns []columnWriter) (*writtenSheet, error) {
	if err := w.addSheet(name); err != nil {
		return nil, err
	}
	sheet := &writtenSheet{name: name, outline: outline, columns: columns, lines: 1}
	w.written = append(w.written, sheet)
	w.xml = append(w.xml[:0], `<row r="1" ht="21" customHeight="1">`...)
	for i := range columns {
		w.xml = appendStringCell(columns[i].open(w.xml, []byte("1"), columns[i].header),
			outline.Text(outline.Columns[i].Name, grid.ForCells))
	}
	w.xml = append(w.xml, "</row>"...)
	return sheet, w.bodies.begin()
}

func (w *Writer) continueSheet(full *writtenSheet) (*writtenSheet, error) {
	if full.outline.Continue == nil {
		return nil, fmt.Errorf("%s has more than the %s that a sheet holds", full.name, names.Count(w.RowsPerSheet, "row"))
	}
	if err := w.endSheet(full); err != nil {
		return nil, err
	}
	return w.startSheet(full.outline.Continue(), full.outline, full.columns)
}

func (w *Writer) flush() (err error) {
	w.xml, err = w.bodies.write(w.xml)
	return err
}

func (w *Writer) endSheet(sheet *writtenSheet) (err error) {
	if err = w.flush(); err == nil {
		sheet.body, err = w.bodies.end()
	}
	if err != nil {
		return err
	}
	// Now and not at the end: each call to excelize searches all the sheets so far.
	return formatError(sheet, w.decorate(sheet))
}

func formatError(sheet *writtenSheet, err error) error {
	if err != nil {
		return fmt.Errorf("format sheet %q: %w", sheet.name, err)
	}
	return nil
}

// Finish implements [grid.Writer].
func (w *Writer) Finish() error {
	if err := w.finishSheets(); err != nil {
		return err
	}
	parts, err := w.document()
	if err != nil {
		return err
	}
	return w.save(parts)
}

// finishSheets adds what depends on other sheets.
func (w *Writer) finishSheets() error {
	lists, err := w.writeLists()
	if err != nil {
		return err
	}
	heights := make(map[string]int64, len(w.written))
	for _, sheet := range w.written {
		heights[sheet.name] = sheet.lines
	}
	for _, sheet := range w.written {
		if sheet.outline.Hidden {
			err = w.file.SetSheetVisible(sheet.name, false, true)
		} else {
			for i := range sheet.outline.Columns {
				err = errors.Join(err, w.addDropDown(sheet.name, row.ColumnLetters(i+1), &sheet.outline.Columns[i], lists, heights))
			}
		}
		if err != nil {
			return formatError(sheet, err)
		}
	}
	if at, _ := w.file.GetSheetIndex(w.opensAt); at > 0 {
		w.file.SetActiveSheet(at)
	}
	ids := map[string]int{}
	for id, name := range w.file.GetSheetMap() {
		ids[name] = id
	}
	for _, sheet := range w.written {
		sheet.part = fmt.Sprintf("xl/worksheets/sheet%d.xml", ids[sheet.name])
	}
	return nil
}

// Close implements [grid.Writer].
func (w *Writer) Close() error { return errors.Join(w.bodies.close(), w.file.Close()) }
