package spreadsheetdb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// lookAhead is how many filled rows a header is looked for in.
const lookAhead = 40

// A header is the names of a sheet's columns.
type header struct {
	// line is 0 if the names are in no row.
	line int64
	// names has "" for a column with none, and ends with the last that has one.
	names []string
	// empty is set for a sheet with no rows at all.
	empty   bool
	escapes bool
	// fewest and most bound the fields in a row of delimited text.
	fewest, most int
	// gaps lists the columns, before the last name, that must be empty.
	gaps []int
	// unnamed lists the columns that have no name, and values in the first rows.
	unnamed []int
	// tolerated holds the unnamed columns that have been reported as skipped.
	tolerated map[int]bool
	// titleLine is the first filled row above the header, or 0.
	titleLine int64
}

// A headRow is one of the first rows of a sheet.
type headRow struct {
	line  int64
	cells []row.Value
}

// findHeader returns the header of a sheet that should have the wanted columns.
func (s *sheet) findHeader(ctx context.Context, wanted []string, escapes bool) (*header, error) {
	s.mutex.Lock()
	guessed := s.guessed
	s.mutex.Unlock()
	if guessed != nil {
		clone := *guessed
		return &clone, nil
	}
	h, _, err := s.readHeader(ctx, wanted, escapes)
	return h, err
}

// readHeader also returns the first rows, from the header's on.
func (s *sheet) readHeader(ctx context.Context, wanted []string, escapes bool) (*header, []headRow, error) {
	h := &header{escapes: escapes}
	if s.Shape == grid.Objects {
		keys := make([]row.Value, len(s.Keys))
		for i, key := range s.Keys {
			keys[i] = row.NewText(key)
		}
		h.empty = len(keys) == 0
		return h, nil, s.name(h, keys, nil)
	}
	given := int64(s.settings.HeaderRow)
	var rows []headRow
	_, err := s.each(ctx, func(line int64, cells []row.Value) (bool, error) {
		h.titleLine = cmp.Or(h.titleLine, line)
		if line >= given {
			rows = append(rows, headRow{line, slices.Clone(cells)})
		}
		return len(rows) < lookAhead, nil
	})
	switch h.empty = h.titleLine == 0; {
	case err != nil || h.empty:
		return h, nil, err
	case s.settings.NoHeader:
		h.titleLine = 0
		return h, rows, s.name(h, positionalNames(rows, wanted), rows)
	case given > 0 && (rows == nil || rows[0].line != given):
		return nil, nil, s.problem(given, -1, "--header-row names this row, but it is empty")
	case given == 0 && s.hasGrid():
		rows = rows[chooseHeader(rows, wanted):]
	}
	if h.line = rows[0].line; h.titleLine == h.line {
		h.titleLine = 0
	}
	return h, rows, s.name(h, rows[0].cells, rows[1:])
}

func positionalNames(rows []headRow, wanted []string) []row.Value {
	width := 0
	for _, r := range rows {
		for at, cell := range r.cells {
			if !cell.IsNull() || at < len(wanted) {
				width = max(width, at+1)
			}
		}
	}
	if wanted != nil {
		width = len(wanted)
	}
	cells := make([]row.Value, width)
	for at := range cells {
		cells[at] = row.NewText(positionalName(at))
		if wanted != nil {
			cells[at] = row.NewText(wanted[at])
		}
	}
	return cells
}

func positionalName(column int) string {
	return "column_" + strings.ToLower(row.ColumnLetters(column+1))
}

// name fills in the header from its cells and the first rows below it.
func (s *sheet) name(h *header, cells []row.Value, below []headRow) error {
	for at, cell := range cells {
		if cell.Kind() == row.Invalid {
			return s.problem(h.line, at, "the header %s is not a name", cell.Quoted())
		} else if isFilled(cell) {
			if h.escapes && cell.Kind() == row.Text {
				cell = grid.Unescape(cell.Text())
			}
			h.names = append(append(h.names, make([]string, at-len(h.names))...), strings.Clone(cell.String()))
		}
	}
	for at, name := range h.names {
		if name == "" {
			h.gaps = append(h.gaps, at)
		}
	}
	shortest := grid.MaxColumns
	for _, r := range below {
		shortest = min(shortest, len(r.cells))
		for at, cell := range r.cells {
			if (at >= len(h.names) || h.names[at] == "") && isFilled(cell) {
				h.unnamed = append(h.unnamed, at)
			}
		}
	}
	slices.Sort(h.unnamed)
	h.unnamed = slices.Compact(h.unnamed)
	h.most = grid.MaxColumns
	if s.Shape == grid.Fields {
		// A delimiter may end every row, but not just some: there it means that a
		// field has been split.
		h.fewest, h.most = len(h.names), len(cells)
		if len(below) > 0 {
			h.most = max(h.most, shortest)
		}
	}
	return nil
}

// fault says what is wrong with the shape of a row, or returns "". It follows
// one of the row's values in a message.
func (h *header) fault(cells []row.Value) string {
	if len(cells) <= len(h.names) && len(cells) >= h.fewest && h.gaps == nil {
		return ""
	}
	stray := -1
	for at := len(cells) - 1; at >= 0; at-- {
		if (at >= len(h.names) || h.names[at] == "") && isFilled(cells[at]) && !h.tolerated[at] {
			stray = at
		}
	}
	counts := func() string {
		return fmt.Sprintf("is in a line of %s, where the header has %d", names.Count(len(cells), "field"), len(h.names))
	}
	switch {
	case len(cells) < h.fewest:
		return counts() + "; is the line cut short?"
	case h.fewest > 0 && stray >= len(h.names):
		return counts() + fmt.Sprintf(" (the next is %s); quote a field that has the delimiter in it, or check --delimiter", cells[stray].Quoted())
	case len(cells) > h.most:
		return counts() + "; quote a field that has the delimiter in it"
	case stray >= 0:
		return fmt.Sprintf("is in a row that has %s in column %s, which has no header", cells[stray].Quoted(), row.ColumnLetters(stray+1))
	default:
		return ""
	}
}

// title names the filled rows above the header, or is "".
func (h *header) title() string {
	switch h.titleLine {
	case 0:
		return ""
	case h.line - 1:
		return fmt.Sprintf("row %d (above the header)", h.titleLine)
	default:
		return fmt.Sprintf("rows %d-%d (above the header)", h.titleLine, h.line-1)
	}
}

// checkMerged refuses a merged range that hides one of the columns, from 1, in
// the rows of data. Whether its value is meant for each cell cannot be known.
func (s *sheet) checkMerged(merged []grid.Range, columns []int, first, last int64) error {
	var problems row.Problems
	for _, r := range merged {
		hides := func(column int) bool {
			return column >= r.Left && column <= r.Right && (column > r.Left || r.Bottom > r.Top)
		}
		if r.Bottom >= first && r.Top <= last && first > 0 && slices.ContainsFunc(columns, hides) {
			place := s.place(r.Top, r.Left-1)
			place.Row = 0 // rejecting one row would leave the others with their blanks
			problems.Add(row.Problem{
				Place:   place,
				Message: fmt.Sprintf("the cells %s are merged, so only the first has a value; unmerge them and fill in each", r),
			})
		}
	}
	return problems.Err()
}
