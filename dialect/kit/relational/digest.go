package relational

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
)

// digest fills [dialect.Counts.Digest] with which lines of the source are
// inserted, which stored rows are updated or deleted, and the values that they lose.
// The caller has the source's own values.
func (t *tableWork) digest(ctx context.Context) error {
	// A load may write rows that are all new without staging them.
	if !t.load.Digest || t.counts.Inserted == t.staged+t.sifted && t.counts.Deleted == 0 {
		return nil
	}
	inserted := fmt.Sprintf("SELECT %d, %s & %d FROM %s WHERE %s = %[1]d", insert,
		placeColumn, int64(1)<<lineBits-1, t.changes, actionColumn)
	queries := []string{inserted}
	// A preview only estimates the values of columns that the run alters.
	replaced, removed := t.of("t", t.Key), t.of("t", t.identity())
	if !t.Altered {
		replaced = append(replaced, t.replaced(t.changedConditions())...)
		removed = t.of("t", namesOf(t.columns))
	}
	if t.counts.Updated > 0 {
		queries = append(queries, fmt.Sprintf("SELECT %d, %s FROM %s s JOIN %s t ON %s WHERE s.%s = %[1]d",
			update, spell.List(replaced), t.changes, t.stored, t.sameKey("t", "s"), actionColumn)+t.current())
	}
	if t.counts.Deleted > 0 {
		selected := spell.List(append([]string{fmt.Sprint(remove)}, removed...))
		queries = append(queries, fmt.Sprintf("SELECT %s FROM %s t WHERE %s", selected, t.stored, t.isLeaving("t"))+t.current())
	}
	var text []byte
	for _, query := range queries {
		err := t.session.Query(ctx, query, func(values []row.Value) error {
			text = text[:0]
			for _, value := range values {
				text = fmt.Appendf(text, "%t%q", value.IsNull(), value.String())
			}
			t.counts.Digest += xxhash.Sum64(text) // a sum, since the rows come in any order
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
