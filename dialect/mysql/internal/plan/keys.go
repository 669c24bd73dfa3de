package plan

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func hasForeignKey(table *schema.Table, key *schema.ForeignKey) bool {
	return table != nil && slices.ContainsFunc(table.ForeignKeys, func(k schema.ForeignKey) bool { return k.Equal(key) })
}

// inTheWay reports whether the server would refuse to change these columns
// while a foreign key has them.
func (p *planning) inTheWay(table schema.Name, columns []string) bool {
	return p.anyChanges(table, columns, func(before, after *schema.Column) bool {
		if before.Differences(after).Has(schema.DataType | schema.Collation | schema.AutoIncrement | schema.Generation) {
			return true
		}
		// NOT NULL is in the way only if the rows are copied.
		return before.Nullable && !after.Nullable && slices.Contains(p.alter(p.from[table], p.to[table], nil).hazards, dialect.BlocksWrites)
	})
}

// mayPart reports whether values of these columns that were equal to others may no longer be.
func (p *planning) mayPart(table schema.Name, columns []string) bool {
	return p.anyChanges(table, columns, func(before, after *schema.Column) bool {
		changed := before.Differences(after)
		return changed.Has(schema.Collation|schema.Generation) || changed.Has(schema.DataType) && after.Using != ""
	})
}

func (p *planning) anyChanges(table schema.Name, columns []string, matters func(before, after *schema.Column) bool) bool {
	old := p.from[table]
	next := p.to[table]
	if !p.touched[table] || old == nil || next == nil {
		return false
	}
	return slices.ContainsFunc(columns, func(name string) bool {
		return next.Column(name) == nil || matters(old.Column(name), next.Column(name))
	})
}

// successor is the key that takes the place of a stored one: itself, or one with other actions. It is nil if there is none.
func (p *planning) successor(table schema.Name, old *schema.ForeignKey) *schema.ForeignKey {
	next := p.to[table]
	if next == nil {
		return nil
	}
	for k := range next.ForeignKeys {
		key := &next.ForeignKeys[k]
		if key.Name == old.Name && key.Parent == old.Parent && slices.Equal(key.Columns, old.Columns) &&
			slices.Equal(key.ParentColumns, old.ParentColumns) {
			return key
		}
	}
	return nil
}

// lifts lists the keys that stay, and that change or are in the way of a change.
func (p *planning) lifts(to *schema.Schema) (lifts []lift) {
	for i := range to.Tables {
		table := p.from[to.Tables[i].ID()]
		if table == nil {
			continue
		}
		for k := range table.ForeignKeys {
			old := &table.ForeignKeys[k]
			key := p.successor(table.ID(), old)
			if key != nil && (!key.Equal(old) || p.inTheWay(table.ID(), key.Columns) || p.inTheWay(key.Parent, key.ParentColumns)) {
				lifts = append(lifts, lift{table.ID(), k, old, key})
			}
		}
	}
	return lifts
}

func (p *planning) liftKeys(table schema.Name, lifts []lift) {
	for _, l := range lifts {
		p.remember(table, l.position)
	}
	statement := p.dropKeys(p.from[table], spell.Each(lifts, func(l lift) *schema.ForeignKey { return l.old }))
	statement.Changes = p.claim(table, syntax.IsChange[schema.DropForeignKey])
	p.add(statement)
}

// restoreKeys has the server check the rows only if the change can have made orphans.
func (p *planning) restoreKeys(table schema.Name, lifts []lift) {
	keys := spell.Each(lifts, func(l lift) *schema.ForeignKey { return l.key })
	checked := slices.ContainsFunc(keys, func(key *schema.ForeignKey) bool {
		return p.mayPart(table, key.Columns) || p.mayPart(key.Parent, key.ParentColumns)
	})
	statement := p.addKeys(p.from[table], p.to[table], keys, checked)
	statement.Changes = p.claim(table, func(change schema.Change) bool {
		added, ok := change.(schema.AddForeignKey)
		return ok && slices.ContainsFunc(keys, func(key *schema.ForeignKey) bool { return key.Like(added.ForeignKey) })
	})
	p.add(statement)
}

