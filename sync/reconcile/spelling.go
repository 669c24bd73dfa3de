package reconcile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Spellings maps the source's names to the target's. The zero value changes none.
type Spellings struct {
	tables map[schema.Name]schema.Name
	// columns is keyed by the table's name in the target.
	columns map[Part]string
}

// Table returns the target's name for a table of the source.
func (s Spellings) Table(inSource schema.Name) schema.Name {
	return cmp.Or(s.tables[inSource], inSource)
}

// Column returns the target's name for a column of the source. The table is named as in the target.
func (s Spellings) Column(table schema.Name, inSource string) string {
	return cmp.Or(s.columns[Part{table, inSource}], inSource)
}

// spell gives the source's tables and columns the names that the target knows
// them by, or will, and declares the renames.
func spell(to, stored *schema.Schema, naming Naming, rules rules) (Spellings, error) {
	if err := checkCollisions(to, naming); err != nil {
		return Spellings{}, err
	}
	restyled, err := restyleObjects(to, naming)
	if err != nil {
		return Spellings{}, err
	}
	spellings := Spellings{tables: spellTables(to, stored, naming)}
	for from, name := range restyled {
		spellings.tables[from] = name
	}
	// A rename names a table as the target does, and a new column as the source does.
	if err := declareRenames(to, stored, rules.Renames); err != nil {
		return Spellings{}, err
	}
	spellings.columns = spellColumns(to, stored, naming, rules.otherSpelling)
	return spellings, nil
}

// checkCollisions refuses two names that would be spelled alike.
func checkCollisions(s *schema.Schema, naming Naming) error {
	var problems []error
	check := func(seen map[string]string, kind, name, spelled string) {
		if other, taken := seen[spelled]; taken && other != name {
			problems = append(problems,
				fmt.Errorf("the %ss %s and %s would both be named %s; rename one in the source, or pass --exclude %q",
					kind, other, name, spelled, name))
		}
		seen[spelled] = name
	}
	tables := make(map[string]string, len(s.Tables))
	for i := range s.Tables {
		table := &s.Tables[i]
		if spelled := naming.Table(table.ID()); spelled != table.ID() || naming.Style != "" || !naming.Engine.HasNamespaces {
			check(tables, "table", table.ID().String(), spelled.String())
		}
		if naming.Style == "" {
			continue
		}
		columns := map[string]string{}
		for _, name := range table.ColumnNames() {
			check(columns, "column", table.ID().String()+"."+name, naming.Column(name))
		}
	}
	return errors.Join(problems...)
}

// foldFor returns how loosely a table's names match the target's. It may be nil.
func foldFor(table *schema.Table, engines func(string) string) func(string) string {
	if table.Unstated.Has(schema.Spelling) {
		return names.Fold
	}
	return engines
}

// onlyMatch returns the one candidate that folds as the name does, if the source
// does not use it for something else.
func onlyMatch(name string, candidates []string, fold func(string) string, taken func(string) bool) (match string, ok bool) {
	if fold == nil {
		return "", false
	}
	folded := fold(name)
	count := 0
	for _, candidate := range candidates {
		if fold(candidate) == folded {
			match = candidate
			count++
		}
	}
	return match, count == 1 && !taken(match)
}

func spellTables(to, storedSchema *schema.Schema, naming Naming) map[schema.Name]schema.Name {
	stored := storedSchema.TablesByName()
	similar := make(map[schema.Name][]string, len(stored))
	for name := range stored {
		folded := foldedName(name)
		similar[folded] = append(similar[folded], name.Name)
	}
	declared := to.TablesByName()
	spellings := map[schema.Name]schema.Name{}
	for i := range to.Tables {
		table := &to.Tables[i]
		name := naming.Table(table.ID())
		if table.Unstated.Has(schema.Spelling) && similar[foldedName(name)] == nil {
			name.Name = naming.fit(name.Name)
		}
		sibling := func(other string) schema.Name { return schema.Name{Namespace: name.Namespace, Name: other} }
		if stored[name] == nil && stored[sibling(table.RenamedFrom)] == nil {
			taken := func(other string) bool { return declared[sibling(other)] != nil && declared[sibling(other)] != table }
			if match, ok := onlyMatch(name.Name, similar[foldedName(name)], foldFor(table, naming.Engine.FoldTable), taken); ok {
				name.Name = match
			}
		}
		if name != table.ID() {
			spellings[table.ID()] = name
			table.Namespace, table.Name = name.Namespace, name.Name
		}
	}
	if len(spellings) > 0 || naming.Style != "" {
		followTables(to, func(name schema.Name) schema.Name {
			if spelled, ok := spellings[name]; ok || declared[name] != nil {
				return cmp.Or(spelled, name)
			}
			return naming.Table(name)
		})
	}
	return spellings
}

// followTables respells the references to tables.
func followTables(s *schema.Schema, spelled func(schema.Name) schema.Name) {
	for i := range s.Tables {
		for k := range s.Tables[i].ForeignKeys {
			key := &s.Tables[i].ForeignKeys[k]
			key.Parent = spelled(key.Parent)
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		if object.Table != "" {
			object.Table = spelled(schema.Name{Namespace: object.Namespace, Name: object.Table}).Name
		}
	}
}

func spellColumns(to, storedSchema *schema.Schema, naming Naming, otherSpelling bool) map[Part]string {
	stored := storedSchema.TablesByName()
	spellings := map[Part]string{}
	for i := range to.Tables {
		table := &to.Tables[i]
		before := storedTable(stored, table)
		if before == nil && naming.Style == "" && !table.Unstated.Has(schema.Spelling) {
			continue
		}
		if before != nil && naming.Style == "" && hasSameColumnNames(table, before) {
			continue
		}
		// A source that was written for this engine means its letter case.
		statesCase := naming.Engine.RenamesCase && !otherSpelling && !table.Unstated.Has(schema.Spelling) && naming.Style == ""
		for n := range table.Columns {
			column := &table.Columns[n]
			name, matched := spellColumn(table, column, before, naming)
			switch {
			case name == column.Name:
			case matched && statesCase:
				column.RenamedFrom = name
			default:
				spellings[Part{table.ID(), column.Name}] = name
				to.RenameColumn(table.ID(), column.Name, name, sqltext.For(to.Engine).RenameColumn)
			}
		}
		restyleParts(table, naming.Style)
	}
	return spellings
}

// spellColumn returns a column's name in the target, and whether that is a stored
// name which only matches loosely. before may be nil.
func spellColumn(table *schema.Table, column *schema.Column, before *schema.Table, naming Naming) (name string, matched bool) {
	name = naming.Column(column.Name)
	if before != nil {
		if before.Column(name) != nil || before.Column(column.RenamedFrom) != nil {
			return name, false
		}
		taken := func(other string) bool { return other != column.Name && table.Column(other) != nil }
		if match, ok := onlyMatch(name, before.ColumnNames(), foldFor(table, naming.Engine.FoldName), taken); ok {
			return match, true
		}
	}
	if short := naming.fit(name); short != name && table.Unstated.Has(schema.Spelling) {
		column.Comment = cmp.Or(column.Comment, column.Name)
		return short, false
	}
	return name, false
}

// storedTable finds a table of the source under its name or its former one.
func storedTable(stored map[schema.Name]*schema.Table, table *schema.Table) *schema.Table {
	if found := stored[table.ID()]; found != nil {
		return found
	}
	return stored[schema.Name{Namespace: table.Namespace, Name: table.RenamedFrom}]
}
