package sync

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// Rename says that what the target calls Old, the source calls New. Old is
// `table` or `table.column`; New is the bare new name.
type Rename struct {
	Old string `json:"old" setting:"key"`
	New string `json:"new" setting:"short,required"`
}

// ParseRename reads `table=new` or `table.column=new`.
func ParseRename(text string) (Rename, error) {
	old, name, _ := strings.Cut(text, "=")
	if old == "" || name == "" {
		return Rename{}, fmt.Errorf("a rename is table=new or table.column=new, not %q", text)
	}
	return Rename{old, name}, nil
}

// String is what [ParseRename] reads.
func (r Rename) String() string { return r.Old + "=" + r.New }

// declareRenames records the renames in the source's schema: tables first, since
// a column's table may be given by either of its names.
func (c *comparison) declareRenames(renames []Rename) error {
	stored := c.stored.TablesByName()
	renames = slices.DeleteFunc(slices.Clone(renames), func(r Rename) bool { return c.declareTableRename(stored, r) })
	var problems []error
	for _, rename := range renames {
		problems = append(problems, c.declareColumnRename(stored, rename))
	}
	return errors.Join(problems...)
}

func (c *comparison) declareTableRename(stored map[schema.Name]*schema.Table, r Rename) bool {
	for i := range c.to.Tables {
		table := &c.to.Tables[i]
		if table.Name != r.New && table.ID().String() != r.New {
			continue
		}
		old := schema.Name{Namespace: table.Namespace, Name: strings.TrimPrefix(r.Old, table.Namespace+".")}
		if stored[old] != nil || !strings.Contains(old.Name, ".") && (stored[table.ID()] != nil || len(stored) == 0) {
			table.RenamedFrom = old.Name
			return true
		}
	}
	return false
}

func (c *comparison) declareColumnRename(stored map[schema.Name]*schema.Table, r Rename) error {
	for i := range c.to.Tables {
		table := &c.to.Tables[i]
		old, found := strings.CutPrefix(r.Old, table.ID().String()+".")
		if !found && table.RenamedFrom != "" {
			old, found = strings.CutPrefix(r.Old, schema.Name{Namespace: table.Namespace, Name: table.RenamedFrom}.String()+".")
		}
		if !found {
			continue
		}
		name := strings.TrimPrefix(r.New, table.ID().String()+".")
		column, before := table.Column(name), storedTable(stored, table)
		if column == nil {
			return fmt.Errorf("--rename %s: the source's %s has no column %q%s", r, table.ID(), name, names.Hint(name, table.ColumnNames()))
		}
		if before != nil && before.Column(old) == nil && before.Column(name) == nil {
			return fmt.Errorf("--rename %s: the target's %s has no column %q%s", r, before.ID(), old, names.Hint(old, before.ColumnNames()))
		}
		column.RenamedFrom = old
		return nil
	}
	return fmt.Errorf("--rename %s: the old name must be a table or table.column of the target, and the new one of the source", r)
}

// checkRenames refuses a rename that can be neither made nor taken as made.
// Passing over it would leave the values under the old name, for a prune to drop.
func (c *comparison) checkRenames() error {
	var problems []error
	stuck := func(kind, owner, old, name string) {
		problems = append(problems, fmt.Errorf("%s %s%s cannot be renamed to %s: the target has both; if the new one is empty drop it first, and otherwise remove the rename", kind, owner, old, name))
	}
	from, to := c.from.TablesByName(), c.to.TablesByName()
	for i := range c.to.Tables {
		table := &c.to.Tables[i]
		if old := (schema.Name{Namespace: table.Namespace, Name: table.RenamedFrom}); from[old] != nil && to[old] == nil {
			stuck("table", "", old.String(), table.Name)
		}
		before := from[table.ID()]
		for n := range table.Columns {
			column := &table.Columns[n]
			if old := column.RenamedFrom; old != "" && before != nil && before.Column(old) != nil && table.Column(old) == nil {
				stuck("column", table.ID().String()+".", old, column.Name)
			}
		}
	}
	return errors.Join(problems...)
}

// suggestRenames pairs what would be added with what only the target has, where
// they look alike. It guesses nothing: the pairs are only shown.
func suggestRenames(changes []schema.Change, extras []Extra) (suggestions []Rename) {
	var newTables []*schema.Table
	newColumns := map[schema.Name][]*schema.Column{}
	gone := make([]schema.Change, 0, len(extras))
	for _, change := range changes {
		switch c := change.(type) {
		case schema.AddTable:
			newTables = append(newTables, c.Table)
		case schema.AddColumn:
			newColumns[c.Subject()] = append(newColumns[c.Subject()], c.Column)
		default:
			gone = append(gone, change)
		}
	}
	for _, extra := range extras {
		gone = append(gone, extra.Drop)
	}
	byColumns := map[string][]*schema.Table{}
	for _, table := range newTables {
		byColumns[signature(table)] = append(byColumns[signature(table)], table)
	}
	for _, change := range gone {
		switch c := change.(type) {
		case schema.DropTable:
			if alike := byColumns[signature(c.Table)]; len(alike) == 1 {
				suggestions = append(suggestions, Rename{c.Table.ID().String(), alike[0].Name})
			}
		case schema.DropColumn:
			if name := likeliestColumn(c.Column, newColumns[c.Subject()]); name != "" {
				suggestions = append(suggestions, Rename{c.Subject().String() + "." + c.Column.Name, name})
			}
		}
	}
	return suggestions
}

func signature(table *schema.Table) string {
	return table.Namespace + "\x00" + strings.Join(slices.Sorted(slices.Values(table.ColumnNames())), "\x00")
}

func likeliestColumn(old *schema.Column, added []*schema.Column) string {
	var all, sameType []string
	for _, column := range added {
		all = append(all, column.Name)
		if column.Type.Holds(old.Type) || old.Type.Holds(column.Type) {
			sameType = append(sameType, column.Name)
		}
	}
	if nearest := names.Nearest(old.Name, all); nearest != "" {
		return nearest
	}
	if len(sameType) == 1 {
		return sameType[0]
	}
	return ""
}