// dropKeys lifts keys. Its undo checks no rows, so it is right only under the same lock.
func (p *planning) dropKeys(table *schema.Table, keys []*schema.ForeignKey) dialect.Statement {
	adding := p.addKeys(table, table, keys, false)
	return dialect.Statement{Phase: dialect.DropConstraints, Table: table.ID(), SQL: adding.Undo, Undo: adding.SQL}
}

// dropForeignKeys drops those that go for good. It comes before the renames.
func (p *planning) dropForeignKeys(from *schema.Schema) {
	stored := p.m.Stored.TablesByName()
	moving := p.movingChecks()
	for i := range from.Tables {
		table := &from.Tables[i]
		original := stored[p.m.StoredTable(table.ID())]
		var drops, undo []string
		var dropped []*schema.ForeignKey
		for k := range table.ForeignKeys {
			if p.successor(table.ID(), &table.ForeignKeys[k]) == nil {
				key := &original.ForeignKeys[k]
				dropped = append(dropped, key)
				drops = append(drops, "DROP FOREIGN KEY "+syntax.Quote(key.Name))
				undo = append(undo, "ADD "+syntax.ForeignKeySQL(key))
			}
		}
		// A check's name is the database's on MySQL, so it is freed before another table takes it.
		for c, check := range slices.Backward(table.Checks) {
			if owner, taken := moving[strings.ToLower(check.Name)]; taken && owner != table.ID() {
				drops = append(drops, p.DropCheckSQL(original.Checks[c]))
				undo = append(undo, "ADD "+syntax.CheckSQL(original.Checks[c]))
				table.Checks = slices.Delete(table.Checks, c, c+1)
			}
		}
		if drops == nil {
			continue
		}
		undo = append(p.pinIndexes(original, original, dropped), undo...)
		p.add(dialect.Statement{
			Phase: dialect.DropConstraints, Table: table.ID(), SQL: syntax.AlterSQL(original.Name, drops...),
			Undo: syntax.AlterSQL(original.Name, undo...),
			Changes: p.claim(table.ID(), func(change schema.Change) bool {
				if drop, ok := change.(schema.DropForeignKey); ok {
					return slices.ContainsFunc(dropped, func(key *schema.ForeignKey) bool { return key.Name == drop.ForeignKey.Name })
				}
				drop, ok := change.(schema.DropCheck)
				return ok && !slices.ContainsFunc(table.Checks, func(check schema.Check) bool { return check.Equal(drop.Check) })
			}),
		})
	}
}

// movingChecks holds the table that each name of a check will belong to.
func (p *planning) movingChecks() map[string]schema.Name {
	owners := map[string]schema.Name{}
	for _, table := range p.to {
		for _, check := range table.Checks {
			if p.Flavor != syntax.MariaDB {
				owners[strings.ToLower(check.Name)] = table.ID()
			}
		}
	}
	return owners
}

// addForeignKeys has the server check the rows only where others may be writing:
// it does so by copying the table. A guard checks those of a fresh table.
func (p *planning) addForeignKeys(to *schema.Schema, declared map[*schema.ForeignKey]bool) {
	for i := range to.Tables {
		table := &to.Tables[i]
		old := p.from[table.ID()]
		var added []*schema.ForeignKey
		for k := range table.ForeignKeys {
			if key := &table.ForeignKeys[k]; !declared[key] && !hasForeignKey(old, key) {
				added = append(added, key)
			}
		}
		if added == nil {
			continue
		}
		fresh := p.m.Fresh[table.ID()]
		// The application may delete from a parent that is not new.
		checked := old != nil && (!fresh || slices.ContainsFunc(added, func(key *schema.ForeignKey) bool { return !p.isNew(key.Parent) }))
		if fresh {
			old = nil
		}
		for _, key := range added {
			if fresh && !checked && !p.m.Verbatim {
				guard := p.orphanGuard(table, key)
				guard.Phase = dialect.AddForeignKeys
				p.statements = append(p.statements, guard)
			}
		}
		// The server checks by copying the table. Online, the key first keeps new orphans out, and then a guard looks for old ones.
		checksAfter := checked && p.m.Online && !fresh
		statement := p.addKeys(old, table, added, checked && !checksAfter)
		statement.Changes = p.claim(table.ID(), syntax.IsChange[schema.AddForeignKey])
		if old != nil && slices.ContainsFunc(added, func(key *schema.ForeignKey) bool { return p.isNew(key.Parent) }) {
			statement.Phase = dialect.CreateObjects // the new tables stay hidden until they have their triggers
		}
		p.add(statement)
		for _, key := range added {
			if checksAfter {
				guard := p.orphanGuard(table, key)
				guard.Phase = statement.Phase
				p.statements = append(p.statements, guard)
			}
		}
	}
}

