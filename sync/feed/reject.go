package feed

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Rejected is a bad row that a load left out.
type Rejected struct {
	// Table and Columns are as the source names them.
	Table   schema.Name
	Columns []string
	// Values are as the source gave them, before conversion.
	Values   []row.Value
	Place    row.Place
	Problems []row.Problem
}

// Rejects is the rows that a load leaves out. A nil one has none.
type Rejects struct {
	most int
	// reasons holds each row's problems, by its table in the target and its place.
	reasons map[string]map[row.Place][]row.Problem
	all     row.Problems
	rows    int
}

// NewRejects returns an empty set, which takes at most so many rows.
func NewRejects(most, problemLimit int) *Rejects {
	return &Rejects{most: most, reasons: map[string]map[row.Place][]row.Problem{}, all: row.Problems{Limit: problemLimit}}
}

// Add rejects the rows of the problems. It fails if that would not solve them,
// or if there are too many.
func (r *Rejects) Add(problems *row.Problems) error {
	before := r.rows
	for _, problem := range problems.List {
		place := problem.Place
		place.Cell = ""
		if place.Row == 0 {
			continue // a stored row, which may be in the way only of rows that are now left out
		}
		if r.reasons[problem.Table] == nil {
			r.reasons[problem.Table] = map[row.Place][]row.Problem{}
		}
		reasons := r.reasons[problem.Table]
		if reasons[place] == nil {
			r.rows++
		}
		reasons[place] = append(reasons[place], problem)
	}
	if r.rows == before {
		return problems
	}
	r.all.Merge(problems)
	if r.rows > r.most {
		return fmt.Errorf("more than %s would be rejected, which is the limit of --max-rejects:\n%w",
			names.Count(r.most, "row"), r.all.Err())
	}
	return nil
}

func (r *Rejects) count(t *Table) int {
	if r == nil {
		return 0
	}
	return len(r.reasons[t.name()])
}

// remove takes the rejected rows out of a batch of the source's, and appends them to removed.
func (r *Rejects) remove(t *Table, batch *row.Batch, removed []Rejected) []Rejected {
	if r.count(t) == 0 {
		return removed
	}
	reasons := r.reasons[t.name()]
	batch.Keep(func(i int) bool {
		place := batch.Place(i, -1)
		if reasons[place] == nil {
			return true
		}
		removed = append(removed, Rejected{
			Table: t.Source, Columns: t.rows.Columns, Values: slices.Clone(batch.Row(i)), Place: place, Problems: reasons[place],
		})
		return false
	})
	return removed
}

// keyedRows returns rejected rows for a mirror, which keeps the stored rows with their keys.
func (t *Table) keyedRows(rejected []Rejected) (row.Reader, error) {
	var rows [][]row.Value
	for _, r := range rejected {
		for _, rule := range t.cells {
			key, err := rule.apply(r.Values[rule.position])
			if slices.Contains(t.Load.Key, rule.column.Name) && (err != nil || key.IsNull()) {
				return nil, fmt.Errorf("%s is rejected and has no usable key, so a mirror cannot tell which stored row to keep for it",
					r.Place)
			}
		}
		rows = append(rows, r.Values)
	}
	return row.FromRows(nil, rows...), nil
}
