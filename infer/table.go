package infer

import (
	"context"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/base/hashset"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// table is one of the proposal's, with what its rows have shown.
type table struct {
	*schema.Table
	rows *dialect.Rows
	// words are those of its name, with the last in the singular.
	words []string
	// spellings lists how a column's name may call the table: customer, customers.
	spellings []string
	columns   []*column
	count     int64
}

type column struct {
	*schema.Column
	// position is the column's in a batch.
	position int
	words    []string
	// spelled is the words joined, stemmed those of [column.stem], and keyed their [keyedThings].
	spelled, stemmed string
	keyed            []string
	blanks           int64
	// wholeDigits and places are the most that a decimal has before and after its point.
	wholeDigits, places int
	// values is nil unless the column's name and type allow a key.
	values *hashset.Set
}

func newTable(defined *schema.Table, rows *dialect.Rows) *table {
	t := &table{Table: defined, rows: rows, words: thingOf(defined.Name)}
	t.spellings = []string{joined(t.words), joined(wordsOf(t.Name))}
	for i := range defined.Columns {
		if position := slices.Index(rows.Columns, defined.Columns[i].Name); position >= 0 {
			c := &column{Column: &defined.Columns[i], position: position, words: wordsOf(defined.Columns[i].Name)}
			c.spelled = joined(c.words)
			c.stemmed = joined(c.stem())
			c.keyed = keyedThings(c.words)
			t.columns = append(t.columns, c)
		}
	}
	return t
}

func (t *table) column(name string) *column {
	if at := slices.IndexFunc(t.columns, func(c *column) bool { return c.Name == name }); at >= 0 {
		return t.columns[at]
	}
	return nil
}

func (t *table) inPrimaryKey(name string) bool { return slices.Contains(t.PrimaryKey, name) }

// primaryKey returns its columns, or nil unless the rows have them all.
func (t *table) primaryKey() (key []*column) {
	for _, name := range t.PrimaryKey {
		key = append(key, t.column(name))
	}
	if slices.Contains(key, nil) {
		return nil
	}
	return key
}

// refers reports whether a column is in a foreign key.
func (t *table) refers(c *column) bool {
	return slices.ContainsFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return slices.Contains(key.Columns, c.Name) })
}

func namesOf(columns []*column) (list []string) {
	for _, c := range columns {
		list = append(list, c.Name)
	}
	return list
}

// survey reads the table once, for its blanks and the values of its possible keys.
func (s *study) survey(ctx context.Context, t *table) error {
	var keys [][]*column
	for _, c := range t.columns {
		if s.mayBeKey(t, c) {
			keys = append(keys, []*column{c})
		}
	}
	sets, err := s.gather(ctx, t, keys, func(batch *row.Batch) {
		t.count += int64(batch.Len())
		for _, c := range t.columns {
			for i := range batch.Len() {
				c.see(batch.Row(i)[c.position])
			}
		}
	})
	for i, values := range sets {
		keys[i][0].values = values
	}
	return err
}

func (c *column) see(value row.Value) {
	switch value.Kind() {
	case row.Null:
		c.blanks++
	case row.Decimal, row.Float:
		var buffer [40]byte
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(string(value.Append(buffer[:0])), "-"), ".")
		if strings.ContainsAny(whole+fraction, "eNI") { // an exponent, NaN or Infinity
			c.places = mostPlaces + 1
		}
		c.wholeDigits = max(c.wholeDigits, len(whole))
		c.places = max(c.places, len(fraction))
	}
}

// gather reads a table, and returns the values that it has for each list of
// columns, without the rows in which one is blank. see may be nil.
func (s *study) gather(ctx context.Context, t *table, keys [][]*column, see func(*row.Batch)) ([]*hashset.Set, error) {
	sets := s.store.NewSets(len(keys))
	var text []byte
	err := compose.Each(ctx, t.rows.Open, func(batch *row.Batch) error {
		s.read += int64(batch.Len())
		if s.options.Progress != nil {
			s.options.Progress("reading "+t.ID().String(), s.read)
		}
		if see != nil {
			see(batch)
		}
		for k, key := range keys {
			for i := range batch.Len() {
				if text = spellKey(text[:0], batch.Row(i), key); len(text) == 0 {
					continue
				}
				if err := sets[k].Add(xxhash.Sum64(text)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for i := 0; i < len(sets) && err == nil; i++ {
		err = sets[i].Finish()
	}
	return sets, err
}

// spellKey appends the text of a row's key, or nothing if a part of it is blank.
// It goes by text, so that 7 in one file is the "7" of another that also has "07".
func spellKey(to []byte, values []row.Value, key []*column) []byte {
	for _, c := range key {
		if values[c.position].IsNull() {
			return to[:0]
		}
		to = append(values[c.position].Append(to), 0)
	}
	return to
}
