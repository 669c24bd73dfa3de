package book

import (
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/survey"
)

// nameLimits holds the most bytes that PostgreSQL and MySQL allow in a name.
var nameLimits = []int{63, 64}

// A headerIndex finds the columns of a sheet for those of a table.
type headerIndex struct {
	view *view
	// written has the headers as they are, and distinct with a name of its own for each column.
	written, distinct, wanted *nameIndex
	// shortened has the headers that are too long for an engine, by the names that they get there.
	shortened map[string]int
}

func newHeaderIndex(v *view, table *schema.Table) *headerIndex {
	x := &headerIndex{view: v, written: indexOf(v.Written), distinct: indexOf(v.Names), wanted: indexOf(table.ColumnNames())}
	x.shortened = map[string]int{}
	for at, name := range v.Names {
		for _, limit := range nameLimits {
			if len(name) > limit {
				x.shortened[names.Fold(names.Fit(survey.Tidy(name), limit))] = at
			}
		}
	}
	return x
}

// find returns the sheet's columns, from 0, that have a name or one of its aliases.
func (x *headerIndex) find(name string, aliases []string) []int {
	found := x.written.claim(name, x.wanted)
	// Of several equal headers the first keeps the name, if the others are known by theirs.
	if len(found) > 1 && (x.view.inference != nil || x.wanted.find(x.view.Names[found[1]]) != nil) {
		found = found[:1]
	}
	if len(found) == 0 {
		found = x.distinct.claim(name, x.wanted)
	}
	if at, isShortened := x.shortened[names.Fold(name)]; isShortened && len(found) == 0 {
		found = []int{at}
	}
	for _, alias := range aliases {
		found = slices.Concat(found, x.distinct.find(alias))
	}
	return slices.Compact(found)
}
