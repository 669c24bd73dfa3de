package rows

import (
	"context"
	"strconv"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Counter implements [relational.Session].
func (s *Session) Counter(ctx context.Context, table *schema.Table, _ *schema.Column) (int64, error) {
	return s.counter(ctx, table.Name)
}

func (s *Session) counter(ctx context.Context, table string) (int64, error) {
	where := s.Here("table_schema") + " AND table_name = " + syntax.QuoteText(s.StoredName(table))
	next, err := s.firstValue(ctx, "SELECT auto_increment FROM information_schema.tables WHERE "+where)
	return handedOut(next.String()), err
}

// handedOut is the highest id before the catalog's next one.
func handedOut(next string) int64 {
	n, _ := strconv.ParseInt(next, 10, 64) // NULL gives 0, and a larger number the largest
	return max(n-1, 0)
}

// AdvanceCounter implements [relational.Session]. That takes DDL, so it waits for the commit.
func (s *Session) AdvanceCounter(_ context.Context, table *schema.Table, column *schema.Column, highest int64) error {
	if !syntax.CountsInGroups(table, column.Name) {
		s.advances[table.Name] = highest
	}
	return nil
}
