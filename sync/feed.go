package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// feed is a source's rows, matched to the tables that they go into.
type feed struct {
	options *Options
	tables  []*tableFeed
	skipped []string
	// sequences are the source's, if it is a database of the same engine.
	sequences map[schema.Name]int64
	// size is the sum of the tables' sizes.
	size int64
}

type tableFeed struct {
	// load has everything but Open and Spare, which belong to a pass.
	load dialect.TableLoad
	// source is the table's name in the source, and rows its rows there.
	source schema.Name
	rows   *dialect.Rows
	cells  []cellRule
}

// newFeed asks the source for the rows of the declared tables. ownSchema is set
// if that is the source's own schema. limiter may be nil.
func newFeed(ctx context.Context, source dialect.Source, declared *schema.Schema, ownSchema bool, c *comparison, limiter dialect.Limiter) (*feed, error) {
	contents, err := source.Rows(ctx, c.wanted(declared))
	if err != nil {
		return nil, err
	}
	contents = contents.Clone()
	f := &feed{options: c.options, skipped: slices.Clone(contents.Skipped)}
	if !c.filter.isEmpty() {
		f.skipped = slices.DeleteFunc(f.skipped, func(name string) bool { return !c.filter.hasTable(schema.Name{Name: name}) })
	}
	c.notes = append(c.notes, contents.Notes...)
	if contents.Engine == c.engine.Name {
		f.sequences = contents.Sequences
	}
	inSource := map[schema.Name]*schema.Table{}
	for i := range declared.Tables {
		if table := &declared.Tables[i]; contents.Tables[table.ID()] != nil && c.filter.hasTable(table.ID()) {
			inSource[c.spellings.table(table.ID())] = table
		}
	}
	from := c.from.TablesByName()
	verbatim := ownSchema && contents.Engine != "" && contents.Engine == c.engine.Name
	for _, table := range c.to.TablesInOrder() {
		original := inSource[table.ID()]
		if original == nil {
			continue
		}
		t := &tableFeed{source: original.ID(), rows: contents.Tables[original.ID()]}
		t.load = dialect.TableLoad{Table: table, Fresh: from[table.ID()] == nil, Defaults: !contents.Exact}
		t.load.Size, t.load.Counter, t.load.Unchanged = t.rows.Size, t.rows.Counter, t.rows.Unchanged
		t.load.RowIDs = t.rows.RowIDs
		for position, name := range t.rows.Columns {
			column := table.Column(c.spellings.column(table.ID(), name))
			if column == nil || column.Generated != "" || !c.filter.hasColumn(original, name) {
				continue
			}
			exact := verbatim && original.Column(name) != nil && original.Column(name).Type.Equal(column.Type)
			t.load.Columns = append(t.load.Columns, column.Name)
			t.cells = append(t.cells, newCellRule(position, table, column, exact, c.options, limiter))
		}
		if len(t.cells) > 0 {
			f.tables, f.size = append(f.tables, t), f.size+t.rows.Size
		}
	}
	if verbatim {
		f.addVirtual(contents, c)
	}
	return f, f.chooseKeys()
}

// addVirtual adds the rows of the virtual tables that the target will have.
func (f *feed) addVirtual(contents *dialect.Contents, c *comparison) {
	from, to := c.from.ObjectsByID(), c.to.ObjectsByID()
	for _, name := range slices.SortedFunc(maps.Keys(contents.Tables), schema.Name.Compare) {
		table := contents.Tables[name].Virtual
		if table == nil {
			continue
		}
		id := schema.ObjectID{Kind: schema.VirtualTable, Name: table.ID()}
		if to[id] == nil || !c.filter.hasObject(to[id]) {
			continue
		}
		t := &tableFeed{source: table.ID(), rows: contents.Tables[table.ID()]}
		t.load = dialect.TableLoad{Table: table, Fresh: from[id] == nil}
		t.load.Size, t.load.Columns = t.rows.Size, t.rows.Columns
		for position, name := range t.rows.Columns {
			t.cells = append(t.cells, newCellRule(position, table, table.Column(name), true, f.options, nil))
		}
		f.tables, f.size = append(f.tables, t), f.size+t.rows.Size
	}
}

