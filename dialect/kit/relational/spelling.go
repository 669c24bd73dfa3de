package relational

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// collectUpdates finds the rows to insert and update. Rows are matched by the
// engine's equality, under which a key may equal one that is written otherwise.
func (t *tableWork) collectUpdates(ctx context.Context) error {
	textKey := slices.DeleteFunc(columnsOf(t.Table, t.Key), func(c *schema.Column) bool { return !c.Type.Kind.IsText() })
	pinnedKey := slices.DeleteFunc(slices.Clone(textKey), func(c *schema.Column) bool { return !t.pinned(c) })
	if err := t.collectChanges(ctx, slices.Concat(t.updatable(), pinnedKey), false); err != nil {
		return err
	}
	if !slices.ContainsFunc(textKey, t.cells.changed) {
		return nil
	}
	// A mirror must end with the source's spelling, which could set off the
	// actions of foreign keys.
	t.respells = t.Mode == dialect.Mirror && !slices.ContainsFunc(t.children[t.Table.ID()], func(ref reference) bool {
		return slices.ContainsFunc(pinnedKey, func(c *schema.Column) bool { return slices.Contains(ref.key.ParentColumns, c.Name) })
	})
	if !t.respells {
		if err := t.checkSpellings(ctx, textKey); err != nil {
			return err
		}
	}
	return t.collectChanges(ctx, t.updatable(), false)
}

// checkSpellings lets an upsert match keys that differ in case or in trailing
// spaces. Any other difference, such as an accent, may mean another thing.
func (t *tableWork) checkSpellings(ctx context.Context, textKey []*schema.Column) error {
	key := namesOf(textKey)
	differs := spell.Each(textKey, func(c *schema.Column) string { return t.differs(c, "s."+t.quote(c.Name)) })
	query := fmt.Sprintf("SELECT s.%s, %s, %s FROM %s s JOIN %s t ON %s WHERE %s ORDER BY s.%s", placeColumn,
		spell.List(t.of("s", key)), spell.List(t.of("t", key)), t.stage, t.stored, t.sameKey("t", "s"), anyOf(differs), ordinalColumn)
	advice := "write it as it is stored, pass --mode skip to leave that row alone, or give the column a collation that tells them apart"
	if t.Mode == dialect.Mirror {
		advice = "other tables refer to that key, so change it in the database first, or write it as it is stored"
	}
	problems := row.Problems{Limit: t.load.ProblemLimit}
	err := t.session.Query(ctx, query, func(values []row.Value) error {
		staged, stored := values[1:1+len(key)], values[1+len(key):]
		if t.Mode == dialect.Mirror || !slices.EqualFunc(staged, stored, sameLetters) {
			problems.Add(row.Problem{
				Place: t.place(values[0].Int(), slices.Index(t.Columns, key[0])),
				Table: t.Table.ID().String(), Column: spell.List(key), Value: staged[0].String(),
				Message: fmt.Sprintf("to the database, %s is the same key as the stored %s; %s",
					quoteAll(staged), quoteAll(stored), advice),
			})
		}
		return nil
	})
	return errors.Join(err, problems.Err())
}

func sameLetters(a, b row.Value) bool {
	return strings.EqualFold(strings.TrimRight(a.String(), " "), strings.TrimRight(b.String(), " "))
}