// isNew reports whether this run creates the table.
func (p *planning) isNew(table schema.Name) bool { return p.from[table] == nil || p.m.Fresh[table] }

// addKeys takes the table as it was, or nil if it is new.
func (p *planning) addKeys(old, table *schema.Table, keys []*schema.ForeignKey, checked bool) dialect.Statement {
	var adds, drops []string
	if old != nil {
		adds = p.pinIndexes(old, table, keys)
	}
	for _, key := range keys {
		adds = append(adds, "ADD "+syntax.ForeignKeySQL(key))
		drops = append(drops, "DROP FOREIGN KEY "+syntax.Quote(key.Name))
	}
	statement := dialect.Statement{
		Phase: dialect.AddForeignKeys, Table: table.ID(),
		SQL: spell.When(!checked, syntax.Unchecked) + syntax.AlterSQL(table.Name, adds...), Undo: syntax.AlterSQL(table.Name, drops...),
	}
	if checked {
		statement.Hazards = []dialect.Hazard{dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites}
		for _, key := range keys {
			parent := dialect.Blocked{Table: key.Parent, Hazard: dialect.BlocksWrites}
			if key.Parent != table.ID() && !p.isNew(key.Parent) && !slices.Contains(statement.AlsoBlocks, parent) {
				statement.AlsoBlocks = append(statement.AlsoBlocks, parent)
			}
		}
	}
	return statement
}

// pinIndexes makes again each index that the server may have made for an earlier
// key. Otherwise adding one of these keys would give it the key's name.
func (p *planning) pinIndexes(old, table *schema.Table, keys []*schema.ForeignKey) (clauses []string) {
	for i := range table.Indexes {
		index := &table.Indexes[i]
		if syntax.HasIndex(old, index) && slices.ContainsFunc(keys, func(key *schema.ForeignKey) bool {
			return index.Name != key.Name && syntax.MayBeServersOwn(index, key.Columns)
		}) {
			clauses = append(clauses, "DROP INDEX "+syntax.Quote(index.Name), "ADD "+p.IndexSQL(index))
		}
	}
	return clauses
}

// addHelperIndexes meets the needs of the schema in the middle of a load, which
// lacks the indexes that are built after the rows. other is the migration's other end.
func addHelperIndexes(s *schema.Schema, other map[schema.Name]*schema.Table) {
	for _, need := range syntax.NeedsOf(s) {
		if !need.IsMet() {
			twin := other[need.Table.ID()]
			unique := need.Table.IsUnique(need.Columns) || twin != nil && twin.IsUnique(need.Columns)
			need.Table.Indexes = append(need.Table.Indexes, need.Index(syntax.HelperName(need.Columns...), unique))
		}
	}
}

// orphanGuard looks each parent up once, unless it needs a column that the SELECT * of that way leaves out.
func (p *planning) orphanGuard(table *schema.Table, key *schema.ForeignKey) dialect.Statement {
	isInvisible := func(name string) bool { return table.Column(name).Options.MySQL.Get().Invisible }
	if slices.ContainsFunc(slices.Concat(table.PrimaryKey, key.Columns), isInvisible) {
		return relational.OrphanGuard(p, table, key)
	}
	return relational.DistinctOrphanGuard(p, table, key)
}