// wanted is the declared tables, with the types that their values are headed for.
func (c *comparison) wanted(declared *schema.Schema) *schema.Schema {
	want, to := declared.Clone(), c.to.TablesByName()
	want.Tables = slices.DeleteFunc(want.Tables, func(t schema.Table) bool { return !c.filter.hasTable(t.ID()) })
	for i := range want.Tables {
		table := &want.Tables[i]
		final := to[c.spellings.table(table.ID())]
		for n := range table.Columns {
			column := &table.Columns[n]
			if kept := final.Column(c.spellings.column(final.ID(), column.Name)); kept != nil {
				column.Type = kept.Type
			}
		}
	}
	return want
}

// find returns the table that an option names.
func (f *feed) find(flag, name string) (*tableFeed, error) {
	known := make([]string, len(f.tables))
	var similar *tableFeed
	for i, t := range f.tables {
		if known[i] = t.load.Table.ID().String(); known[i] == name || t.source.String() == name {
			return t, nil
		} else if names.Fold(known[i]) == names.Fold(name) {
			similar = t
		}
	}
	if similar == nil {
		return nil, fmt.Errorf("%s names %q, and the source has no rows for such a table%s", flag, name, names.Hint(name, known))
	}
	return similar, nil
}

func (f *feed) chooseKeys() error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(f.options.Modes)) {
		t, err := f.find("the mode", name)
		problems = append(problems, err)
		if err == nil {
			t.load.Mode = f.options.Modes[name]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.options.Keys)) {
		t, err := f.find("--key", name)
		if err == nil {
			err = t.setKey(f.options.Keys[name])
		}
		problems = append(problems, err)
	}
	for _, t := range f.tables {
		t.load.Mode = cmp.Or(t.load.Mode, f.options.Mode, dialect.Upsert)
		if t.rows.AllNew {
			t.load.Mode = dialect.Append
		}
		if t.load.Key == nil {
			t.load.Key = t.naturalKey()
		}
		for i := range t.cells {
			t.cells[i].require(&t.load)
		}
	}
	return errors.Join(problems...)
}

func (t *tableFeed) setKey(key []string) error {
	for _, name := range key {
		column := names.Find(t.load.Columns, name, func(column string) string { return column })
		if column == nil {
			return fmt.Errorf("--key %s=%s: the source does not fill a column %q%s",
				t.load.Table.ID(), strings.Join(key, ","), name, names.Hint(name, t.load.Columns))
		}
		t.load.Key = append(t.load.Key, *column)
	}
	return nil
}

// naturalKey is the primary key if the source has it, and otherwise the only
// unique key that it has. Failing that, rows that lack an auto-increment key are
// matched as if it were blank.
func (t *tableFeed) naturalKey() []string {
	table := t.load.Table
	lacks := func(key []string) bool {
		return slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(t.load.Columns, name) })
	}
	if len(table.PrimaryKey) > 0 && !lacks(table.PrimaryKey) {
		return table.PrimaryKey
	}
	keys := slices.DeleteFunc(table.UniqueKeys(), func(key []string) bool {
		// A database's NULLs are values like any other, and match nothing.
		return lacks(key) || !t.load.Defaults && slices.ContainsFunc(key, func(name string) bool { return table.Column(name).Nullable })
	})
	if len(keys) == 1 {
		return keys[0]
	}
	if len(table.PrimaryKey) == 1 && isAutoIncrement(table, table.PrimaryKey[0]) {
		return table.PrimaryKey
	}
	return nil
}

func (f *feed) results(counts []dialect.Counts, rejects *rejects) []TableResult {
	results := make([]TableResult, len(f.tables))
	for i, t := range f.tables {
		results[i] = TableResult{Name: t.load.Table.ID().String(), Counts: counts[i], Rejected: rejects.count(t)}
		results[i].Unchanged += t.rows.Unchanged
		if t.rows.Dropped != nil {
			results[i].Dropped = t.rows.Dropped()
		}
	}
	return results
}
