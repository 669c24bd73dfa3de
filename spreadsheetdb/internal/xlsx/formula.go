package xlsx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// The limits on calculating, which takes the sheets that it reads into memory.
const (
	maxCalculatedXML = 32 << 20
	maxCellsVisited  = 100_000_000
	maxChain         = 5000
)

// A calculator works out the formulas that were saved without their results.
type calculator struct {
	book *book

	mutex sync.Mutex
	// ctx is that of the call that holds the mutex.
	ctx context.Context
	// sheets holds the cells of the sheets that have been read, by their names in lower case.
	sheets map[string][]heldCell
	// visited counts the cells that formulas have looked at, and chain those that are waiting for one another.
	visited, chain int
}

var _ formula.Cells = (*calculator)(nil)

// A heldCell is a cell that is not blank. Those of a sheet are held row by row.
type heldCell struct {
	Cell
	// formula is set until the value has been calculated.
	formula string
	value   formula.Value
	err     error
}

var errCircular = errors.New("it depends on itself")

// Each implements [formula.Cells].
func (c *calculator) Each(sheet string, area grid.Range, do func(int64, int, formula.Value) bool) error {
	cells, err := c.cellsOf(sheet)
	if err != nil {
		return err
	}
	at, _ := slices.BinarySearchFunc(cells, Cell{area.Top, area.Left}, heldCell.compare)
	for ; at < len(cells) && cells[at].compare(Cell{area.Bottom, area.Right}) <= 0; at++ {
		cell := &cells[at]
		c.visited++
		if c.visited > maxCellsVisited {
			return errors.New("the workbook's formulas read more than the limit of 100 million cells")
		}
		if cell.Column < area.Left || cell.Column > area.Right {
			continue
		}
		if cell.formula != "" {
			c.evaluate(sheet, cell)
		}
		if cell.err != nil || !do(cell.Line, cell.Column, cell.value) {
			return cell.err
		}
	}
	return nil
}

func (c *calculator) evaluate(sheet string, cell *heldCell) {
	text := cell.formula
	cell.formula = ""
	if c.chain == maxChain {
		cell.err = fmt.Errorf("it waits for more than the limit of %d other formulas", maxChain)
		return
	}
	cell.err = errCircular // for whoever comes back to this cell meanwhile
	c.chain++
	cell.value, cell.err = formula.Calculate(text, sheet, c)
	c.chain--
}

func (c *calculator) cellsOf(sheet string) ([]heldCell, error) {
	key := strings.ToLower(sheet)
	if cells, known := c.sheets[key]; known {
		return cells, nil
	}
	at := slices.IndexFunc(c.book.sheets, func(s sheetPart) bool { return strings.ToLower(s.name) == key && s.hasCells })
	if at < 0 {
		return nil, fmt.Errorf("it reads the sheet %q, which is not in this workbook", sheet)
	}
	if c.book.archive.Inflated > maxCalculatedXML {
		return nil, fmt.Errorf("the workbook inflates past the limit of %d MiB for calculating", maxCalculatedXML>>20)
	}
	cursor, err := c.book.open(c.ctx, c.book.sheets[at], grid.Pass{})
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	var cells []heldCell
	cursor.hold = func(cell heldCell) { cells = append(cells, cell) }
	err = grid.Each(c.ctx, cursor, func(line int64, values []row.Value) (bool, error) {
		for i, v := range values {
			if !v.IsNull() {
				cells = append(cells, holdValue(Cell{line, i + 1}, v))
			}
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(cells, func(a, b heldCell) int { return a.compare(b.Cell) })
	c.sheets[key] = cells
	return cells, nil
}

func holdValue(at Cell, v row.Value) heldCell {
	cell := heldCell{Cell: at}
	switch v.Kind() {
	case row.Int, row.Decimal, row.Float:
		cell.value = formula.Number(v.Float())
	case row.Bool:
		cell.value = formula.Truth(v.Bool())
	case row.Text:
		cell.value = formula.Text(v.Text())
	default:
		cell.err = fmt.Errorf("it reads %s in %s", v.Quoted(), at)
		if v == grid.FormulaError(v.String()) {
			cell.err = formula.Error(v.String())
		}
	}
	return cell
}

func (c *calculator) result(ctx context.Context, sheet string, at Cell) (result formula.Value, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.ctx = ctx
	err = c.Each(sheet, at.area(), func(_ int64, _ int, v formula.Value) bool {
		result = v
		return false
	})
	return result, err
}

// calculate returns the result of the current cell's formula.
func (c *cursor) calculate(text string, style int) row.Value {
	at := Cell{c.line, c.column}
	if c.hold != nil {
		c.hold(heldCell{Cell: at, formula: text})
		return row.Value{}
	}
	result, err := c.book.calculator.result(c.ctx, c.sheet, at)
	if shown, ok := errors.AsType[formula.Error](err); ok {
		return grid.FormulaError(string(shown))
	}
	switch {
	case err != nil:
		return row.NewInvalid("="+text, fmt.Sprintf("%s (%v)", grid.NoResult, err))
	case result.Kind == formula.IsNumber:
		number, _ := grid.Double([]byte(row.NewFloat(result.Number).String()))
		return c.styled(number, style)
	case result.Kind == formula.IsTruth:
		return row.NewBool(result.Number != 0)
	case result.Text == "":
		return row.Value{}
	default:
		return row.NewText(result.Text)
	}
}

// sharedFormulas holds, by their numbers, the formulas that a sheet writes once for many cells.
type sharedFormulas map[string]placedFormula

type placedFormula struct {
	Cell
	text string
}

// spell returns the formula of a cell, from the type, the number and the text of its element. That of an array is in
// braces, as a spreadsheet shows it.
func (s sharedFormulas) spell(at Cell, kind, number, text string) string {
	switch {
	case kind == "array" || kind == "dataTable":
		return "{" + text + "}"
	case kind != "shared":
		return text
	}
	first, known := s[number]
	if !known {
		s[number] = placedFormula{at, text}
		return text
	}
	return formula.Shift(first.text, at.Line-first.Line, at.Column-first.Column)
}
