package spreadsheetdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A sheet is one sheet of a workbook, with what has been learned about it.
type sheet struct {
	*grid.Sheet
	settings *settings
	// table is the name that the sheet is matched by.
	table string
	// streamed marks a sheet that comes from a reader, not a file.
	streamed bool

	mutex sync.Mutex
	// guessed is the header that the sheet's table was inferred from.
	guessed  *header
	surveyed *survey
}

// place returns where a cell is; a column of -1 means the row, and a line of 0
// the sheet.
func (s *sheet) place(line int64, column int) row.Place {
	origin := row.Origin{File: s.File, Sheet: s.Name}
	if s.hasGrid() && line > 0 {
		origin.Cells = []int{column + 1}
	}
	return origin.Place(line, 0)
}

func (s *sheet) hasGrid() bool { return s.Shape == grid.Cells || s.Shape == grid.Fields }

func (s *sheet) problem(line int64, column int, format string, args ...any) error {
	problems := new(row.Problems)
	problems.Add(row.Problem{Place: s.place(line, column), Message: fmt.Sprintf(format, args...)})
	return problems
}

// collect adds an error to the problems if it is made of them, and else
// returns it.
func collect(problems *row.Problems, err error) error {
	if found, ok := errors.AsType[*row.Problems](err); ok {
		problems.Merge(found)
		return nil
	}
	return err
}

// fail puts the sheet's name before an error of its format.
func (s *sheet) fail(err error) error {
	if _, placed := errors.AsType[*row.Problems](err); placed || err == nil {
		return err
	}
	if s.Nameless {
		return fmt.Errorf("%s: %w", s.File, err)
	}
	return fmt.Errorf("%s: %s: %w", s.File, s.Name, err)
}

// each calls do with the rows that are not blank, until it returns false.
func (s *sheet) each(ctx context.Context, do func(line int64, cells []row.Value) (bool, error)) ([]grid.Range, error) {
	cursor, err := s.Open(ctx, grid.Pass{})
	if err != nil {
		return nil, s.fail(err)
	}
	err = grid.Each(ctx, cursor, func(line int64, cells []row.Value) (bool, error) {
		if s.hasGrid() && !slices.ContainsFunc(cells, isFilled) {
			return true, nil
		}
		return do(line, cells)
	})
	return cursor.Merged(), s.fail(errors.Join(err, cursor.Close()))
}

// isFilled reports whether a cell shows anything.
func isFilled(v row.Value) bool {
	if v.Kind() != row.Text {
		return !v.IsNull()
	}
	return trim(v.Text()) != ""
}

// trim is strings.TrimSpace, quick for text that needs none.
func trim(text string) string {
	if text != "" && text[0]-'!' < 0x5f && text[len(text)-1]-'!' < 0x5f {
		return text
	}
	return strings.TrimSpace(text)
}

// clean applies the words for NULL, and undoes an export's escapes.
func (s *sheet) clean(cells []row.Value, escapes bool) {
	if nulls := s.settings.Null; len(nulls) > 0 && !s.OwnNulls {
		for i, cell := range cells {
			if text := cell.String(); slices.Contains(nulls, text) || slices.Contains(nulls, trim(text)) {
				cells[i] = row.Value{}
			}
		}
	}
	if escapes {
		for i, cell := range cells {
			if text := cell.Text(); len(text) > 1 && (text[0] == '"' || text[0] == '\\') && cell.Kind() == row.Text {
				cells[i] = grid.Unescape(text)
			}
		}
	}
}
