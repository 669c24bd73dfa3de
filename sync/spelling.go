package sync

import (
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// spellings maps the source's names to the target's, where they differ.
type spellings struct {
	tables  map[schema.Name]schema.Name
	columns map[child]string // by the table's name in the target
}

func (s spellings) table(inSource schema.Name) schema.Name {
	if name, ok := s.tables[inSource]; ok {
		return name
	}
	return inSource
}

func (s spellings) column(table schema.Name, inSource string) string {
	if name, ok := s.columns[child{table, inSource}]; ok {
		return name
	}
	return inSource
}

// foldFor returns how loosely a table's names match the target's, or nil.
func (c *comparison) foldFor(table *schema.Table) func(string) string {
	switch {
	case table.Unstated.Has(schema.Spelling):
		return names.Fold
	case c.engine.FoldsNames:
		return strings.ToLower
	default:
		return nil
	}
}

// onlyMatch returns the one candidate that folds as the name does, if it is
// not the name itself and the source does not use it for something else.
func onlyMatch(name string, candidates []string, fold func(string) string, taken func(string) bool) (match string, ok bool) {
	folded, count := fold(name), 0
	for _, candidate := range candidates {
		if fold(candidate) == folded {
			match, count = candidate, count+1
		}
	}
	return match, count == 1 && !taken(match)
}

// respellTables gives the source's tables the names that the target knows them by.
func (c *comparison) respellTables() {
	stored := c.stored.TablesByName()
	similar := map[schema.Name][]string{}
	bucket := func(name schema.Name) schema.Name {
		return schema.Name{Namespace: name.Namespace, Name: names.Fold(name.Name)}
	}
	for name := range stored {
		similar[bucket(name)] = append(similar[bucket(name)], name.Name)
	}
	declared := c.to.TablesByName()
	for i := range c.to.Tables {
		table := &c.to.Tables[i]
		original := table.ID()
		name := c.flattened(original)
		renamed := stored[schema.Name{Namespace: name.Namespace, Name: table.RenamedFrom}] != nil
		if fold := c.foldFor(table); fold != nil && stored[name] == nil && !renamed {
			taken := func(other string) bool { return declared[schema.Name{Namespace: name.Namespace, Name: other}] != nil }
			if match, ok := onlyMatch(name.Name, similar[bucket(name)], fold, taken); ok {
				name.Name = match
			}
		}
		if name != original {
			c.spellings.tables[original] = name
			table.Namespace, table.Name = name.Namespace, name.Name
		}
	}
	if len(c.spellings.tables) == 0 {
		return
	}
	for i := range c.to.Tables {
		for k := range c.to.Tables[i].ForeignKeys {
			key := &c.to.Tables[i].ForeignKeys[k]
			key.Parent = c.spellings.table(key.Parent)
		}
	}
	for i := range c.to.Objects {
		if object := &c.to.Objects[i]; object.Table != "" {
			object.Table = c.spellings.table(schema.Name{Namespace: object.Namespace, Name: object.Table}).Name
		}
	}
}

func (c *comparison) flattened(name schema.Name) schema.Name {
	if c.planner == nil || c.engine.HasNamespaces || name.Namespace == "" {
		return name
	}
	return schema.Name{Name: name.Namespace + "_" + name.Name}
}

// respellColumns does the same for columns.
func (c *comparison) respellColumns() {
	stored := c.stored.TablesByName()
	for i := range c.to.Tables {
		table := &c.to.Tables[i]
		before, fold := storedTable(stored, table), c.foldFor(table)
		if before == nil || fold == nil {
			continue
		}
		taken := func(name string) bool { return table.Column(name) != nil }
		for n := range table.Columns {
			column := &table.Columns[n]
			if before.Column(column.Name) != nil || before.Column(column.RenamedFrom) != nil {
				continue
			}
			if match, ok := onlyMatch(column.Name, before.ColumnNames(), fold, taken); ok {
				c.spellings.columns[child{table.ID(), column.Name}] = match
				c.to.RenameColumn(table.ID(), column.Name, match, sqltext.Rewriter(c.to.Engine))
			}
		}
	}
}

// storedTable finds a table of the source under its name or its former one.
func storedTable(stored map[schema.Name]*schema.Table, table *schema.Table) *schema.Table {
	if found := stored[table.ID()]; found != nil {
		return found
	}
	return stored[schema.Name{Namespace: table.Namespace, Name: table.RenamedFrom}]
}
