package feed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Replace is the mode that puts the source's rows in place of the stored ones. A
// backend sees it as a mirror that may empty a table.
const Replace dialect.Mode = "replace"

func (t *Table) fillsEveryColumn() bool {
	return !slices.ContainsFunc(t.Load.Table.Columns, func(c schema.Column) bool {
		return c.Generated == "" && !slices.Contains(t.Load.Columns, c.Name)
	})
}

// find returns the table that an option names.
func (f *Feed) find(option, name string) (*Table, error) {
	var known []string
	var similar *Table
	for _, t := range f.Tables {
		if t.name() == name || t.Source.String() == name {
			return t, nil
		}
		if names.Fold(t.name()) == names.Fold(name) {
			similar = t
		}
		known = append(known, t.name())
	}
	if similar == nil {
		return nil, fmt.Errorf("%s names %q, and the source has no rows for such a table%s", option, name, names.Hint(name, known))
	}
	return similar, nil
}

// chooseKeys gives each table its mode, and the key that its rows are matched on.
func (f *Feed) chooseKeys() error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(f.options.Modes)) {
		t, err := f.find("the mode", name)
		if err == nil {
			t.Load.Mode = f.options.Modes[name]
		}
		problems = append(problems, err)
	}
	for _, name := range slices.Sorted(maps.Keys(f.options.Keys)) {
		t, err := f.find("--key", name)
		if err == nil {
			err = t.setKey(f.options.Keys[name])
		}
		problems = append(problems, err)
	}
	for _, t := range f.Tables {
		t.Load.Mode = cmp.Or(t.Load.Mode, f.options.Mode, dialect.Upsert)
		replaces := t.Load.Mode == Replace
		if replaces {
			t.Load.Mode = dialect.Mirror
		}
		if t.rows.AllNew {
			t.Load.Mode = dialect.Append
		}
		if t.rows.Partial && t.Load.Mode == dialect.Mirror && !replaces {
			problems = append(problems,
				fmt.Errorf("%s: a mirror would delete every row that --where leaves out; load without --mode mirror, "+
					"or to leave the target with nothing but the subset, use --mode replace", t.name()))
		}
		// A stored row that was matched would keep its values in the columns that the source lacks.
		if t.Load.Key == nil && (!replaces || t.fillsEveryColumn()) {
			t.Load.Key = t.naturalKey()
		}
		for i := range t.cells {
			t.cells[i].require(&t.Load)
		}
	}
	return errors.Join(problems...)
}

func (t *Table) setKey(key []string) error {
	for _, name := range key {
		column := names.Find(t.Load.Columns, name, func(column string) string { return column })
		if rule := names.Find(t.cells, name, func(r cellRule) string { return t.rows.Columns[r.position] }); column == nil && rule != nil {
			column = &rule.column.Name
		}
		if column == nil {
			return fmt.Errorf("--key %s=%s: the source does not fill a column %q%s",
				t.name(), strings.Join(key, ","), name, names.Hint(name, t.Load.Columns))
		}
		t.Load.Key = append(t.Load.Key, *column)
	}
	return nil
}

// naturalKey is the primary key if the source has it, and otherwise the only
// unique key that it has. Failing that, rows that lack an auto-increment key are
// matched as if it were blank.
func (t *Table) naturalKey() []string {
	table := t.Load.Table
	lacks := func(key []string) bool {
		return slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(t.Load.Columns, name) })
	}
	if len(table.PrimaryKey) > 0 && !lacks(table.PrimaryKey) {
		return table.PrimaryKey
	}
	keys := slices.DeleteFunc(table.UniqueKeys(), func(key []string) bool {
		// A database's NULLs are values like any other, and match nothing.
		return lacks(key) || !t.Load.Defaults && slices.ContainsFunc(key, func(name string) bool { return table.Column(name).Nullable })
	})
	if len(keys) == 1 {
		return keys[0]
	}
	// A server may add an invisible key by itself, to a table that is meant to have none.
	if len(table.PrimaryKey) == 1 && table.AutoIncrements(table.PrimaryKey[0]) &&
		!table.Column(table.PrimaryKey[0]).Options.MySQL.Get().Invisible {
		return table.PrimaryKey
	}
	return nil
}
