package relational

import (
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect/kit/spell"
)

// LoopJoiner is a session whose engine may be unable to join without an index, other than by trying each pair of rows.
type LoopJoiner interface {
	JoinsByLoops() bool
}

// lacksKeyIndex reports whether the engine would read all the stored rows to find the one with a key.
func (t *tableWork) lacksKeyIndex() bool {
	joiner, ok := t.session.(LoopJoiner)
	if !ok || !joiner.JoinsByLoops() || len(t.Key) == 0 || t.Fresh {
		return false
	}
	// The table in the load's schema has the indexes that are there while the rows go in.
	table := t.parents[t.Table.ID()]
	return table != nil && !table.IsUnique(t.Key) && !isIndexed(table, t.Key)
}

// storedByKey returns the stored rows in a table that can be searched by the key: their own, or a copy of them as they are now.
func (t *tableWork) storedByKey(ctx context.Context) (string, error) {
	if !t.lacksKeyIndex() {
		return t.stored, nil
	}
	columns := t.changeColumns()
	query := fmt.Sprintf("SELECT %s FROM %s t", spell.List(t.of("t", namesOf(columns))), t.stored)
	copied, _, err := t.temp(ctx, columns, t.Key, query+t.current())
	return copied, err
}
