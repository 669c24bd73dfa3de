// Package screen shows that rows keep the constraints of new tables without giving them to an engine, which takes several
// times as long as reading them. It only ever says that all is well, or that it cannot tell: finding the bad rows is the engine's job.
package screen

import (
	"context"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/base/hashset"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// ErrDoubt means that the rows may break a constraint.
var ErrDoubt = errors.New("the rows need a closer look")

// Screen is a [dialect.Previewer] for an empty target, which fails with [ErrDoubt] unless it is sure. Where a constraint is
// more than keys that are equal just when their bytes are, it does so before it reads a row.
type Screen struct{}

// A table is one of a load, with the keys that its rows are hashed by.
type table struct {
	*dialect.TableLoad
	keys []*key
}

// A key is some columns of a table.
type key struct {
	names   []string
	columns []*schema.Column
	// positions holds the place of each column in a row.
	positions []int
	unique    bool
	// parents holds the keys that must have each of its values.
	parents []*key
	hashes  *hashset.Set
}

// Preview implements [dialect.Previewer].
func (Screen) Preview(ctx context.Context, _ *dialect.Migration, load *dialect.Load) (_ []dialect.Counts, err error) {
	tables, plain := tablesOf(load)
	if !plain {
		return nil, ErrDoubt
	}
	var store hashset.Store
	defer func() { err = errors.Join(err, store.Close()) }()
	counts := make([]dialect.Counts, len(tables))
	for i, t := range tables {
		if counts[i].Inserted, err = t.read(ctx, &store); err != nil {
			return nil, err
		}
	}
	for _, t := range tables {
		for _, k := range t.keys {
			if err := k.checkParents(); err != nil {
				return nil, err
			}
		}
	}
	return counts, nil
}

// tablesOf lists the keys of each table, and reports whether they are all that could be broken.
func tablesOf(load *dialect.Load) (_ []*table, plain bool) {
	tables := make([]*table, len(load.Tables))
	byName := make(map[schema.Name]*table, len(tables))
	for i := range load.Tables {
		tables[i] = &table{TableLoad: &load.Tables[i]}
		byName[tables[i].Table.ID()] = tables[i]
	}
	for _, t := range tables {
		if !t.isPlain() || !t.addUniqueKeys() {
			return nil, false
		}
		for _, foreign := range t.Table.ForeignKeys {
			parent := byName[foreign.Parent]
			if parent == nil {
				return nil, false
			}
			own, referred := t.key(foreign.Columns), parent.key(foreign.ParentColumns)
			if own == nil || referred == nil || !slices.EqualFunc(own.columns, referred.columns, hashAlike) {
				return nil, false
			}
			own.parents = append(own.parents, referred)
		}
	}
	return tables, true
}

// isPlain reports whether the table is new, has no checks, and gets no value from an expression. That a cell is not
// empty where a value is required has been checked as it was converted.
func (t *table) isPlain() bool {
	needsEngine := func(column schema.Column) bool {
		lacksValue := !column.Nullable && column.Default.Kind != schema.Literal && !slices.Contains(t.Columns, column.Name)
		return lacksValue || column.Generated != ""
	}
	return t.Fresh && t.Virtual == nil && len(t.Table.Checks) == 0 && !slices.ContainsFunc(t.Table.Columns, needsEngine)
}

// addUniqueKeys reports whether each is plain.
func (t *table) addUniqueKeys() bool {
	lists := [][]string{t.Table.PrimaryKey, t.Key}
	for _, index := range t.Table.Indexes {
		if index.Type != schema.Unique {
			continue
		}
		var names []string
		for _, part := range index.Parts {
			if part.Column == "" || part.Prefix > 0 || part.Collation != "" || index.Where != "" {
				return false
			}
			names = append(names, part.Column)
		}
		lists = append(lists, names)
	}
	for _, names := range lists {
		if len(names) == 0 {
			continue
		}
		k := t.key(names)
		if k == nil {
			return false
		}
		k.unique = true
	}
	return true
}

// key returns the key of some columns, or nil unless the source gives them all and they compare by their bytes.
func (t *table) key(names []string) *key {
	if at := slices.IndexFunc(t.keys, func(k *key) bool { return slices.Equal(k.names, names) }); at >= 0 {
		return t.keys[at]
	}
	k := &key{names: names}
	for _, name := range names {
		position := slices.Index(t.Columns, name)
		column := t.Table.Column(name)
		if position < 0 || exactKind(column) == row.Null {
			return nil
		}
		k.columns = append(k.columns, column)
		k.positions = append(k.positions, position)
	}
	t.keys = append(t.keys, k)
	return k
}

// exactKind returns the kind of the values that are equal in a column only if they are the same, or NULL if there is none.
func exactKind(column *schema.Column) row.Kind {
	switch kind := column.Type.Kind; {
	case kind.IsInteger():
		return row.Int
	case kind == schema.Date:
		return row.Date
	case (kind.IsText() || kind == schema.UUID) && column.Collation == "" && !column.Type.Fixed:
		return row.Text
	default:
		return row.Null
	}
}

func hashAlike(a, b *schema.Column) bool { return exactKind(a) == exactKind(b) }

// read hashes the keys of the rows, and counts those.
func (t *table) read(ctx context.Context, store *hashset.Store) (count int64, err error) {
	for i, set := range store.NewSets(len(t.keys)) {
		t.keys[i].hashes = set
	}
	err = compose.Each(ctx, t.Open, func(batch *row.Batch) error {
		count += int64(batch.Len())
		for _, k := range t.keys {
			if err := k.add(batch); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for _, k := range t.keys {
		if err := k.hashes.Finish(); err != nil {
			return 0, err
		}
		if k.unique && !k.hashes.IsUnique() {
			return 0, ErrDoubt
		}
	}
	return count, nil
}

// add passes over a key with NULL in it, which equals no other and needs no parent.
func (k *key) add(batch *row.Batch) error {
	kinds := make([]row.Kind, len(k.columns))
	for c, column := range k.columns {
		kinds[c] = exactKind(column)
	}
	var encoded []byte
	for i := range batch.Len() {
		values := batch.Row(i)
		filled := true
		for c, position := range k.positions {
			v := values[position]
			if v.IsNull() && !isFilledIn(k.columns[c]) {
				filled = false
			} else if v.Kind() != kinds[c] {
				return ErrDoubt
			}
		}
		if !filled {
			continue
		}
		// One number is its own hash, and ids that count up are then quick to sort.
		hash := uint64(values[k.positions[0]].Int())
		if len(kinds) > 1 || kinds[0] == row.Text {
			encoded = encoded[:0]
			for _, position := range k.positions {
				encoded = values[position].Encode(encoded)
			}
			hash = xxhash.Sum64(encoded)
		}
		if err := k.hashes.Add(hash); err != nil {
			return err
		}
	}
	return nil
}

// isFilledIn reports whether the engine may put a value in the place of NULL.
func isFilledIn(column *schema.Column) bool {
	return column.AutoIncrement || column.Default.Kind != schema.NoDefault
}

func (k *key) checkParents() error {
	for _, parent := range k.parents {
		missing, err := k.hashes.CountNotIn(parent.hashes)
		if err != nil {
			return err
		}
		if missing > 0 {
			return ErrDoubt
		}
	}
	return nil
}
