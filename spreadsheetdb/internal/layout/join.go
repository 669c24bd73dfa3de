package layout

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// join returns the header of each column in some rows, up to the last column that has one. The name of a group comes
// before the names below it.
func (f *finder) join(first, last int) []string {
	header := f.rows[first : last+1]
	width := 0
	for _, r := range header {
		width = max(width, len(r.cells))
	}
	texts := make([][]string, len(header))
	for i, r := range header {
		texts[i] = make([]string, width)
		for _, column := range r.columns {
			texts[i][column] = f.headerText(r.cells[column])
		}
	}
	joined := texts[0]
	if len(header) > 1 {
		f.spreadGroups(header, texts)
		joined = make([]string, width)
		for column := range joined {
			joined[column] = joinColumn(texts, column)
		}
	}
	for len(joined) > 0 && joined[len(joined)-1] == "" {
		joined = joined[:len(joined)-1]
	}
	return joined
}

// spreadGroups writes the name of each group over all its columns. That is those that its cell is merged across or, in
// a row with no such cell, those with a name below, up to the next group.
func (f *finder) spreadGroups(header rows, texts [][]string) {
	hasNameBelow := func(i, column int) bool {
		return slices.ContainsFunc(header[i+1:], func(r headRow) bool { return r.fills(column) })
	}
	for i, r := range header {
		groups := slices.DeleteFunc(slices.Clone(f.merged()), func(area grid.Range) bool {
			return area.Top != r.line || area.Left == area.Right
		})
		for column := 1; column < len(texts[i]); column++ {
			if texts[i][column] != "" || !hasNameBelow(i, column) {
				continue
			}
			at := slices.IndexFunc(groups, func(area grid.Range) bool { return area.Has(r.line, column+1) })
			sameGroupAbove := i == 0 || texts[i-1][column] == texts[i-1][column-1]
			if at >= 0 {
				texts[i][column] = texts[i][groups[at].Left-1]
			} else if len(groups) == 0 && sameGroupAbove && hasNameBelow(i, column-1) {
				texts[i][column] = texts[i][column-1]
			}
		}
	}
}

func joinColumn(texts [][]string, column int) string {
	var parts []string
	for _, line := range texts {
		if part := strings.Join(strings.Fields(line[column]), " "); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(slices.Compact(parts), " ")
}
