// Package layout finds the table on a sheet: its header, the names of its columns, and which rows are its own.
package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// Request is what is known of a table before its sheet is looked at.
type Request struct {
	Sheet    *grid.Sheet
	Settings reading.Settings
	// ColumnSettings returns the settings for a column. It is nil if no column has its own.
	ColumnSettings func(name string) reading.Settings
	// ExcelTable is the only one on the sheet, or nil.
	ExcelTable *grid.Area
	// Wanted names the columns that the table should have, if that is known.
	Wanted []string
	// Escapes is set if the cells were written with [grid.Escape].
	Escapes bool
	// Literal takes every row below the header for data, as in a sheet that a program wrote.
	Literal bool
	// KeepsTotal takes a last row that adds up the others for data.
	KeepsTotal bool
}

// Table is the layout of a table on its sheet. It does not change once it is returned. Its slices of columns go by
// the sheet's own columns, from 0.
type Table struct {
	Request
	// Header is zero if the names are in no row.
	Header reading.Lines
	// Written holds the headers as they are written, and "" where there is none.
	Written []string
	// Names has a name of its own for each column with a header or with values, and "" for the others.
	Names []string
	// Columns holds the settings of each column.
	Columns []*reading.Settings
	// Empty is set for a sheet with no rows at all.
	Empty bool
	// Doubt is why the header should not be trusted, unless its names are known to be right.
	Doubt error
	// LeftOut names what the sheet holds besides the table.
	LeftOut []string
	// Subtotals holds the lines of the rows that are labelled as totals, and are read as data.
	Subtotals []int64

	// block bounds the table. A side that is 0 is open.
	block grid.Range
	// In delimited text, the header has so many fields, and a row from fewest to most.
	fields, fewest, most int
	// head is the first rows below the header.
	head rows

	// The rest is learned from a pass over all the rows, after which scanned is set.
	scanned bool
	// merged holds the merged ranges below the header, from the top down.
	merged []grid.Range
	// repeats holds the lines that say the header again.
	repeats []int64
	// below says what follows the last row, and beside is set if there are cells outside an Excel table.
	below  string
	beside bool
}

// name gives each header a name of its own, and one to each of some columns that have no header.
func (t *Table) name(unnamed []int) {
	t.Names = slices.Clone(t.Written)
	for _, column := range unnamed {
		t.Names = append(t.Names, make([]string, max(column+1-len(t.Names), 0))...)
		t.Names[column] = positionalName(column)
	}
	t.Written = append(slices.Clip(t.Written), make([]string, len(t.Names)-len(t.Written))...)
	taken := make(map[string]bool, len(t.Names))
	var clashing []int
	for column, name := range t.Names {
		if key := names.Fold(name); name != "" && taken[key] {
			clashing = append(clashing, column)
		} else {
			taken[key] = true
		}
	}
	counts := map[string]int{}
	for _, column := range clashing {
		base := strings.TrimSpace(t.Names[column])
		for key := names.Fold(base); taken[names.Fold(t.Names[column])]; {
			counts[key]++
			t.Names[column] = fmt.Sprintf("%s_%d", base, counts[key]+1)
		}
		taken[names.Fold(t.Names[column])] = true
	}
	t.Columns = make([]*reading.Settings, len(t.Names))
	for column, name := range t.Names {
		t.Columns[column] = &t.Settings
		if t.ColumnSettings != nil && name != "" {
			t.Columns[column] = new(t.ColumnSettings(name))
		}
	}
}

// unnamed lists the columns that have values and no header.
func (t *Table) unnamed() []int {
	var columns []int
	for column, name := range t.Names {
		if name != "" && t.Written[column] == "" {
			columns = append(columns, column)
		}
	}
	return columns
}

func positionalName(column int) string {
	return "column_" + strings.ToLower(row.ColumnLetters(column+1))
}

// linesName is `row 3` or `rows 3-4`.
func linesName(first, last int64) string {
	if first == last {
		return fmt.Sprintf("row %d", first)
	}
	return fmt.Sprintf("rows %d-%d", first, last)
}

// Below says what follows the table's last row on the sheet, or is "".
func (t *Table) Below() string {
	if t.below == "" && t.block.Bottom > 0 {
		return "the end of its range"
	}
	return t.below
}

// EndsInTotal reports whether a last row that adds up the others is left out.
func (t *Table) EndsInTotal() bool { return t.below == aTotal }

const aTotal = "a total"

// SharesLines reports whether the table's lines may hold cells that are not its own.
func (t *Table) SharesLines() bool {
	return t.beside || t.Settings.Range.Left > 1 || t.Settings.Range.Right > 0
}

// IsPlain reports whether the table is one row of headers over its rows, with nothing that had to be interpreted.
func (t *Table) IsPlain() bool {
	first := min(1, len(t.Names)) // data frames are saved with no header over their labels
	return t.Header.First == t.Header.Last && slices.Equal(t.Names[first:], t.Written[first:]) && !t.HasMerged() && !t.EndsInTotal()
}

// HasMerged reports whether any cells of the rows are merged.
func (t *Table) HasMerged() bool { return len(t.merged) > 0 }
