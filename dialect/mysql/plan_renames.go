package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// followRename is the name that a constraint has once its table is renamed.
func (s server) followRename(name, oldTable, table string) string {
	suffix := serverSuffix.FindString(name)
	if name != oldTable+suffix || s.flavor == mariaDB && strings.HasPrefix(suffix, "_chk") || suffix == "" {
		return name
	}
	return table + suffix
}

// rename renames the columns of a table under its stored name, then the table,
// then gives again the privileges that the server leaves with the old names.
func (p *planning) rename(ctx context.Context) (err error) {
	var renamed []schema.Name
	for _, change := range p.m.Changes {
		if isRename(change) && !slices.Contains(renamed, change.Subject()) {
			renamed = append(renamed, change.Subject())
		}
	}
	var grants map[string][]grant
	if p.live != nil && renamed != nil {
		if grants, err = p.live.tableGrants(ctx); err != nil {
			return err
		}
	}
	for _, name := range renamed {
		stored, table := p.m.Stored.Table(p.m.StoredTable(name)), p.m.From.Table(name)
		forth, back := p.renameColumns(stored, table), p.renameColumns(table, stored)
		if forth != nil {
			statement := dialect.Statement{
				Phase: dialect.Rename, Table: name, SQL: alterSQL(stored.Name, forth...), Undo: alterSQL(stored.Name, back...),
				Changes: p.claim(name, is[schema.RenameColumn]),
			}
			if p.renameCopiesRows(name) {
				statement.Hazards = []dialect.Hazard{dialect.RewritesTable, dialect.BlocksWrites}
			}
			p.add(statement)
		}
		if stored.Name != name.Name {
			p.add(dialect.Statement{
				Phase: dialect.Rename, Table: name, Changes: p.claim(name, is[schema.RenameTable]),
				SQL: "RENAME TABLE " + quote(stored.Name) + " TO " + quote(name.Name), Undo: "RENAME TABLE " + quote(name.Name) + " TO " + quote(stored.Name),
			})
		}
		for _, g := range grants[stored.Name] {
			was := g.column
			if at := slices.IndexFunc(stored.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, was) }); at >= 0 {
				g.column = table.Columns[at].Name
			} else if was != "" {
				continue
			}
			if stored.Name != name.Name || !strings.EqualFold(was, g.column) {
				p.add(dialect.Statement{Phase: dialect.Rename, Table: name, SQL: g.give(quote(name.Name)), Undo: g.revoke(quote(name.Name))})
			}
		}
	}
	return nil
}

// renameCopiesRows reports whether renaming a table's columns takes more than that.
func (p *planning) renameCopiesRows(name schema.Name) bool {
	return slices.ContainsFunc(p.renameColumns(p.m.Stored.Table(p.m.StoredTable(name)), p.m.From.Table(name)),
		func(clause string) bool { return !strings.HasPrefix(clause, "RENAME ") })
}

// renameColumns returns the clauses between two tables that differ only in
// names. MariaDB rewrites the expressions that name a column; MySQL refuses the
// rename unless the same statement does.
func (s server) renameColumns(old, table *schema.Table) (clauses []string) {
	respell := s.flavor != mariaDB
	for i := range table.Columns {
		before, column := &old.Columns[i], &table.Columns[i]
		if respell && (before.Generated != column.Generated || before.Default != column.Default) {
			clauses = append(clauses, "CHANGE COLUMN "+quote(before.Name)+" "+s.columnSQL(table, column))
		} else if before.Name != column.Name {
			clauses = append(clauses, "RENAME COLUMN "+quote(before.Name)+" TO "+quote(column.Name))
		}
	}
	if !respell || clauses == nil {
		return clauses
	}
	for i, check := range table.Checks {
		if check != old.Checks[i] {
			clauses = append(clauses, s.dropCheckSQL(check), "ADD "+checkSQL(check))
		}
	}
	for i := range table.Indexes {
		index := &table.Indexes[i]
		if !slices.EqualFunc(index.Parts, old.Indexes[i].Parts, func(a, b schema.IndexPart) bool { return a.Expression == b.Expression }) {
			clauses = append(clauses, "DROP INDEX "+quote(index.Name), "ADD "+s.indexSQL(index))
		}
	}
	if table.Options.Partitioning != old.Options.Partitioning {
		clauses[len(clauses)-1] += "\n  PARTITION BY " + table.Options.Partitioning
	}
	return clauses
}
