package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// SheetEditor changes the rows of one sheet. Its calls come in the order in
// which they are declared, and [SheetEditor.Done] returns their first error.
type SheetEditor struct {
	editor  *Editor
	file    *excelize.File
	name    string
	outline *grid.Outline
	// header and last are the lines of the header and of the table's last row.
	header, last  int64
	width, height int
	// cells holds the sheet's column, from 1, for each of the outline's.
	cells []int
	// computed holds the cells whose formulas must give their new values.
	computed []computedCell
	err      error
}

type computedCell struct {
	cell  string
	value row.Value
}

// Sheet starts to edit a sheet.
func (e *Editor) Sheet(name string, outline *grid.Outline, header, last int64) (*SheetEditor, error) {
	s := &SheetEditor{editor: e, file: e.file, name: name, outline: outline, header: header, last: last}
	rows, err := e.file.Rows(name)
	if err != nil {
		return nil, err
	}
	for line := 1; rows.Next() && err == nil; line++ {
		var cells []string
		if cells, err = rows.Columns(); len(cells) > 0 {
			s.width, s.height = max(s.width, len(cells)), line
		}
	}
	return s, errors.Join(err, rows.Error(), rows.Close())
}

// Width is the last column that has anything in it.
func (s *SheetEditor) Width() int { return s.width }

// Bind says which column of the sheet, from 1, each of the outline's is.
func (s *SheetEditor) Bind(cells []int) { s.cells = cells }

func (s *SheetEditor) try(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *SheetEditor) refuse(cell, format string, args ...any) {
	s.try(fmt.Errorf("%s!%s: %s", s.name, cell, fmt.Sprintf(format, args...)))
}

// SetHeader writes a column's name. A new column looks like the one before it.
func (s *SheetEditor) SetHeader(column int) {
	at, described := s.cells[column], &s.outline.Columns[column]
	cell, letters := grid.CellName(at, s.header), row.ColumnLetters(at)
	if at <= s.width {
		for _, table := range s.tables() {
			if area := areaOf(table.Range); area.Top == s.header && area.Left <= at && at <= area.Right {
				s.refuse(cell, "the column belongs to the Excel table %s, whose formulas use its name; rename it there first", table.Name)
			}
		}
	} else {
		style, err := s.editor.style(headerLook(described))
		if s.width > 0 {
			style, err = s.file.GetCellStyle(s.name, grid.CellName(s.cells[0], s.header))
		}
		s.try(errors.Join(err, s.file.SetCellStyle(s.name, cell, cell, style),
			s.file.SetColWidth(s.name, letters, letters, float64(min(max(textWidth(described.Name)+filterButton, len("yyyy-mm-dd hh:mm:ss")), widest))),
			s.editor.addNote(s.name, cell, described.Note)))
	}
	s.try(s.setText(cell, s.outline.Text(described.Name, grid.ForCells)))
}

// Set changes a cell, and keeps its style. A formula stays if it gives the value.
func (s *SheetEditor) Set(line int64, column int, v row.Value) {
	cell := grid.CellName(s.cells[column], line)
	s.editor.stale = true
	if s.editor.hasFormulas {
		if formula, _ := s.file.GetCellFormula(s.name, cell); formula != "" {
			s.computed = append(s.computed, computedCell{cell, v})
			return
		}
	}
	s.write(cell, cell, column, v)
}

// MarkIfBlank keeps a row of NULLs from being skipped.
func (s *SheetEditor) MarkIfBlank(line int64, values []row.Value) {
	cell := grid.CellName(s.cells[0], line)
	if s.outline.NeedsMarker(values) {
		s.try(s.setText(cell, grid.NullMarker))
	}
}

// write gives a cell a value, and the style of a model.
func (s *SheetEditor) write(cell, model string, column int, v row.Value) {
	described := &s.outline.Columns[column]
	style, err := s.file.GetCellStyle(s.name, model)
	s.try(err)
	kind := v.Kind()
	switch {
	case v.IsNull():
		err = s.file.SetCellDefault(s.name, cell, "")
	case kind == row.Bool:
		err = s.file.SetCellBool(s.name, cell, v.Bool())
	case s.editor.calendar.isNative(v, described.Type.Kind):
		// A number alone would leave the cell's inline text in place.
		err = errors.Join(s.file.SetCellDefault(s.name, cell, ""), s.file.SetCellDefault(s.name, cell, string(s.editor.calendar.appendNumber(nil, v))))
	default:
		var text string
		if text, err = cellText(s.outline, described.Type.Kind, v); err != nil {
			s.refuse(cell, "%s %v", v.Quoted(), err)
		}
		kind, err = row.Text, s.setText(cell, text)
	}
	s.try(err)
	if !v.IsNull() {
		style, err = s.editor.styleFor(style, kind, formatCode(described.Type, kind))
		s.try(err)
	}
	s.try(s.file.SetCellStyle(s.name, cell, cell, style))
}

