package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// A migration tool runs a file inside its own transaction, where foreign keys cannot be turned off. If they are on, DROP TABLE first
// deletes the rows, which takes the keys' actions on their children and counts the others as broken. The statements here make it
// harmless either way.

// deferForeignKeys puts off the checks of foreign keys until the tables are back. Ending that forgets the count of broken ones; the
// plan's own guards have checked the keys that change.
func (p *planning) deferForeignKeys() {
	has := func(start string) bool {
		return slices.ContainsFunc(p.statements, func(s dialect.Statement) bool { return strings.HasPrefix(s.SQL, start) })
	}
	if !p.ForMigrationTool || !has("DROP TABLE ") {
		return
	}
	if has("PRAGMA legacy_alter_table") {
		p.assert(dialect.Check, "", "(SELECT legacy_alter_table FROM pragma_legacy_alter_table)",
			"legacy_alter_table is on, and would be left off", "; turn it off first")
	}
	p.add(dialect.Check, "", "PRAGMA defer_foreign_keys = ON")
	p.add(dialect.Drop, "", "PRAGMA defer_foreign_keys = OFF")
}

// sparingChildren calls drop, which adds the statement that drops the table, between those that keep the rows of its children as they
// are. replacement is the table that will take its place, if any.
func (p *planning) sparingChildren(phase dialect.Phase, table, replacement *schema.Table, drop func()) {
	if !p.ForMigrationTool {
		drop()
		return
	}
	var undo []string
	spare := func(name string, keys []schema.ForeignKey, indexed *schema.Table) {
		keys = slices.DeleteFunc(slices.Clone(keys), func(key schema.ForeignKey) bool { return key.Parent != table.ID() })
		for _, event := range actionEvents(keys) {
			trigger := syntax.Quote(p.taken.Claim("keep_" + name))
			p.add(phase, table.Name, fmt.Sprintf("CREATE TEMP TRIGGER %s BEFORE %s ON main.%s BEGIN SELECT RAISE(IGNORE); END",
				trigger, event, syntax.Quote(name)))
			undo = append(undo, "DROP TRIGGER IF EXISTS temp."+trigger)
		}
		// Without an index, the engine would search the whole child for each row of the table.
		for _, columns := range unindexedKeys(indexed, keys) {
			index := syntax.Quote(p.taken.Claim("find_" + name))
			p.add(phase, table.Name, "CREATE INDEX "+index+" ON "+syntax.Quote(name)+" "+syntax.QuoteList(columns))
			undo = append(undo, "DROP INDEX IF EXISTS "+index)
		}
	}
	for _, child := range p.childrenDuring(phase, table) {
		if phase < dialect.Rename {
			spare(p.StoredTable(child.ID()).Name, child.ForeignKeys, nil)
		} else {
			spare(child.Name, child.ForeignKeys, child)
		}
	}
	if replacement != nil {
		spare(replacement.Name, replacement.ForeignKeys, replacement)
	}
	drop()
	for _, sql := range undo {
		p.add(phase, table.Name, sql)
	}
}

// childrenDuring returns the stored tables that may refer to one when it is dropped. Each has the foreign keys of both its versions,
// and only the columns and indexes that they share, since it may or may not have been changed by then.
func (p *planning) childrenDuring(phase dialect.Phase, table *schema.Table) (children []*schema.Table) {
	seen := map[schema.Name]bool{}
	for _, child := range p.children[table.Name] {
		old := p.from[child.ID()]
		next := p.to[child.ID()]
		goneIn, gone := p.dropped[child.ID()]
		if old == nil || seen[child.ID()] || gone && goneIn <= phase || phase == dialect.Drop && next != nil {
			continue
		}
		seen[child.ID()] = true
		both := old.Clone()
		if next != nil {
			both.ForeignKeys = append(both.ForeignKeys, next.ForeignKeys...)
			both.Columns = slices.DeleteFunc(both.Columns, func(column schema.Column) bool { return next.Column(column.Name) == nil })
			both.Indexes = slices.DeleteFunc(both.Indexes, func(index schema.Index) bool {
				return !slices.ContainsFunc(next.Indexes, func(other schema.Index) bool { return index.Equal(&other) })
			})
		}
		children = append(children, &both)
	}
	return children
}

// actionEvents says what the keys do to a child whose parent is deleted.
func actionEvents(keys []schema.ForeignKey) (events []string) {
	has := func(action schema.Action) bool {
		return slices.ContainsFunc(keys, func(key schema.ForeignKey) bool { return key.OnDelete == action })
	}
	if has(schema.Cascade) {
		events = append(events, "DELETE")
	}
	if has(schema.SetNull) || has(schema.SetDefault) {
		events = append(events, "UPDATE")
	}
	return events
}

// unindexedKeys returns the columns of each key that the table has and cannot search by. The table may be nil.
func unindexedKeys(table *schema.Table, keys []schema.ForeignKey) (unindexed [][]string) {
	if table == nil {
		return nil
	}
	indexed := [][]string{table.PrimaryKey}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; index.Where == "" {
			indexed = append(indexed, index.Columns())
		}
	}
	for _, key := range keys {
		leads := func(columns []string) bool {
			return slices.Equal(columns[:min(len(columns), len(key.Columns))], key.Columns)
		}
		lacks := func(name string) bool { return table.Column(name) == nil }
		if !slices.ContainsFunc(indexed, leads) && !slices.ContainsFunc(key.Columns, lacks) {
			unindexed = append(unindexed, key.Columns)
			indexed = append(indexed, key.Columns)
		}
	}
	return unindexed
}
