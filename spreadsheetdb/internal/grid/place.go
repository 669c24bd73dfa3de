package grid

import (
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/row"
)

// HasGrid reports whether the sheet's cells have names such as B2.
func (s *Sheet) HasGrid() bool { return s.Shape == Cells || s.Shape == Fields }

// Place returns where a cell is. Columns count from 0; -1 means the whole row, and a line of 0 the whole sheet.
func (s *Sheet) Place(line int64, column int) row.Place {
	origin := row.Origin{File: s.File, Sheet: s.Name}
	if s.HasGrid() && line > 0 {
		origin.Cells = []int{column + 1}
	}
	return origin.Place(line, 0)
}

// Problem returns a [*row.Problems] with one problem, at a [Sheet.Place].
func (s *Sheet) Problem(line int64, column int, format string, args ...any) error {
	problems := new(row.Problems)
	problems.Add(row.Problem{Place: s.Place(line, column), Message: fmt.Sprintf(format, args...)})
	return problems
}

// Fail puts the sheet's name before an error of its format.
func (s *Sheet) Fail(err error) error {
	if _, placed := errors.AsType[*row.Problems](err); placed || err == nil {
		return err
	}
	if s.Nameless {
		return fmt.Errorf("%s: %w", s.File, err)
	}
	return fmt.Errorf("%s: %s: %w", s.File, s.Name, err)
}

// Collect adds an error to the problems if it is made of them, and otherwise returns it.
func Collect(problems *row.Problems, err error) error {
	if found, ok := errors.AsType[*row.Problems](err); ok {
		problems.Merge(found)
		return nil
	}
	return err
}
