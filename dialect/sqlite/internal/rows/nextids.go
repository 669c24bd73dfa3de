package rows

import (
	"context"
	"math"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// nextIDs leaves out the ids that the engine would choose anyway: one more than the highest. It then
// appends the row, where for a given id it would first search the table.
type nextIDs struct {
	session
	// table and column are SQL.
	table, column string
	// position is that of the id in a row, or -1 if every id is given.
	position int
	// highest is the table's, if it is known.
	highest int64
	known   bool
}

// nextIDsOf gives every id to a table with a counter, which may be ahead, or with triggers, which may add rows.
func (s session) nextIDsOf(into relational.Destination) *nextIDs {
	ids := &nextIDs{session: s, table: into.SQL, position: -1}
	if into.Table == nil || s.stored[into.Table.ID()] == nil || s.triggered[into.Table.Name] {
		return ids
	}
	stored := s.stored[into.Table.ID()]
	if id := syntax.RowIDAlias(stored); id != nil && !syntax.HasCounter(stored) {
		ids.position = slices.IndexFunc(into.Columns, func(c *schema.Column) bool { return c.Name == id.Name })
		ids.column = syntax.Quote(id.Name)
	}
	return ids
}

// leaveOut takes a batch that is about to be inserted, after all those before it.
func (n *nextIDs) leaveOut(ctx context.Context, batch *row.Batch) (err error) {
	if n.position < 0 {
		return nil
	}
	if !n.known {
		if n.highest, err = n.QueryInt(ctx, "SELECT max("+n.column+") FROM "+n.table); err != nil {
			return err
		}
		n.known = true
	}
	for at := n.position; at < len(batch.Values); at += batch.Width {
		id := batch.Values[at]
		if id.Kind() != row.Int {
			n.known = false
			return nil
		}
		if n.highest < math.MaxInt64 && id.Int() == n.highest+1 {
			batch.Values[at] = row.Value{}
		}
		n.highest = max(n.highest, id.Int())
	}
	return nil
}
