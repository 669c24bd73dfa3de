package xlsx

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// Cell is a line and a column of a sheet, both from 1.
type Cell struct {
	Line   int64
	Column int
}

func (c Cell) String() string { return grid.CellName(c.Column, c.Line) }

func (c Cell) compare(other Cell) int {
	return cmp.Or(cmp.Compare(c.Line, other.Line), c.Column-other.Column)
}

func (c Cell) area() grid.Range {
	return grid.Range{Top: c.Line, Bottom: c.Line, Left: c.Column, Right: c.Column}
}

// ParseCell returns the first cell of a reference, or the zero one.
func ParseCell(reference string) Cell {
	area := areaOf(reference)
	return Cell{area.Top, area.Left}
}

// parseReference returns the column and row of `B7`, or zeros.
func parseReference(reference []byte) (column int, line int64) {
	letters := 0
	for ; letters < min(len(reference), 4) && reference[letters]|0x20-'a' < 26; letters++ {
		column = column*26 + int(reference[letters]|0x20-'a') + 1
	}
	number, ok := xmlscan.Number(reference[letters:])
	if !ok && letters < len(reference) {
		return 0, 0
	}
	return column, int64(number)
}

// areaOf reads `B2:C4`, or one cell.
func areaOf(reference string) (area grid.Range) {
	from, to, _ := strings.Cut(strings.ReplaceAll(reference, "$", ""), ":")
	area.Left, area.Top = parseReference([]byte(from))
	area.Right, area.Bottom = parseReference([]byte(cmp.Or(to, from)))
	return area
}

func cellRange(sheet string, column int, top, bottom int64) string {
	return fmt.Sprintf("%s!$%s$%d:$%[2]s$%[4]d", quoteSheet(sheet), row.ColumnLetters(column), top, bottom)
}

func quoteSheet(name string) string { return "'" + strings.ReplaceAll(name, "'", "''") + "'" }
