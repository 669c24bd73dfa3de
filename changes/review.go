package changes

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

const (
	summarySheet = "Summary"
	// shownNull tells NULL from empty text, and from a cell that has not changed.
	shownNull = "∅"
	// exactInteger is the largest that a spreadsheet shows in full.
	exactInteger = 1e15 - 1
)

// review writes a workbook with a sheet for each table, and old beside new.
type review struct {
	out    io.Writer
	book   *excelize.File
	dryRun bool
	// The styles: of headers, and of cells that are added, removed and left alone.
	heading, added, removed, plain int

	table dialect.ChangedTable
	// sheet is nil until the table has a change.
	sheet   *excelize.StreamWriter
	line    int
	tallies []*tally
}

// tally counts the changes of a table, by their action.
type tally struct {
	table, sheet string
	counts       map[string]int
}

func newReview(out io.Writer, dryRun bool) (*review, error) {
	r := &review{out: out, book: excelize.NewFile(), dryRun: dryRun}
	problems := []error{r.book.SetSheetName("Sheet1", summarySheet), r.book.SetDocProps(&excelize.DocProperties{Category: formatName})}
	style := func(font excelize.Font, fill string) int {
		s := excelize.Style{Font: &font}
		if fill != "" {
			s.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{fill}}
		}
		id, err := r.book.NewStyle(&s)
		problems = append(problems, err)
		return id
	}
	r.heading = style(excelize.Font{Bold: true}, "E7E6E6")
	r.added = style(excelize.Font{Color: "006100"}, "C6EFCE")
	r.removed = style(excelize.Font{Color: "9C0006"}, "FFC7CE")
	r.plain = style(excelize.Font{Color: "595959"}, "")
	return r, errors.Join(problems...)
}

func isReview(path string) bool {
	book, err := excelize.OpenFile(path)
	if err != nil {
		return false
	}
	defer book.Close()
	properties, err := book.GetDocProps()
	return err == nil && properties.Category == formatName
}

func (r *review) Table(table dialect.ChangedTable) error {
	r.table = table
	return r.endSheet()
}

func (r *review) endSheet() error {
	sheet := r.sheet
	r.sheet = nil
	if sheet == nil {
		return nil
	}
	return sheet.Flush()
}

// sheetName numbers the sheets, since a table's name may be too long for one, or equal another's in all but case.
func (r *review) sheetName() string {
	allowed := strings.Map(func(c rune) rune {
		if c < ' ' || c > math.MaxUint16 || strings.ContainsRune(`:\/?*[]'`, c) {
			return '_'
		}
		return c
	}, fmt.Sprint(len(r.tallies)+1, " ", r.table.Name))
	runes := []rune(allowed)
	return string(runes[:min(len(runes), excelize.MaxSheetNameLength)])
}

func (r *review) startSheet() (err error) {
	t := &tally{table: r.table.Name.String(), sheet: r.sheetName(), counts: map[string]int{}}
	r.tallies = append(r.tallies, t)
	if _, err := r.book.NewSheet(t.sheet); err != nil {
		return err
	}
	if r.sheet, err = r.book.NewStreamWriter(t.sheet); err != nil {
		return err
	}
	titles := []string{"change"}
	for _, at := range r.table.Key {
		titles = append(titles, r.table.Columns[at].Name)
	}
	for at, c := range r.table.Columns {
		if !slices.Contains(r.table.Key, at) {
			titles = append(titles, c.Name+" (old)", c.Name+" (new)")
		}
	}
	corner, _ := excelize.CoordinatesToCellName(len(r.table.Key)+2, 2)
	frozen := excelize.Panes{Freeze: true, XSplit: len(r.table.Key) + 1, YSplit: 1, TopLeftCell: corner, ActivePane: "bottomRight"}
	r.line = 0
	return errors.Join(r.sheet.SetPanes(&frozen), r.sheet.SetColWidth(2, max(len(titles), 2), 18), r.write(r.sheet, r.headings(titles...)))
}

func (r *review) headings(titles ...string) (cells []any) {
	for _, title := range titles {
		cells = append(cells, excelize.Cell{StyleID: r.heading, Value: title})
	}
	return cells
}

func (r *review) write(sheet *excelize.StreamWriter, cells []any) error {
	r.line++
	return sheet.SetRow(fmt.Sprint("A", r.line), cells)
}

func (r *review) Row(old, next []row.Value) error {
	if r.line == excelize.TotalRows {
		if err := r.endSheet(); err != nil {
			return err
		}
	}
	if r.sheet == nil {
		if err := r.startSheet(); err != nil {
			return err
		}
	}
	action := actionOf(old, next)
	r.tallies[len(r.tallies)-1].counts[action]++
	var style int
	whole := next
	switch action {
	case insertAction:
		style = r.added
	case deleteAction:
		style = r.removed
		whole = old
	}
	cells := []any{excelize.Cell{StyleID: style, Value: action}}
	for _, at := range r.table.Key {
		cells = append(cells, cell(whole, at, style))
	}
	for at := range r.table.Columns {
		switch {
		case slices.Contains(r.table.Key, at):
		case action == updateAction && old[at] == next[at]:
			cells = append(cells, cell(old, at, r.plain), nil)
		default:
			cells = append(cells, cell(old, at, r.removed), cell(next, at, r.added))
		}
	}
	return r.write(r.sheet, cells)
}

// cell returns nil for a row or a value that is not there.
func cell(values []row.Value, at, style int) any {
	if values == nil || values[at].IsAbsent() {
		return nil
	}
	switch v := values[at]; {
	case v.IsNull():
		return excelize.Cell{StyleID: style, Value: shownNull}
	case v.Kind() == row.Int && v.Int() >= -exactInteger && v.Int() <= exactInteger:
		return excelize.Cell{StyleID: style, Value: v.Int()}
	default:
		// As text, every digit shows, and nothing is taken for a formula.
		return excelize.Cell{StyleID: style, Value: names.Abridge(v.String(), excelize.TotalCellChars/2)}
	}
}

func (r *review) end() error {
	if err := r.endSheet(); err != nil {
		return err
	}
	sheet, err := r.book.NewStreamWriter(summarySheet)
	if err != nil {
		return err
	}
	titles := r.headings("Table", "Sheet", "Inserted", "Updated", "Deleted")
	if r.dryRun {
		titles = r.headings("Table", "Sheet", "To insert", "To update", "To delete")
	}
	r.line = 0
	problems := []error{sheet.SetColWidth(1, 2, 30), sheet.SetColWidth(3, 5, 12), r.write(sheet, titles)}
	for _, t := range r.tallies {
		problems = append(problems,
			r.write(sheet, []any{t.table, t.sheet, t.counts[insertAction], t.counts[updateAction], t.counts[deleteAction]}))
	}
	legend := excelize.Cell{StyleID: r.plain,
		Value: "Red is the old value and green the new. Grey has not changed. " + shownNull + " is NULL."}
	problems = append(problems, r.write(sheet, nil), r.write(sheet, []any{legend}), sheet.Flush())
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return r.book.Write(r.out)
}

func (r *review) Close() error { return r.book.Close() }
