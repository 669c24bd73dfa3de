package rows

import (
	"context"
	"strconv"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Counter implements [relational.Session].
func (t *Session) Counter(ctx context.Context, table *schema.Table, _ *schema.Column) (int64, error) {
	return t.counter(ctx, table.Name)
}

func (t *Session) counter(ctx context.Context, table string) (int64, error) {
	next, err := t.FirstRow(ctx, "SELECT auto_increment FROM information_schema.tables WHERE "+t.Here("table_schema")+" AND table_name = "+syntax.QuoteText(t.StoredName(table)))
	if err != nil {
		return 0, err
	}
	return handedOut(next[0]), nil
}

// handedOut is the highest id before the catalog's next one.
func handedOut(next string) int64 {
	n, _ := strconv.ParseInt(next, 10, 64) // NULL gives 0, and a larger number the largest
	return max(n-1, 0)
}

// AdvanceCounter implements [relational.Session]. That takes DDL, so it waits for the commit.
func (t *Session) AdvanceCounter(_ context.Context, table *schema.Table, column *schema.Column, highest int64) error {
	if !syntax.CountsInGroups(table, column.Name) {
		t.advances[table.Name] = highest
	}
	return nil
}
