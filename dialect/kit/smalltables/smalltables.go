// Package smalltables reads the small tables of a snapshot in one round trip, when the first of them is opened.
package smalltables

import (
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	// MostRows and MostBytes are the most that the catalog may estimate for a small table.
	MostRows  = 1000
	MostBytes = 1 << 20
	// fewest is how many tables make it worth reading them together.
	fewest = 3
)

// Group is the small tables of one snapshot.
type Group struct {
	// Fetch runs the query of each table, and calls [Table.Add] for each row. If it reports
	// false, the tables are read one by one, which finds the one that is at fault.
	Fetch  func(ctx context.Context, tables []*Table) (ok bool, err error)
	tables []*Table
	// held counts the tables whose rows are waiting to be opened.
	held int
}

// Table is one whose rows may be few.
type Table struct {
	// Query selects the rows, and can take a LIMIT.
	Query   string
	Stored  *schema.Table
	Columns []*schema.Column
	Origin  *row.Origin

	// rows is nil unless they have been fetched and not yet opened.
	rows  *row.Batch
	bytes int
	// opened counts the passes over the table.
	opened int
	// large is set once the table has turned out to need a reader of its own.
	large bool
}

// Add makes the rows of a table come from the group, if they turn out to be few.
func (g *Group) Add(t *Table, rows *dialect.Rows) {
	alone := rows.Open
	t.Query += fmt.Sprint(" LIMIT ", MostRows+1)
	g.tables = append(g.tables, t)
	rows.AreFew = func(ctx context.Context) (bool, error) { return g.hold(ctx, t) }
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		held, err := g.hold(ctx, t)
		if err != nil {
			return nil, err
		}
		t.opened++
		if !held {
			return alone(ctx)
		}
		reader := &row.Ahead{}
		if t.rows.Len() > 0 {
			reader.Batches = []row.Batch{*t.rows}
		}
		t.rows = nil
		g.held--
		return reader, nil
	}
}

// hold fetches a table's rows if it should, and reports whether the group has them.
func (g *Group) hold(ctx context.Context, t *Table) (held bool, err error) {
	if t.rows == nil && !t.large {
		err = g.fetchWith(ctx, t)
	}
	return t.rows != nil, err
}

// fetchWith fetches a table, and others that this pass has yet to open.
func (g *Group) fetchWith(ctx context.Context, first *Table) error {
	tables := []*Table{first}
	for _, t := range g.tables {
		if t != first && t.rows == nil && !t.large && t.opened == first.opened && g.held+len(tables) < lockstep.MostJobs {
			tables = append(tables, t)
		}
	}
	if len(tables) < fewest {
		return nil
	}
	for _, t := range tables {
		t.rows = &row.Batch{Width: len(t.Columns), Origin: t.Origin, Progress: 1}
		t.bytes = 0
	}
	ok, err := g.Fetch(ctx, tables)
	for _, t := range tables {
		t.large = t.large || !ok || err != nil
		if t.large {
			t.rows = nil
		} else {
			g.held++
		}
	}
	return err
}

// Add takes the next row, which it copies.
func (t *Table) Add(values []row.Value) {
	t.bytes += row.Footprint(values)
	t.large = t.large || t.rows.Len() == MostRows || t.bytes > lockstep.FewBytes
	if !t.large {
		copy(t.rows.Add(int64(t.rows.Len()+1)), values)
	}
}
