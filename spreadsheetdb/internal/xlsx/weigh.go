package xlsx

import (
	"context"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// A weight is what excelize would hold of a workbook, in cells. It fills in the
// empty ones, so a small file can take any amount of memory.
type weight struct {
	// padded counts each row up to its last cell.
	padded int64
	// largestRange is the most that a formula reads at once.
	largestRange int64
}

var rangePattern = regexp.MustCompile(cellPattern + ":" + cellPattern)

func weigh(ctx context.Context, archive *input.Archive) (w weight, err error) {
	var extent Cell
	var ranges []grid.Range
	var text []byte
	for _, part := range archive.Parts() {
		if !strings.HasSuffix(part, ".xml") || !strings.Contains(part, "sheet") && !strings.Contains(part, "workbook") {
			continue
		}
		width := 0
		err := xmlscan.EachElement(ctx, archive, part, func(s *xmlscan.Scanner) {
			switch {
			case s.Is("row"):
				width = 0
			case s.Is("c"):
				column, line := parseReference(s.Raw("r"))
				column = max(column, width+1)
				w.padded, width = w.padded+int64(column-width), column
				extent = Cell{max(extent.Line, line), max(extent.Column, column)}
			case s.Is("f") || s.Is("definedName"):
				text = s.AppendContent(text[:0])
				for _, reference := range rangePattern.FindAll(text, -1) {
					ranges = append(ranges, areaOf(string(reference)))
				}
			}
		})
		if err != nil {
			return w, err
		}
	}
	w.largestRange = extent.Line * int64(extent.Column) // as A:Z or 1:9 may
	for _, r := range ranges {
		// excelize ends a range that runs to the sheet's edge at its last cell.
		if r.Bottom == excelize.TotalRows {
			r.Bottom = extent.Line
		}
		if r.Right == excelize.MaxColumns {
			r.Right = extent.Column
		}
		height, width := max(r.Bottom-r.Top, r.Top-r.Bottom)+1, max(r.Right-r.Left, r.Left-r.Right)+1
		w.largestRange = max(w.largestRange, height*int64(width))
	}
	return w, nil
}
