package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/memo"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// followRename is the name that a constraint has once its table is renamed.
func (p *planning) followRename(name, oldTable, table string) string {
	suffix := syntax.ServerSuffix.FindString(name)
	if name != oldTable+suffix || p.Flavor == syntax.MariaDB && strings.HasPrefix(suffix, "_chk") || suffix == "" {
		return name
	}
	return table + suffix
}

// rename renames the columns under their tables' stored names, then the tables, then
// gives again the privileges that the server leaves with the old names.
func (p *planning) rename() {
	var renamed []schema.Name
	for _, change := range p.m.Changes {
		if !syntax.IsRename(change) {
			continue
		}
		part := memo.RenamedPart{Table: change.Subject().Name}
		if column, ok := change.(schema.RenameColumn); ok {
			part.Column = column.To
		}
		p.journal.Renamed = append(p.journal.Renamed, part)
		if !slices.Contains(renamed, change.Subject()) {
			renamed = append(renamed, change.Subject())
		}
	}
	if renamed == nil {
		return
	}
	current := p.m.Stored.Clone()
	for _, name := range renamed {
		p.renameColumnsOf(name, current)
	}
	for _, name := range renamed {
		stored := p.m.StoredTable(name)
		if stored != name {
			p.add(dialect.Statement{
				Phase: dialect.Rename, Table: name, Changes: p.claim(name, syntax.IsChange[schema.RenameTable]),
				SQL:  "RENAME TABLE " + syntax.Quote(stored.Name) + " TO " + syntax.Quote(name.Name),
				Undo: "RENAME TABLE " + syntax.Quote(name.Name) + " TO " + syntax.Quote(stored.Name),
			})
		}
		p.giveAgain(name)
	}
}

// renameColumnsOf renames a table's columns, in the plan and in current, which
// has the tables as they are at that point.
func (p *planning) renameColumnsOf(name schema.Name, current *schema.Schema) {
	stored := p.m.Stored.Table(p.m.StoredTable(name))
	table := p.m.From.Table(name)
	forth := p.renameColumns(stored, table)
	if forth == nil {
		return
	}
	statement := dialect.Statement{
		Phase: dialect.Rename, Table: name, Changes: p.claim(name, syntax.IsChange[schema.RenameColumn]),
		SQL: syntax.AlterSQL(stored.Name, forth...), Undo: syntax.AlterSQL(stored.Name, p.renameColumns(table, stored)...),
	}
	var children []*schema.Table
	lifted := map[*schema.Table][]*schema.ForeignKey{}
	lock := []schema.Name{stored.ID()}
	if slices.ContainsFunc(forth, func(clause string) bool { return !strings.HasPrefix(clause, "RENAME ") }) {
		// The rows are copied, which MySQL refuses while a foreign key has a renamed column.
		statement.Hazards = []dialect.Hazard{dialect.RewritesTable, dialect.BlocksWrites}
		for i := range current.Tables {
			child := &current.Tables[i]
			for _, k := range p.keysOnRenamed(p.from[p.m.From.Tables[i].ID()], name) {
				p.remember(p.m.From.Tables[i].ID(), k)
				lifted[child] = append(lifted[child], &child.ForeignKeys[k])
				lock = append(lock, child.ID(), child.ForeignKeys[k].Parent)
			}
			if lifted[child] != nil {
				children = append(children, child)
			}
		}
	}
	plan := func() {
		for _, child := range children {
			p.add(p.dropKeys(child, lifted[child]))
		}
		p.add(statement)
		for i := range table.Columns {
			if old := stored.Columns[i].Name; old != table.Columns[i].Name {
				current.RenameColumn(stored.ID(), old, table.Columns[i].Name, nil)
			}
		}
		for _, child := range children {
			p.add(p.addKeys(child, child, lifted[child], false))
		}
	}
	if children == nil {
		plan()
		return
	}
	if p.m.Online {
		p.refusals = append(p.refusals,
			fmt.Errorf("%s: renaming a column of a foreign key copies the table, which cannot be done online", name))
	}
	slices.SortFunc(lock, schema.Name.Compare)
	p.locked(dialect.Rename, slices.Compact(lock), nil, plan)
}

// keysOnRenamed returns the positions of the child's keys that stay, and have a renamed column of the table.
func (p *planning) keysOnRenamed(child *schema.Table, table schema.Name) (positions []int) {
	hasRenamed := func(owner schema.Name, columns []string) bool {
		return owner == table && slices.ContainsFunc(columns, func(name string) bool { return p.m.StoredColumn(table, name) != name })
	}
	for k := range child.ForeignKeys {
		key := &child.ForeignKeys[k]
		if p.successor(child.ID(), key) != nil && (hasRenamed(child.ID(), key.Columns) || hasRenamed(key.Parent, key.ParentColumns)) {
			positions = append(positions, k)
		}
	}
	return positions
}

// giveAgain plans the grants that a table had under its stored names.
func (p *planning) giveAgain(name schema.Name) {
	stored := p.m.Stored.Table(p.m.StoredTable(name))
	table := p.m.From.Table(name)
	for _, was := range p.storedGrants("TABLE", stored.Name) {
		grant := was
		grant.Name = name.Name
		if at := slices.IndexFunc(stored.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, was.Column) }); at >= 0 {
			grant.Column = table.Columns[at].Name
		} else if was.Column != "" {
			continue
		}
		if (grant.Name != was.Name || !strings.EqualFold(grant.Column, was.Column)) && !p.isRevoked(grant) {
			p.journal.Grants = append(p.journal.Grants, p.give(grant))
			p.add(dialect.Statement{Phase: dialect.Rename, Table: name, SQL: p.give(grant), Undo: p.revoke(grant)})
		}
	}
}

// renameColumns returns the clauses between two tables that differ only in
// names. MariaDB rewrites the expressions that name a column; MySQL refuses the
// rename unless the same statement does.
func (p *planning) renameColumns(old, table *schema.Table) (clauses []string) {
	respell := p.Flavor != syntax.MariaDB
	for i := range table.Columns {
		before := &old.Columns[i]
		column := &table.Columns[i]
		if respell && (before.Generated != column.Generated || before.Default != column.Default) {
			clauses = append(clauses, "CHANGE COLUMN "+syntax.Quote(before.Name)+" "+p.ColumnSQL(table, column))
		} else if before.Name != column.Name {
			clauses = append(clauses, "RENAME COLUMN "+syntax.Quote(before.Name)+" TO "+syntax.Quote(column.Name))
		}
	}
	if !respell || clauses == nil {
		return clauses
	}
	for i, check := range table.Checks {
		if check != old.Checks[i] {
			clauses = append(clauses, p.DropCheckSQL(check), "ADD "+syntax.CheckSQL(check))
		}
	}
	for i := range table.Indexes {
		index := &table.Indexes[i]
		if !slices.EqualFunc(index.Parts, old.Indexes[i].Parts, func(a, b schema.IndexPart) bool { return a.Expression == b.Expression }) {
			clauses = append(clauses, "DROP INDEX "+syntax.Quote(index.Name), "ADD "+p.IndexSQL(index))
		}
	}
	if table.Options.Partitioning != old.Options.Partitioning {
		clauses[len(clauses)-1] += "\n  PARTITION BY " + table.Options.Partitioning
	}
	return clauses
}
