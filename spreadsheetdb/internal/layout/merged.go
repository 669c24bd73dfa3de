package layout

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// A merger gives the cells that a merged range hides their values, row by row.
type merger struct {
	table *Table
	// ahead holds the ranges that have not been reached, and open those that may cover the next row.
	ahead []grid.Range
	open  []openRange
	// doubtful holds the ranges whose number may be meant once or for each cell.
	doubtful []grid.Range
}

type openRange struct {
	grid.Range
	value row.Value
}

func (m *merger) fill(line int64, values []row.Value) []row.Value {
	for ; len(m.ahead) > 0 && m.ahead[0].Top <= line; m.ahead = m.ahead[1:] {
		next := openRange{Range: m.ahead[0]}
		if next.Top == line && next.Left <= len(values) {
			next.value = values[next.Left-1]
		}
		m.open = append(m.open, next)
	}
	m.open = slices.DeleteFunc(m.open, func(area openRange) bool { return area.Bottom < line })
	for _, area := range m.open {
		for column := area.Left - 1; column < min(area.Right, max(len(m.table.Names), len(values))); column++ {
			if line > area.Top || column >= area.Left {
				values = grid.Put(values, column, m.hidden(area, column))
			}
		}
	}
	return values
}

// hidden returns the value of a cell that a range hides. Text belongs to each row, and to the first of several columns.
func (m *merger) hidden(area openRange, column int) row.Value {
	t := m.table
	switch {
	case column >= len(t.Names) || t.Names[column] == "" || t.Settings.Merged == reading.MergeFirst:
		return row.Value{}
	case t.Settings.Merged == reading.MergeFill:
		return area.value
	}
	// A year in the first column is a label, which nobody adds up.
	isLabel := isYear(area.value) && !slices.ContainsFunc(t.Names[:area.Left-1], func(name string) bool { return name != "" })
	if _, isNumber := cells.Number(area.value, &t.Settings); isNumber && !isLabel {
		if len(m.doubtful) == 0 || m.doubtful[len(m.doubtful)-1] != area.Range {
			m.doubtful = append(m.doubtful, area.Range)
		}
		return row.Value{}
	}
	if column >= area.Left {
		return row.Value{}
	}
	return area.value
}

// refuseMerged reports the ranges that reach into some of the columns, from 1, or into any if that is nil.
func (t *Table) refuseMerged(problems *row.Problems, areas []grid.Range, columns []int, why string) {
	seen := map[grid.Range]bool{}
	for _, area := range areas {
		reaches := func(column int) bool { return column >= area.Left && column <= area.Right }
		if seen[area] || columns != nil && !slices.ContainsFunc(columns, reaches) {
			continue
		}
		seen[area] = true
		place := t.Sheet.Place(area.Top, area.Left-1)
		place.Row = 0 // rejecting one row would leave the others with their blanks
		problems.Add(row.Problem{Place: place, Message: fmt.Sprintf(
			"the cells %s are merged, and %s; use --merged fill to give each the value, or --merged first to load it once", area, why)})
	}
}

// mergedRows returns the ranges that hide a cell of the table's rows, from the top down.
func (t *Table) mergedRows(areas []grid.Range) []grid.Range {
	var found []grid.Range
	for _, area := range areas {
		inRows := area.Top > t.Header.Last && area.Top >= t.block.Top && !t.isPastEnd(area.Top)
		if inRows && area.Left <= len(t.Names) && area.Left >= t.block.Left && area.Right >= area.Left {
			found = append(found, area)
		}
	}
	slices.SortStableFunc(found, func(a, b grid.Range) int { return int(a.Top - b.Top) })
	return found
}
