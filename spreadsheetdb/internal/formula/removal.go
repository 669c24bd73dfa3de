package formula

import (
	"cmp"
	"slices"
	"strings"
)

// Removal is the deleting of some lines and some columns of a sheet, each in order, or of the whole sheet.
type Removal struct {
	Sheet   string
	Lines   []int64
	Columns []int
	Whole   bool
}

// Span returns what is left of a run of lines or of columns. If nothing is, from is greater than to.
func Span[N int | int64](removed []N, first, last N) (from, to N) {
	before, _ := slices.BinarySearch(removed, first)
	through, _ := slices.BinarySearch(removed, last+1)
	return first - N(before), last - N(through)
}

// Shrink returns what is left of a reference to the sheet, and whether anything is.
func (r *Removal) Shrink(reference Reference) (Reference, bool) {
	from := &reference.From
	to := &reference.To
	from.Line, to.Line = Span(r.Lines, from.Line, to.Line)
	from.Column, to.Column = Span(r.Columns, from.Column, to.Column)
	return reference, !r.Whole && from.Line <= to.Line && from.Column <= to.Column
}

// Follow returns a formula of a sheet as it reads afterwards, and any reference of which nothing is left.
func (r *Removal) Follow(sheet, formula string) (rewritten, lost string) {
	rewritten = Rewrite(formula, func(old Reference) Reference {
		if !strings.EqualFold(cmp.Or(old.Sheet, sheet), r.Sheet) {
			return old
		}
		left, stays := r.Shrink(old)
		if !stays {
			lost = old.String()
			return old
		}
		return left
	})
	return rewritten, lost
}
