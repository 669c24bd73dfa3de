package step

import (
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Drop removes a column, with the keys, indexes and checks that use it.
func (t *Table) Drop(column string) error {
	s, err := t.need(column)
	if err != nil {
		return err
	}
	s.gone = true
	if s.stored {
		t.undefine(s.name)
	}
	return nil
}

func (t *Table) undefine(column string) {
	table := t.Definition()
	mentions := func(sql string) bool { return sql != "" && sqltext.For(t.source.schema.Engine).Mentions(sql, column) }
	table.Columns = slices.DeleteFunc(table.Columns, func(c schema.Column) bool { return c.Name == column })
	if slices.Contains(table.PrimaryKey, column) {
		t.setPrimaryKey(nil)
	}
	if slices.Contains(t.key, column) {
		t.key = nil
	}
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool {
		return mentions(index.Where) || slices.Contains(index.Include, column) ||
			slices.ContainsFunc(index.Parts, func(p schema.IndexPart) bool { return p.Column == column || mentions(p.Expression) })
	})
	table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(k schema.ForeignKey) bool { return slices.Contains(k.Columns, column) })
	table.Checks = slices.DeleteFunc(table.Checks, func(c schema.Check) bool { return mentions(c.Expression) })
	for _, c := range slices.Clone(table.Columns) {
		if mentions(c.Generated) {
			t.undefine(c.Name)
		}
	}
}

// keepOnly drops every other column that has values.
func (t *Table) keepOnly(kept []*slot) {
	for _, s := range t.live() {
		if !slices.Contains(kept, s) {
			s.gone = true
			if s.stored {
				t.undefine(s.name)
			}
		}
	}
}

// store makes a column of a slot that only the sheet had.
func (t *Table) store(s *slot) error {
	if s.stored {
		return nil
	}
	held, err := t.typeOf(s)
	table := t.Definition()
	table.Columns = append(table.Columns, schema.Column{Name: s.name, Type: held, Nullable: true, Unstated: schema.Everything})
	s.stored = true
	return err
}

func (t *Table) setPrimaryKey(columns []string) {
	table := t.Definition()
	table.PrimaryKey = slices.Clone(columns)
	table.PrimaryKeyDetail = schema.Index{}
	if len(columns) == 0 {
		table.PrimaryKeyName = ""
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		if slices.Contains(columns, column.Name) {
			column.Nullable = false
		}
		if len(columns) != 1 || columns[0] != column.Name {
			column.AutoIncrement = false
			column.Numbering = ""
		}
	}
}

// Rename gives columns new names, all at once, so two may swap. Keys, indexes
// and other tables' foreign keys follow.
func (t *Table) Rename(renames map[string]string) error {
	olds := slices.Sorted(maps.Keys(renames))
	moved := make([]*slot, len(olds))
	for i, old := range olds {
		s, err := t.need(old)
		if err != nil {
			return err
		}
		moved[i] = s
		t.renameSlot(s, "(renaming) "+old)
	}
	for i, s := range moved {
		name := renames[olds[i]]
		if t.find(name) != nil {
			return fmt.Errorf("cannot rename %q: %s already has a column %q", olds[i], t.name, name)
		}
		if defined := t.defined(name); defined != nil {
			name = defined.Name
			if s.stored {
				t.undefine(s.name)
			}
			s.name = name
			s.stored = true
			s.typed = false
			continue
		}
		t.renameSlot(s, name)
		if err := t.store(s); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) renameSlot(s *slot, name string) {
	if s.stored {
		t.source.schema.RenameColumn(t.name, s.name, name, sqltext.For(t.source.schema.Engine).RenameColumn)
	}
	if at := slices.Index(t.key, s.name); at >= 0 {
		t.key[at] = name
	}
	s.name = name
}