func (s *SheetEditor) setText(cell, text string) error {
	var protected []byte
	for i := range len(text) {
		protected = append(protected, text[i])
		if looksEscaped(text[i:]) {
			protected = append(protected, "x005F_"...)
		}
	}
	if len(protected) > len(text) {
		// SetCellStr would let _x000D_ turn into a character. This stores it as it is given.
		return s.file.SetCellDefault(s.name, cell, string(protected))
	}
	return s.file.SetCellStr(s.name, cell, text)
}

type derivedStyle struct {
	base int
	// change tells apart what is derived from one base.
	change string
}

// styleFor returns a style like the base that can show a kind of value: a date
// needs a date's format, and only text may have the format of text.
func (e *Editor) styleFor(base int, kind row.Kind, format string) (int, error) {
	key := derivedStyle{base, "format " + format}
	if id, ok := e.derived[key]; ok {
		return id, nil
	}
	style, err := e.file.GetStyle(base)
	if err != nil {
		return base, nil //nolint:nilerr // a workbook may have no styles at all
	}
	id, custom := base, style.CustomNumFmt != nil
	general, text := style.NumFmt == 0 && (!custom || strings.EqualFold(*style.CustomNumFmt, "general")), style.NumFmt == textFormatID
	if general && kind >= row.Date || text && kind != row.Text {
		style.NumFmt, style.CustomNumFmt = 0, nil
		if format != "" {
			style.CustomNumFmt = &format
		}
		id, err = e.file.NewStyle(style)
	}
	e.derived[key] = id
	return id, err
}

// Append adds rows after all that the sheet holds, styled like its last.
func (s *SheetEditor) Append(rows [][]row.Value) {
	end := max(s.last, int64(s.height))
	s.height = int(end)
	if end+int64(len(rows)) > excelize.TotalRows {
		s.try(fmt.Errorf("%s would have more than the %s that a sheet holds; export a new workbook instead", s.name, names.Count(excelize.TotalRows, "row")))
	}
	for i := 0; i < len(rows) && s.err == nil; i++ {
		line := end + int64(i) + 1
		for column, v := range rows[i] {
			cell := grid.CellName(s.cells[column], line)
			model := cell
			if s.last > s.header {
				model = grid.CellName(s.cells[column], s.last)
			}
			s.write(cell, model, column, v)
		}
		s.MarkIfBlank(line, rows[i])
	}
	s.width = max(s.width, slices.Max(s.cells))
	if len(rows) > 0 {
		s.editor.stale, s.height = true, int(end)+len(rows)
		s.extendTables()
	}
	s.checkComputed()
}

func (s *SheetEditor) tables() []excelize.Table {
	tables, err := s.file.GetTables(s.name)
	s.try(err)
	return tables
}

// extendTables stretches the Excel tables and the filter that held the rows.
// excelize could only make a table anew, without its calculated columns.
func (s *SheetEditor) extendTables() {
	for _, table := range s.tables() {
		if area := areaOf(table.Range); area.Top == s.header && area.Bottom >= s.last && area.Bottom < int64(s.height) {
			area.Bottom = int64(s.height)
			s.editor.eachPart("xl/tables/", func(name string, xml []byte) {
				if bytes.Contains(xml, []byte(` name="`+table.Name+`"`)) && !bytes.Contains(xml, []byte(`totalsRowCount="1"`)) {
					s.file.Pkg.Store(name, bytes.ReplaceAll(xml, []byte(` ref="`+table.Range+`"`), []byte(` ref="`+area.String()+`"`)))
				}
			})
		}
	}
}

func (s *SheetEditor) checkComputed() {
	for _, c := range s.computed {
		result, err := s.file.CalcCellValue(s.name, c.cell, excelize.Options{RawCellValue: true})
		if err != nil || !s.editor.calendar.shows(result, c.value) {
			formula, _ := s.file.GetCellFormula(s.name, c.cell)
			s.refuse(c.cell, "%s would replace the formula =%s; remove the formula, or leave the column out with --exclude", c.value.Quoted(), formula)
		}
	}
}

// shows reports whether the result of a formula is the value.
func (c calendar) shows(result string, v row.Value) bool {
	number, err := strconv.ParseFloat(result, 64)
	if err != nil || v.Kind() == row.Bool || !c.isNative(v, schema.Float) {
		return result == v.String() || v.Kind() == row.Bool && strings.EqualFold(result, v.String())
	}
	wanted, _ := strconv.ParseFloat(string(c.appendNumber(nil, v)), 64)
	return math.Abs(number-wanted) <= math.Abs(wanted)*1e-14
}

// Rename renames the sheet, unless a formula or a chart would be left behind.
func (s *SheetEditor) Rename(name string) {
	if !s.editor.isReferred(s.name) {
		s.try(s.file.SetSheetName(s.name, name))
		s.name = name
	}
}

// Done returns the sheet's name and the first error.
func (s *SheetEditor) Done() (string, error) {
	// Some readers stop where a sheet says that it ends.
	s.try(s.file.SetSheetDimension(s.name, "A1:"+grid.CellName(max(s.width, 1), int64(max(s.height, 1)))))
	return s.name, s.err
}
