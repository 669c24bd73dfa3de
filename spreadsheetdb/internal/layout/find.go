package layout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// lookAhead is how many filled rows a header is looked for in.
const lookAhead = 40

// A finder holds what finding one header needs.
type finder struct {
	*Table
	rows rows
	// firstLine is that of the first filled row, which is above rows if the header's line is known.
	firstLine int64
	merged    func() []grid.Range
	mergedErr error
}

// Find returns the layout that the first rows of a sheet show. [Table.Scan] completes it.
func Find(ctx context.Context, request Request) (*Table, error) {
	t := &Table{Request: request, block: request.Settings.Range, most: grid.MaxColumns}
	if t.Sheet.Shape == grid.Objects {
		for _, key := range t.Sheet.Keys {
			t.Written = append(t.Written, t.headerText(row.NewText(key)))
		}
		t.Empty = len(t.Written) == 0
		t.nameKeys()
		return t, nil
	}
	f := &finder{Table: t}
	f.merged = sync.OnceValue(func() []grid.Range { return f.readMerged(ctx) })
	given := t.Settings.Header
	if t.block != (grid.Range{}) || given.First > 0 || t.Settings.NoHeader || t.ExcelTable != nil && t.ExcelTable.NoHeader {
		t.ExcelTable = nil
	} else if t.ExcelTable != nil {
		given = reading.Lines{First: t.ExcelTable.Top, Last: t.ExcelTable.Top}
	}
	if err := f.readHead(ctx, given.First); err != nil {
		return nil, err
	}
	t.Empty = f.firstLine == 0
	if t.Empty && t.block != (grid.Range{}) {
		return nil, t.Sheet.Problem(0, -1, "there is nothing in the cells that --range names")
	}
	var err error
	switch {
	case t.Empty:
	case t.Settings.NoHeader:
		f.nameByPosition()
	case given.First > 0:
		err = f.takeGiven(given)
	default:
		err = f.choose()
	}
	return t, cmp.Or(f.mergedErr, err)
}

// nameKeys names the columns of a sheet whose rows are objects, the one with an empty key too.
func (t *Table) nameKeys() {
	var unnamed []int
	for column, name := range t.Written {
		if name == "" {
			unnamed = append(unnamed, column)
		}
	}
	t.name(unnamed)
}

// readHead reads the first filled rows from a line on.
func (f *finder) readHead(ctx context.Context, from int64) error {
	cursor, err := f.Sheet.Open(ctx, grid.Pass{})
	if err != nil {
		return f.Sheet.Fail(err)
	}
	gaps := gapFinder{shape: f.Sheet.Shape}
	err = grid.Each(ctx, cursor, func(line int64, values []row.Value) (bool, error) {
		values, _ = f.clip(values)
		filled := !f.Sheet.HasGrid() || slices.ContainsFunc(values, cells.IsFilled)
		afterGap := gaps.see(line, filled)
		inHeader := line >= f.Settings.Header.First && line <= f.Settings.Header.Last
		if filled && (inHeader || line >= f.block.Top) && !f.isPastEnd(line) {
			f.firstLine = cmp.Or(f.firstLine, line)
			if line >= from {
				f.rows = append(f.rows, newHeadRow(line, values, afterGap))
			}
		}
		return len(f.rows) < lookAhead && !f.isPastEnd(line), nil
	})
	return f.Sheet.Fail(errors.Join(err, cursor.Close()))
}

// readMerged takes a pass over the whole sheet, since xlsx lists its merged ranges last.
func (f *finder) readMerged(ctx context.Context) []grid.Range {
	if f.Sheet.Shape != grid.Cells {
		return nil
	}
	cursor, err := f.Sheet.Open(ctx, grid.Pass{})
	if err != nil {
		f.mergedErr = f.Sheet.Fail(err)
		return nil
	}
	err = grid.Each(ctx, cursor, func(int64, []row.Value) (bool, error) { return true, nil })
	f.mergedErr = f.Sheet.Fail(errors.Join(err, cursor.Close()))
	last := f.rows[len(f.rows)-1].line
	return slices.DeleteFunc(slices.Clone(cursor.Merged()), func(area grid.Range) bool { return area.Top > last })
}

// nameByPosition gives the wanted names to the columns in order, or else names them by their letters.
func (f *finder) nameByPosition() {
	left := max(f.block.Left-1, 0)
	f.Written = append(make([]string, left), f.Wanted...)
	if f.Wanted == nil {
		for _, r := range f.rows {
			for column := len(f.Written); column <= r.columns[len(r.columns)-1]; column++ {
				f.Written = append(f.Written, positionalName(column))
			}
		}
	}
	f.complete(len(f.Written), f.rows)
}

func (f *finder) takeGiven(given reading.Lines) error {
	count := 0
	for count < len(f.rows) && f.rows[count].line <= given.Last {
		count++
	}
	if count == 0 && f.ExcelTable != nil {
		return f.Sheet.Problem(given.First, -1, "the header of the Excel table %s is empty; use --range or --header-row", f.ExcelTable.Name)
	} else if count == 0 {
		return f.Sheet.Problem(given.First, -1, "--header-row names this row, but it is empty")
	}
	if f.ExcelTable != nil {
		f.fitExcelTable()
	}
	err := f.take(0, count-1)
	f.Header.Last = given.Last
	return err
}

