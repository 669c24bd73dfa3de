package reconcile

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
func declareRenames(to, storedSchema *schema.Schema, renames []Rename) error {
	if len(renames) == 0 {
		return nil
	}
	stored := storedSchema.TablesByName()
	renames = slices.DeleteFunc(slices.Clone(renames), func(r Rename) bool {
		return declareTableRename(to, stored, r) || declarePartitionRename(to, storedSchema, r)
	})
	var problems []error
	for _, rename := range renames {
		problems = append(problems, declareColumnRename(to, stored, rename))
	}
	return errors.Join(problems...)
}

func declareTableRename(to *schema.Schema, stored map[schema.Name]*schema.Table, r Rename) bool {
	for i := range to.Tables {
		table := &to.Tables[i]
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

func declarePartitionRename(to, stored *schema.Schema, r Rename) bool {
	for i := range to.Objects {
		partition := &to.Objects[i]
		if partition.Kind != schema.Partition || partition.Name != r.New && partition.ID().Name.String() != r.New {
			continue
		}
		old := schema.Name{Namespace: partition.Namespace, Name: strings.TrimPrefix(r.Old, partition.Namespace+".")}
		if stored.Partition(old) != nil || !strings.Contains(old.Name, ".") {
			partition.RenamedFrom = old.Name
			return true
		}
	}
	return false
}

func declareColumnRename(to *schema.Schema, stored map[schema.Name]*schema.Table, r Rename) error {
	for i := range to.Tables {
		table := &to.Tables[i]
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
func checkRenames(from, to *schema.Schema) error {
	var problems []error
	stuck := func(kind, owner, old, name string) {
		problems = append(problems, fmt.Errorf("%s %s%s cannot be renamed to %s: the target has both; "+
			"if the new one is empty drop it first, and otherwise remove the rename", kind, owner, old, name))
	}
	stored, declared := from.TablesByName(), to.TablesByName()
	for i := range to.Tables {
		table := &to.Tables[i]
		if old := (schema.Name{Namespace: table.Namespace, Name: table.RenamedFrom}); stored[old] != nil && declared[old] == nil {
			stuck("table", "", old.String(), table.Name)
		}
		before := stored[table.ID()]
		for n := range table.Columns {
			column := &table.Columns[n]
			if old := column.RenamedFrom; old != "" && before != nil && before.Column(old) != nil && table.Column(old) == nil {
				stuck("column", table.ID().String()+".", old, column.Name)
			}
		}
	}
	for _, object := range to.Objects {
		old := schema.Name{Namespace: object.Namespace, Name: object.RenamedFrom}
		if object.RenamedFrom != "" && from.Partition(old) != nil && to.Partition(old) == nil {
			stuck("partition", "", old.String(), object.Name)
		}
	}
	return errors.Join(problems...)
}
