package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Cells is the workbook that a formula reads.
type Cells interface {
	// Each calls do with the cells of an area that are not blank, row by row, until it returns false.
	Each(sheet string, area grid.Range, do func(line int64, column int, v Value) bool) error
}

// Calculate returns the result of a formula on a sheet. It fails with an [Error] where a spreadsheet would show one, and
// with another error unless Excel and LibreOffice would both give this result, in any language.
func Calculate(formula, sheet string, cells Cells) (Value, error) {
	tree, err := parse(formula)
	if err != nil {
		return Value{}, err
	}
	result, err := (&calculation{sheet, cells}).value(tree)
	if result.Kind == Blank {
		result = Number(0)
	}
	return result, err
}

type calculation struct {
	sheet string
	cells Cells
}

func (c *calculation) each(r *Reference, area grid.Range, do func(line int64, column int, v Value) bool) error {
	return c.cells.Each(cmp.Or(r.Sheet, c.sheet), area, do)
}

func (c *calculation) cell(r *Reference, line int64, column int) (found Value, err error) {
	err = c.each(r, grid.Range{Top: line, Bottom: line, Left: column, Right: column}, func(_ int64, _ int, v Value) bool {
		found = v
		return false
	})
	return found, err
}

func (c *calculation) value(n node) (Value, error) {
	switch {
	case n.reference != nil:
		area := n.reference.Area()
		if area.Top != area.Bottom || area.Left != area.Right {
			return Value{}, errors.New("it takes a range for one value")
		}
		return c.cell(n.reference, area.Top, area.Left)
	case n.operation == "":
		return n.constant, nil
	}
	result, err := c.operate(n.operation, n.operands)
	size := math.Abs(result.Number)
	if err == nil && size != 0 && !(size > 1e-300 && size < 1e300) {
		return Value{}, errors.New("its result is near the limits of a spreadsheet's numbers")
	}
	return result, err
}

// operate evaluates the operands of an operation that wants them all as single values.
func (c *calculation) operate(name string, operands []node) (Value, error) {
	switch name {
	case "IF":
		return c.choose(operands)
	case "IFERROR":
		return c.catch(operands)
	case "VLOOKUP":
		return c.lookUp(operands)
	case "SUM", "AVERAGE", "MIN", "MAX", "COUNT", "COUNTA":
		return c.aggregate(name, operands)
	}
	values := make([]Value, len(operands))
	for i, operand := range operands {
		var err error
		if values[i], err = c.value(operand); err != nil {
			return Value{}, err
		}
	}
	switch name {
	case "+", "-", "*", "/":
		return arithmetic(name, values[0], values[1])
	case "=", "<>", "<", "<=", ">", ">=":
		return comparison(name, values[0], values[1])
	case "&", "CONCATENATE":
		return concatenate(values)
	case "ROUND", "ROUNDUP", "ROUNDDOWN", "INT":
		return round(name, values)
	case "AND", "OR", "NOT", "TRUE", "FALSE":
		return logic(name, values)
	case "ABS":
		return absolute(values)
	case "LEN", "UPPER", "LOWER", "TRIM", "LEFT", "RIGHT":
		return textFunction(name, values)
	default:
		return Value{}, fmt.Errorf("schemactl does not calculate %s", name)
	}
}

var errArguments = errors.New("schemactl does not calculate a function with these arguments")

func (c *calculation) choose(operands []node) (Value, error) {
	if len(operands) != 2 && len(operands) != 3 {
		return Value{}, errArguments
	}
	condition, err := c.value(operands[0])
	switch {
	case err != nil:
		return Value{}, err
	case condition.Kind == IsText:
		return Value{}, errConversion
	case condition.Number != 0:
		return c.value(operands[1])
	case len(operands) == 2:
		return Truth(false), nil
	default:
		return c.value(operands[2])
	}
}

func (c *calculation) catch(operands []node) (Value, error) {
	if len(operands) != 2 {
		return Value{}, errArguments
	}
	result, err := c.value(operands[0])
	if _, shown := errors.AsType[Error](err); shown {
		return c.value(operands[1])
	}
	if err == nil && result.Kind == Blank {
		return Value{}, errConversion
	}
	return result, err
}