// fitExcelTable bounds the table by the Excel table, with the columns that have been added right beside that.
func (f *finder) fitExcelTable() {
	f.block.Left = f.ExcelTable.Left
	f.block.Right = f.ExcelTable.Right
	for f.block.Left > 1 && f.rows[0].fills(f.block.Left-2) {
		f.block.Left--
	}
	for f.rows[0].fills(f.block.Right) {
		f.block.Right++
	}
	if f.ExcelTable.HasTotals {
		f.block.Bottom = f.ExcelTable.Bottom - 1
		f.below = "the totals of its Excel table"
		f.LeftOut = append(f.LeftOut, linesName(f.ExcelTable.Bottom, f.ExcelTable.Bottom)+" and any below (the totals of its Excel table)")
	}
	for i, r := range f.rows {
		clipped, _ := f.clip(r.cells)
		f.rows[i] = newHeadRow(r.line, clipped, r.afterGap)
	}
	below := slices.DeleteFunc(f.rows[1:], func(r headRow) bool { return r.columns == nil || f.isPastEnd(r.line) })
	f.rows = f.rows[:1+len(below)]
}

// choose takes the row with the most wanted names or, where that is better, the rows that look like a header.
func (f *finder) choose() error {
	if !f.Sheet.HasGrid() {
		return f.take(0, 0)
	}
	best, most := f.mostWanted()
	if most > 0 && (most == len(f.Wanted) || most == len(f.rows[best].columns) && f.rows[best:].coversAll() || f.Literal) {
		return f.take(best, best)
	}
	g := &guesser{rows: f.rows, merged: f.merged}
	ranged := f.block.Top > 0 && f.rows[0].line == f.block.Top
	if !ranged {
		g.first = f.rows.guessAnchor()
	}
	g.last = g.first
	g.extend(!ranged)
	if most > 0 && f.countWanted(f.join(g.first, g.last)) <= most {
		return f.take(best, best)
	}
	f.Doubt = g.doubt(f.Sheet)
	return f.take(g.first, g.last)
}

// coversAll reports whether the first row has a cell over every column in use.
func (rs rows) coversAll() bool {
	return !slices.ContainsFunc(rs[1:].used(), func(column int) bool { return !rs[0].fills(column) })
}

// mostWanted returns the row with the most wanted names, and how many it has.
func (f *finder) mostWanted() (best, most int) {
	for i := 0; i < len(f.rows) && most < len(f.Wanted); i++ {
		r := f.rows[i]
		texts := make([]string, len(r.columns))
		for at, column := range r.columns {
			texts[at] = r.cells[column].Text()
		}
		count := f.countWanted(texts)
		if count > most {
			best = i
			most = count
		}
		// Several wanted names and nothing else are no title, even if a row of data has more of them.
		if count > 1 && count == len(r.columns) && i+1 < len(f.rows) && !f.rows[i+1].afterGap {
			break
		}
	}
	return best, most
}

func (f *finder) countWanted(texts []string) int {
	present := make(map[string]bool, len(texts))
	for _, text := range texts {
		present[names.Fold(text)] = text != ""
	}
	count := 0
	for _, name := range f.Wanted {
		if present[names.Fold(name)] {
			count++
		}
	}
	return count
}

// take makes some rows the header.
func (f *finder) take(first, last int) error {
	f.Header = reading.Lines{First: f.rows[first].line, Last: f.rows[last].line}
	if f.firstLine < f.Header.First {
		f.LeftOut = slices.Insert(f.LeftOut, 0, linesName(f.firstLine, f.Header.First-1)+" (above the header)")
	}
	fields := 0
	for _, r := range f.rows[first : last+1] {
		fields = max(fields, len(r.cells))
		if at := slices.IndexFunc(r.cells, func(cell row.Value) bool { return cell.Kind() == row.Invalid }); at >= 0 {
			return f.Sheet.Problem(r.line, at, "the header %s is not a name", r.cells[at].Quoted())
		}
	}
	f.Written = f.join(first, last)
	f.complete(fields, f.rows[last+1:])
	return nil
}

// complete names the columns, given the number of fields in the header and the rows below it.
func (f *finder) complete(fields int, below rows) {
	f.head = below
	if f.Sheet.Shape == grid.Fields {
		f.fields = fields
		// A delimiter may end every row, but not just some: there it means that a field has been split.
		f.most = fields
		if len(below) > 0 {
			f.most = max(fields, len(slices.MinFunc(below, func(a, b headRow) int { return len(a.cells) - len(b.cells) }).cells))
		}
		if !f.Settings.PadRows {
			f.fewest = len(f.Written)
		}
	}
	isNamed := func(column int) bool { return column < len(f.Written) && f.Written[column] != "" }
	f.name(slices.DeleteFunc(below.used(), func(column int) bool { return isNamed(column) || !f.mayName(column) }))
}

// mayName reports whether a column with no header can be the table's. Past the header's fields, a value is the rest of
// a field that has been split.
func (t *Table) mayName(column int) bool {
	return t.Sheet.Shape != grid.Fields || column < t.fields || t.Settings.NoHeader && t.Settings.PadRows
}

func (t *Table) headerText(cell row.Value) string {
	if !cells.IsFilled(cell) {
		return ""
	}
	if t.Escapes && cell.Kind() == row.Text {
		cell = grid.Unescape(cell.Text())
	}
	return strings.Clone(cell.String())
}
