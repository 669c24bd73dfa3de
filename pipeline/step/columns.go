package step

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Rename renames columns, or the table.
type Rename struct {
	Columns map[string]string `setting:"short" help:"The new name of each column."`
	// NewKey adds an auto-increment primary key. The key that the table had, or
	// else the renamed columns, becomes unique, and rows are matched on it.
	NewKey string `help:"A generated primary key to add. Rows are then matched on the old key."`
	Table  string `help:"The new name of the table."`
}

// Pure implements the optional method of [Step].
func (Rename) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (r Rename) Validate() error {
	if len(r.Columns) == 0 && r.NewKey == "" && r.Table == "" {
		return errors.New("there is nothing to rename")
	}
	if slices.Contains(slices.Collect(maps.Values(r.Columns)), "") {
		return errors.New("a column needs a new name")
	}
	return nil
}

// Plan implements [Step].
func (r Rename) Plan(_ context.Context, t *Table) (Transform, error) {
	if err := t.Rename(r.Columns); err != nil {
		return nil, err
	}
	if name := (schema.Name{Namespace: t.name.Namespace, Name: r.Table}); r.Table != "" && name != t.name {
		if t.source.schema.Table(name) != nil {
			return nil, fmt.Errorf("there is already a table %s", name)
		}
		t.source.schema.RenameTable(t.name, r.Table)
		t.name = name
	}
	if r.NewKey == "" {
		return nil, nil
	}
	return nil, r.addKey(t)
}

func (r Rename) addKey(t *Table) error {
	if t.find(r.NewKey) != nil {
		return fmt.Errorf("%s already has a column %q; rename it to free the name for the new key", t.name, r.NewKey)
	}
	table := t.Definition()
	t.key = slices.Clone(table.PrimaryKey)
	if len(t.key) == 0 || slices.ContainsFunc(t.key, func(column string) bool { return t.find(column) == nil }) {
		t.key = nil
		for _, name := range slices.Sorted(maps.Values(r.Columns)) {
			t.key = append(t.key, t.find(name).name)
		}
	}
	if t.defined(r.NewKey) == nil {
		column := schema.Column{Name: r.NewKey, Type: schema.Type{Kind: schema.BigInt}, Unstated: schema.Everything}
		table.Columns = slices.Insert(table.Columns, 0, column)
	}
	key := t.defined(r.NewKey)
	t.setPrimaryKey([]string{key.Name})
	key.AutoIncrement = key.Default.Kind == schema.NoDefault
	if len(t.key) > 0 && !table.IsUnique(t.key) {
		table.Indexes = append(table.Indexes, schema.Index{Type: schema.Unique, Parts: schema.PartsOf(t.key...)})
	}
	return nil
}

// Select keeps some of the source's columns, in the order given, or drops some.
// A declared column that the source does not fill stays in the table.
type Select struct {
	Columns []string `setting:"short" help:"The columns to keep."`
	Except  []string `help:"The columns to drop."`
}

// Pure implements the optional method of [Step].
func (Select) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (s Select) Validate() error {
	if (len(s.Columns) == 0) == (len(s.Except) == 0) {
		return errors.New("give either columns or except")
	}
	return nil
}

// Plan implements [Step].
func (s Select) Plan(_ context.Context, t *Table) (Transform, error) {
	for _, column := range s.Except {
		if err := t.Drop(column); err != nil {
			return nil, err
		}
	}
	if len(s.Columns) == 0 {
		return nil, nil
	}
	return nil, t.selectColumns(s.Columns)
}

func (t *Table) selectColumns(columns []string) error {
	var kept []*slot
	for _, column := range columns {
		s, err := t.need(column)
		if err == nil {
			err = t.store(s)
		}
		if err != nil {
			return err
		}
		kept = append(kept, s)
	}
	t.keepOnly(kept)
	position := func(c schema.Column) int {
		return slices.IndexFunc(kept, func(s *slot) bool { return s.name == c.Name })
	}
	if defined := t.Definition().Columns; len(defined) == len(kept) {
		slices.SortFunc(defined, func(a, b schema.Column) int { return position(a) - position(b) })
	}
	return nil
}

// Upsert closes a table's steps, and says how its rows are saved. A key or a
// mode in the load's options overrides it.
type Upsert struct {
	Key  []string     `setting:"short" help:"The columns that rows are matched on."`
	Mode dialect.Mode `enum:"upsert,append,skip,mirror,replace"`
}

// Pure implements the optional method of [Step].
func (Upsert) Pure() bool { return true }

// Plan implements [Step].
func (u Upsert) Plan(_ context.Context, t *Table) (Transform, error) {
	t.mode = u.Mode
	if len(u.Key) > 0 {
		t.key = nil
	}
	for _, column := range u.Key {
		s, err := t.need(column)
		if err != nil {
			return nil, err
		}
		if !s.stored {
			return nil, fmt.Errorf("the column %q is not stored, so rows cannot be matched on it", column)
		}
		t.key = append(t.key, s.name)
	}
	return nil, nil
}
