package sync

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

// rejects is the rows that a load leaves out. A nil one has none.
type rejects struct {
	options *Options
	// reasons holds each row's problems, by its table in the target and its place.
	reasons map[string]map[row.Place][]row.Problem
	all     row.Problems
	rows    int
	// removed holds the rows that the latest pass left out.
	removed map[*tableFeed][]Rejected
}

func newRejects(options *Options) *rejects {
	return &rejects{options: options, reasons: map[string]map[row.Place][]row.Problem{}, all: row.Problems{Limit: options.ProblemLimit}}
}

// add rejects the rows of the problems. It fails if that would not solve them,
// or if there are too many.
func (r *rejects) add(problems *row.Problems) error {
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
	if r.rows > r.options.MaxRejects {
		return fmt.Errorf("more than %s would be rejected, which is the limit of --max-rejects:\n%w", names.Count(r.options.MaxRejects, "row"), r.all.Err())
	}
	return nil
}

func (r *rejects) count(t *tableFeed) int64 {
	if r == nil {
		return 0
	}
	return int64(len(r.reasons[t.load.Table.ID().String()]))
}

func (r *rejects) startPass() {
	if r != nil {
		r.removed = map[*tableFeed][]Rejected{}
	}
}

// remove takes the rejected rows out of a batch of the source's.
func (r *rejects) remove(t *tableFeed, batch *row.Batch, deliver bool) (err error) {
	if r.count(t) == 0 {
		return nil
	}
	reasons := r.reasons[t.load.Table.ID().String()]
	batch.Keep(func(i int) bool {
		place := batch.Place(i, -1)
		if reasons[place] == nil {
			return true
		}
		rejected := Rejected{Table: t.source, Columns: t.rows.Columns, Values: slices.Clone(batch.Row(i)), Place: place, Problems: reasons[place]}
		r.removed[t] = append(r.removed[t], rejected)
		if deliver && err == nil {
			err = r.options.Reject(rejected)
		}
		return false
	})
	return err
}

// removedFrom returns a table's rejected rows, which a mirror must keep.
func (r *rejects) removedFrom(t *tableFeed) (row.Reader, error) {
	if r.count(t) == 0 {
		return row.FromRows(nil), nil
	}
	var rows [][]row.Value
	for _, rejected := range r.removed[t] {
		for _, rule := range t.cells {
			key, err := rule.apply(rejected.Values[rule.position])
			if slices.Contains(t.load.Key, rule.column.Name) && (err != nil || key.IsNull()) {
				return nil, fmt.Errorf("%s is rejected and has no usable key, so a mirror cannot tell which stored row to keep for it", rejected.Place)
			}
		}
		rows = append(rows, rejected.Values)
	}
	return row.FromRows(nil, rows...), nil
}
