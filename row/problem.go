package row

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
)

// Origin is where a run of rows comes from: a sheet of a file, or a table of a
// database. Batches share it by pointer, and it does not change.
type Origin struct {
	// File is the file or database as the user named it, with no password.
	File  string
	Sheet string
	// Cells holds, for each column of the batch, its column in the sheet from
	// 1, or 0 if it has none. It is nil where there is no grid.
	Cells []int
}

// Place returns the place of a column of the batch, or with -1 of the row.
func (o *Origin) Place(line int64, column int) Place {
	if o == nil {
		return Place{Row: line}
	}
	place := Place{File: o.File, Sheet: o.Sheet, Row: line}
	if column >= 0 && column < len(o.Cells) && o.Cells[column] > 0 {
		place.Cell = ColumnLetters(o.Cells[column]) + strconv.FormatInt(line, 10)
	}
	return place
}

// ColumnLetters is a spreadsheet's name for a column counted from 1: A, Z, AA.
func ColumnLetters(column int) string {
	letters := ""
	for ; column > 0; column = (column - 1) / 26 {
		letters = string(rune('A'+(column-1)%26)) + letters
	}
	return letters
}

// Place is a cell or a row of a source.
type Place struct {
	File  string `json:"file,omitempty"`
	Sheet string `json:"sheet,omitempty"`
	Row   int64  `json:"row,omitempty"`
	Cell  string `json:"cell,omitempty"`
}

// String is `shop.xlsx: orders!E1042` or `shop.json: orders row 7`.
func (p Place) String() string {
	within := p.Sheet
	if p.Cell != "" {
		within += "!" + p.Cell
	} else if p.Row > 0 {
		within = strings.TrimSpace(fmt.Sprintf("%s row %d", p.Sheet, p.Row))
	}
	if p.File == "" || within == "" {
		return p.File + within
	}
	return p.File + ": " + within
}

// Problem is a bad cell or row.
type Problem struct {
	Place
	Table  string `json:"table,omitempty"`
	Column string `json:"column,omitempty"`
	// Value is the canonical text of the value; Message quotes it too.
	Value   string `json:"value,omitempty"`
	Message string `json:"message"`
	// Cause is what the problem shares with the others of its [Group]. It may be empty.
	Cause string `json:"-"`
	// Remedy, if set, names the option that lets such values in.
	Remedy string `json:"remedy,omitempty"`
}

func (p Problem) Error() string {
	where := cmp.Or(p.String(), p.Table)
	if p.Column != "" {
		where += " (" + p.Column + ")"
	}
	return where + ": " + p.Message
}

// longestValue is how many characters of its value, and of its message, a listed problem keeps.
const longestValue = 1000

// DefaultProblemLimit is how many problems are kept unless a caller says otherwise.
const DefaultProblemLimit = 100

// Problems is the error for bad rows. It counts them all and keeps the first.
type Problems struct {
	List  []Problem
	Total int64
	// Limit bounds List; 0 means [DefaultProblemLimit].
	Limit int
	// Groups count the problems by column and cause, so that many of one kind hide no other.
	Groups []*Group
	// Grouped makes the error's text give the groups in place of the list.
	Grouped bool
	// Each, if set, is given every problem, whether or not List has room for it.
	Each func(Problem)

	byID map[groupID]*Group
}

// Room is how many more problems List takes.
func (ps *Problems) Room() int { return cmp.Or(ps.Limit, DefaultProblemLimit) - len(ps.List) }

// Add counts a problem, and keeps it if there is room.
func (ps *Problems) Add(p Problem) {
	ps.Total++
	ps.addToGroup(p)
	if ps.Each != nil {
		ps.Each(p.abridged())
	}
	if ps.Room() > 0 {
		ps.List = append(ps.List, p.abridged())
	}
}

func (p Problem) abridged() Problem {
	p.Value = names.Abridge(p.Value, longestValue)
	p.Message = names.Abridge(p.Message, longestValue)
	return p
}

// Merge adds the problems of other. If that has an Each of its own, they are not given to this one's.
func (ps *Problems) Merge(other *Problems) {
	ps.Grouped = ps.Grouped || other.Grouped
	if other.Groups == nil { // it was not made by Add
		for _, p := range other.List {
			ps.Add(p)
		}
		ps.Total += other.Total - int64(len(other.List))
		return
	}
	if ps.Each != nil && other.Each == nil {
		for _, p := range other.List {
			ps.Each(p)
		}
	}
	ps.List = append(ps.List, other.List[:min(len(other.List), max(ps.Room(), 0))]...)
	ps.Total += other.Total
	for _, theirs := range other.Groups {
		if group := ps.groupOf(theirs.Samples[0]); group != nil {
			group.Count += theirs.Count
			group.Samples = append(group.Samples, theirs.Samples[:min(len(theirs.Samples), samplesInGroup-len(group.Samples))]...)
		}
	}
}

// Err returns ps in the order of its places, or nil if there are no problems.
func (ps *Problems) Err() error {
	if ps.Total == 0 {
		return nil
	}
	slices.SortStableFunc(ps.List, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Sheet, b.Sheet), cmp.Compare(a.Row, b.Row),
			cmp.Compare(len(a.Cell), len(b.Cell)), cmp.Compare(a.Cell, b.Cell))
	})
	return ps
}

// Error lists the problems, one a line.
func (ps *Problems) Error() string {
	var lines []string
	more := ps.Total
	if ps.Grouped {
		for _, group := range ps.Groups {
			lines = append(lines, group.lines()...)
			more -= group.Count
		}
	} else {
		for _, p := range ps.List {
			lines = append(lines, p.Error())
			more--
		}
	}
	if more > 0 {
		lines = append(lines, "... and "+names.Number(more)+" more")
	}
	if !ps.Grouped {
		lines = append(lines, ps.unlistedLines()...)
	}
	return strings.Join(lines, "\n")
}
