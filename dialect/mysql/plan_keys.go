package mysql

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

func hasForeignKey(table *schema.Table, key *schema.ForeignKey) bool {
	return table != nil && slices.ContainsFunc(table.ForeignKeys, func(k schema.ForeignKey) bool { return k.Equal(key) })
}

// inTheWay reports whether the server would refuse to change these columns
// while a foreign key has them.
func (p *planning) inTheWay(table schema.Name, columns []string) bool {
	old, next := p.from[table], p.to[table]
	if !p.touched[table] || old == nil || next == nil {
		return false
	}
	return slices.ContainsFunc(columns, func(name string) bool {
		before, after := old.Column(name), next.Column(name)
		return after == nil || before.Differences(after).Has(schema.DataType|schema.Collation|schema.AutoIncrement|schema.Generation) ||
			before.Nullable && !after.Nullable && slices.Contains(p.alter(old, next, nil).hazards, dialect.BlocksWrites) || // the rows are copied
			p.m.StoredColumn(table, name) != name && p.renameCopiesRows(table)
	})
}

// dropForeignKeys drops those that go, and lifts those that stay but are in the
// way of a change, which it returns by name. It comes before the renames.
func (p *planning) dropForeignKeys(from *schema.Schema) (lifted map[string]bool) {
	lifted = map[string]bool{}
	stored, moving := p.m.Stored.TablesByName(), p.movingChecks()
	for i := range from.Tables {
		table := &from.Tables[i]
		original := stored[p.m.StoredTable(table.ID())]
		var drops, undo []string
		var dropped []*schema.ForeignKey
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			stays := hasForeignKey(p.to[table.ID()], key)
			if stays && !p.inTheWay(table.ID(), key.Columns) && !p.inTheWay(key.Parent, key.ParentColumns) {
				continue
			}
			lifted[key.Name] = stays
			if stays && slices.Contains(p.m.KeptKeys[table.ID()], p.m.From.Tables[i].ForeignKeys[k].Name) {
				p.remember(table, key)
			}
			dropped = append(dropped, &original.ForeignKeys[k])
			drops, undo = append(drops, "DROP FOREIGN KEY "+quote(original.ForeignKeys[k].Name)), append(undo, "ADD "+foreignKeySQL(&original.ForeignKeys[k]))
		}
		// A check's name is the database's on MySQL, so it is freed before another table takes it.
		for c, check := range slices.Backward(table.Checks) {
			if owner, taken := moving[strings.ToLower(check.Name)]; taken && owner != table.ID() {
				drops, undo = append(drops, p.dropCheckSQL(original.Checks[c])), append(undo, "ADD "+checkSQL(original.Checks[c]))
				table.Checks = slices.Delete(table.Checks, c, c+1)
			}
		}
		if drops != nil {
			undo = append(p.pinIndexes(original, original, dropped), undo...)
			p.add(dialect.Statement{
				Phase: dialect.DropConstraints, Table: table.ID(), SQL: alterSQL(original.Name, drops...), Undo: unchecked + alterSQL(original.Name, undo...),
				Changes: p.claim(table.ID(), func(change schema.Change) bool {
					drop, isCheck := change.(schema.DropCheck)
					return is[schema.DropForeignKey](change) || isCheck && !slices.Contains(table.Checks, *drop.Check)
				}),
			})
		}
	}
	return lifted
}

// movingChecks holds the table that each name of a check will belong to.
func (p *planning) movingChecks() map[string]schema.Name {
	owners := map[string]schema.Name{}
	for _, table := range p.to {
		for _, check := range table.Checks {
			if p.flavor != mariaDB {
				owners[strings.ToLower(check.Name)] = table.ID()
			}
		}
	}
	return owners
}

// addForeignKeys has the server check the rows only where others may be writing:
// it does so by copying the table. A guard checks those of a fresh table.
func (p *planning) addForeignKeys(to *schema.Schema, declared map[*schema.ForeignKey]bool, lifted map[string]bool) {
	for i := range to.Tables {
		table := &to.Tables[i]
		old := p.from[table.ID()]
		var restored, added []*schema.ForeignKey
		for k := range table.ForeignKeys {
			switch key := &table.ForeignKeys[k]; {
			case declared[key]:
			case !hasForeignKey(old, key):
				added = append(added, key)
			case lifted[key.Name]:
				restored = append(restored, key)
			}
		}
		if restored != nil {
			p.add(p.addKeys(table, restored, unchecked))
		}
		if added == nil {
			continue
		}
		fresh := p.m.Fresh[table.ID()]
		for _, key := range added {
			if fresh {
				guard := relational.DistinctOrphanGuard(p, table, key)
				guard.Phase = dialect.AddForeignKeys
				p.statements = append(p.statements, guard)
			}
		}
		statement := p.addKeys(table, added, spell.When(fresh || old == nil, unchecked))
		statement.Hazards = []dialect.Hazard{dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites}
		statement.Changes = p.claim(table.ID(), is[schema.AddForeignKey])
		p.add(statement)
	}
}

func (p *planning) addKeys(table *schema.Table, keys []*schema.ForeignKey, settings string) dialect.Statement {
	var clauses []string
	if old := p.from[table.ID()]; old != nil && !p.m.Fresh[table.ID()] {
		clauses = p.pinIndexes(old, table, keys)
	}
	for _, key := range keys {
		clauses = append(clauses, "ADD "+foreignKeySQL(key))
	}
	return dialect.Statement{
		Phase: dialect.AddForeignKeys, Table: table.ID(), SQL: settings + alterSQL(table.Name, clauses...),
		Undo: alterSQL(table.Name, spell.Each(keys, func(key *schema.ForeignKey) string { return "DROP FOREIGN KEY " + quote(key.Name) })...),
	}
}

// pinIndexes makes again each index that the server may have made for an earlier
// key. Otherwise adding one of these keys would give it the key's name.
func (s server) pinIndexes(old, table *schema.Table, keys []*schema.ForeignKey) (clauses []string) {
	for i := range table.Indexes {
		index := &table.Indexes[i]
		if hasIndex(old, index) && slices.ContainsFunc(keys, func(key *schema.ForeignKey) bool {
			return index.Name != key.Name && mayBeServersOwn(index, key.Columns)
		}) {
			clauses = append(clauses, "DROP INDEX "+quote(index.Name), "ADD "+s.indexSQL(index))
		}
	}
	return clauses
}
