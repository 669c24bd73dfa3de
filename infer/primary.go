package infer

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/hashset"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

const (
	// Fewer values than these are often all different by chance.
	fewestForUniqueKey   = 5
	fewestForFirstColumn = 20
	longestCompositeKey  = 3
)

// identifies reports whether every row has its own value in the column.
func (c *column) identifies() bool { return c.values != nil && c.blanks == 0 && c.values.IsUnique() }

// ownKeyNames lists what a table's own key may be called, the likeliest first.
func (t *table) ownKeyNames() (list []string) {
	for _, word := range keyWords {
		list = append(list, word)
		for _, thing := range append(slices.Clone(t.spellings), last(t.words)) {
			list = append(list, thing+word, word+thing)
		}
	}
	return append(list, joined(t.words))
}

// findPrimaryKey looks for one column that is named as the table's own key.
func (s *study) findPrimaryKey(_ context.Context, t *table) error {
	if len(t.PrimaryKey) > 0 && !t.Unstated.Has(schema.PrimaryKey) {
		return nil
	}
	t.PrimaryKey = nil
	for _, name := range t.ownKeyNames() {
		at := slices.IndexFunc(t.columns, func(c *column) bool { return c.spelled == name && c.values != nil })
		if at < 0 {
			continue
		}
		// In customer_orders, order_id is more likely the key of orders. A number
		// that is not the first column is more likely a quantity or a house's.
		c := t.columns[at]
		another := slices.ContainsFunc(s.tables, func(other *table) bool { return other != t && c.namesKeyOf(other) }) && !c.namesKeyOf(t)
		if another || at > 0 && len(c.words) == 1 && !slices.Contains([]string{"id", "uuid", "guid", "pk", "sku"}, name) {
			continue
		}
		if c.identifies() {
			s.setPrimaryKey(t, c)
			return nil
		}
		if c.blanks == 0 {
			s.remark(t, c.Name, "Not a key: %s in %s.", names.Count(c.values.Distinct, "different value"), names.Count(t.count, "row"))
		}
	}
	// A first column with a key's name is the key, unless it is named after another table.
	first := t.columns[0]
	another := slices.ContainsFunc(s.tables, func(other *table) bool { return other != t && first.namesKeyOf(other) })
	if first.hasKeyWord() && first.identifies() && !another && (t.count >= fewestForFirstColumn || s.isNamedElsewhere(t, first)) {
		s.setPrimaryKey(t, first)
	}
	return nil
}

// isNamedElsewhere reports whether another table has a column of the same name,
// and not as the one that identifies its own rows.
func (s *study) isNamedElsewhere(t *table, c *column) bool {
	return slices.ContainsFunc(s.tables, func(other *table) bool {
		at := slices.IndexFunc(other.columns, func(o *column) bool { return o.spelled == c.spelled })
		return other != t && at >= 0 && (at > 0 || t.count == 0 || !other.columns[at].identifies())
	})
}

func (s *study) setPrimaryKey(t *table, key ...*column) {
	t.PrimaryKey = namesOf(key)
	list := strings.Join(t.PrimaryKey, " with ")
	if t.count == 0 {
		s.remark(t, "", "No rows, so only its name speaks for the key %s.", list)
	} else {
		s.remark(t, "", "%s, and %s is different in each.", names.Count(t.count, "row"), list)
	}
}

// findOtherPrimaryKey looks, once the foreign keys are known, for a key that is
// made of the table's first columns.
func (s *study) findOtherPrimaryKey(ctx context.Context, t *table) error {
	if len(t.PrimaryKey) > 0 {
		return nil
	}
	var candidates [][]*column
	for n, c := range t.columns[:min(len(t.columns), longestCompositeKey)] {
		if c.blanks > 0 || !t.refers(c) && !c.hasKeyWord() && !slices.Contains(orderWords, last(c.words)) {
			break
		}
		// Beside a column that is unique alone, the rows cannot show that another is
		// needed. A table of nothing but links needs no showing.
		key := t.columns[:n+1]
		onlyLinks := len(key) == len(t.columns) && !slices.ContainsFunc(key, func(c *column) bool { return !t.refers(c) })
		anchored := slices.ContainsFunc(key, func(c *column) bool { return t.refers(c) || c.hasKeyWord() })
		if n > 0 && anchored && (onlyLinks || !slices.ContainsFunc(key, (*column).identifies)) {
			candidates = append(candidates, key)
		}
	}
	if candidates == nil {
		s.findSharedKey(t)
		return nil
	}
	sets, err := s.gather(ctx, t, candidates, nil)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(sets, (*hashset.Set).IsUnique); at >= 0 {
		s.setPrimaryKey(t, candidates[at]...)
	}
	return nil
}

// findSharedKey takes a first column that has one row for most rows of its parent.
func (s *study) findSharedKey(t *table) {
	first := t.columns[0]
	for _, key := range t.ForeignKeys {
		at := slices.IndexFunc(s.tables, func(parent *table) bool { return parent.ID() == key.Parent })
		if at >= 0 && slices.Equal(key.Columns, []string{first.Name}) && first.identifies() &&
			t.count >= max(fewestForFirstColumn, s.tables[at].count/2) {
			s.setPrimaryKey(t, first)
			return
		}
	}
}

func (s *study) findUniqueKeys(_ context.Context, t *table) error {
	for _, c := range t.columns {
		named := slices.ContainsFunc(uniqueWords,
			func(word string) bool { return c.spelled == word || c.spelled == last(t.words)+word }) ||
			c.hasKeyWord() && c.stemmed == joined(t.words)
		if !named || c.values == nil || c.values.Count < fewestForUniqueKey || !c.values.IsUnique() ||
			t.refers(c) || t.IsUnique([]string{c.Name}) {
			continue
		}
		index := schema.Index{Type: schema.Unique, Parts: schema.PartsOf(c.Name)}
		index.Name = joinedName(t, []*column{c}, "key")
		t.Indexes = append(t.Indexes, index)
		s.remark(t, index.Label(), "Each of its %s is different.", names.Count(c.values.Count, "value"))
	}
	return nil
}

// joinedName names a key as PostgreSQL would, within the limit of every engine.
func joinedName(t *table, columns []*column, suffix string) string {
	const longest = 63
	words := wordsOf(t.Name)
	for _, c := range columns {
		words = append(words, c.words...)
	}
	return names.Fit(strings.Join(append(words, suffix), "_"), longest)
}
