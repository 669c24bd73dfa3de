package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/schema"
)

// Counter implements [relational.Session].
func (t *tx) Counter(ctx context.Context, table *schema.Table, _ *schema.Column) (int64, error) {
	return t.counter(ctx, table.Name)
}

func (t *tx) counter(ctx context.Context, table string) (int64, error) {
	next, err := t.firstRow(ctx, "SELECT auto_increment FROM information_schema.tables WHERE "+t.here("table_schema")+" AND table_name = "+quoteText(t.storedName(table)))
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
func (t *tx) AdvanceCounter(_ context.Context, table *schema.Table, _ *schema.Column, highest int64) error {
	t.advances[table.Name] = highest
	return nil
}

func setCounterSQL(table string, highest int64) string {
	return alterSQL(table, fmt.Sprint("AUTO_INCREMENT = ", uint64(highest)+1))
}

func hasCounter(table *schema.Table) bool {
	return slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement })
}
