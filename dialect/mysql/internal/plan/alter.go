package plan

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/risk"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// alteration is the one ALTER TABLE that turns old into table, foreign keys
// aside. The server makes all its clauses or none, and copies the rows at most once.
type alteration struct {
	syntax.Server
	old, table *schema.Table
	// replaced holds the columns that are dropped for a new one of the same name.
	// The value is the helper column that becomes the new one, if there is one.
	replaced map[string]string
	// moved holds the stored columns that change their place.
	moved map[string]bool
	// isNew is set if this run has created the table.
	isNew   bool
	clauses []string
	hazards []dialect.Hazard
	// lossy is set if altering back would not give the same values.
	lossy bool
}

func (p *planning) alter(old, table *schema.Table, replaced map[string]string) *alteration {
	a := &alteration{Server: p.Server, old: old, table: table, replaced: replaced, moved: moved(old, table), isNew: p.m.Fresh[table.ID()]}
	newKey := !old.SamePrimaryKey(table) ||
		slices.ContainsFunc(table.PrimaryKey, a.isReplaced) || a.resizesBlocks()
	for _, check := range old.Checks {
		if check.Name != "" && !a.keepsCheck(check) {
			a.add(a.DropCheckSQL(check))
		}
	}
	for i := range old.Indexes {
		if !a.keepsIndex(&old.Indexes[i]) {
			a.add("DROP INDEX " + syntax.Quote(old.Indexes[i].Name))
		}
	}
	if newKey && len(old.PrimaryKey) > 0 {
		a.add("DROP PRIMARY KEY", dialect.RewritesTable, dialect.BlocksWrites)
	}
	for i := range old.Columns {
		if name := old.Columns[i].Name; table.Column(name) == nil || a.isReplaced(name) {
			a.add("DROP COLUMN "+syntax.Quote(name), dialect.RewritesTable)
			a.lossy = a.lossy || old.Columns[i].Generated == "" || a.isReplaced(name)
		}
	}
	for i := range table.Columns {
		a.column(i)
	}
	if newKey && len(table.PrimaryKey) > 0 {
		a.add("ADD "+a.PrimaryKeySQL(table), dialect.MayFail, dialect.RewritesTable)
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; !a.keepsIndex(index) {
			a.add("ADD "+a.IndexSQL(index), indexHazards(index)...)
		}
	}
	for _, check := range table.Checks {
		if check.Name != "" && !a.keepsCheck(check) {
			a.add("ADD "+syntax.CheckSQL(check), dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites)
		}
	}
	a.options()
	return a
}

func (a *alteration) add(clause string, hazards ...dialect.Hazard) {
	a.clauses = append(a.clauses, clause)
	a.hazards = append(a.hazards, hazards...)
}

func (a *alteration) sql() string { return syntax.AlterSQL(a.table.Name, a.clauses...) }

func (a *alteration) isReplaced(column string) bool {
	_, replaced := a.replaced[column]
	return replaced
}

func (a *alteration) readsReplaced(sql string) bool {
	for column := range a.replaced {
		if sqltext.MySQL.Mentions(sql, column) {
			return true
		}
	}
	return false
}

// resizesBlocks reports whether every index is made again, since on MariaDB it
// would keep the table's old KEY_BLOCK_SIZE as its own.
func (a *alteration) resizesBlocks() bool {
	was, now := a.old.Options.Parameters, a.table.Options.Parameters
	return a.Flavor != syntax.MySQL && was != now &&
		syntax.ParseParameters(was)["KEY_BLOCK_SIZE"] != syntax.ParseParameters(now)["KEY_BLOCK_SIZE"]
}

func (a *alteration) keepsCheck(check schema.Check) bool {
	return slices.Contains(a.old.Checks, check) && slices.Contains(a.table.Checks, check) && !a.readsReplaced(check.Expression)
}

func (a *alteration) keepsIndex(index *schema.Index) bool {
	if !syntax.HasIndex(a.old, index) || !syntax.HasIndex(a.table, index) || a.resizesBlocks() ||
		slices.ContainsFunc(index.Parts, func(p schema.IndexPart) bool { return a.isReplaced(p.Column) || a.readsReplaced(p.Expression) }) {
		return false
	}
	// An index that the rows needed was made before the others, and is made again to have its place among them.
	earlier := a.table.Indexes[:slices.IndexFunc(a.table.Indexes, func(x schema.Index) bool { return x.Equal(index) })]
	if a.isNew && slices.ContainsFunc(earlier, func(x schema.Index) bool { return x.Type == index.Type && !syntax.HasIndex(a.old, &x) }) {
		return false
	}
	// The server would drop its own index for one that can take its place. Made again, it stays.
	need := syntax.Need{Columns: index.Columns()}
	superseded := slices.ContainsFunc(a.table.Indexes,
		func(x schema.Index) bool { return need.IsMetBy(&x) && !syntax.HasIndex(a.old, &x) }) ||
		!slices.Equal(a.old.PrimaryKey, a.table.PrimaryKey) && slices.Index(a.table.PrimaryKey, index.Parts[0].Column) == 0
	return !superseded || !syntax.MayBeServersOwn(index, need.Columns)
}

func indexHazards(index *schema.Index) []dialect.Hazard {
	switch index.Type {
	case schema.Unique:
		return []dialect.Hazard{dialect.MayFail}
	case schema.Fulltext:
		return []dialect.Hazard{dialect.RewritesTable, dialect.BlocksWrites}
	case schema.Spatial:
		return []dialect.Hazard{dialect.BlocksWrites}
	default:
		return nil
	}
}

func (a *alteration) column(position int) {
	column := &a.table.Columns[position]
	old := a.old.Column(column.Name)
	place := " FIRST"
	if position > 0 {
		place = " AFTER " + syntax.Quote(a.table.Columns[position-1].Name)
	}
	switch helper, replaced := a.replaced[column.Name]; {
	case helper != "":
		clause := "CHANGE COLUMN " + syntax.Quote(helper) + " " + a.ColumnSQL(a.table, column) + place
		a.add(clause, dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites)
	case old == nil || replaced:
		isStored := func(c schema.Column) bool { return a.old.Column(c.Name) != nil }
		a.addColumn(column, spell.When(slices.ContainsFunc(a.table.Columns[position+1:], isStored), place))
	default:
		a.modifyColumn(old, column, spell.When(a.moved[column.Name], place))
	}
}

func (a *alteration) addColumn(column *schema.Column, place string) {
	a.add("ADD COLUMN " + a.ColumnSQL(a.table, column) + place)
	switch kind := column.Default.Kind; {
	case column.Stored || column.AutoIncrement || kind == schema.Expression || kind == schema.RandomUUID:
		a.hazards = append(a.hazards, dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites)
	case !column.Nullable && kind == schema.NoDefault:
		a.hazards = append(a.hazards, dialect.MayFail)
	}
}

// modifyColumn adds a clause if the column changes. place is empty unless it moves.
func (a *alteration) modifyColumn(old, column *schema.Column, place string) {
	changed := old.Differences(column)
	newCheck := syntax.OwnCheck(a.old, old) != syntax.OwnCheck(a.table, column)
	if changed == 0 && place == "" && !newCheck && !a.readsReplaced(column.Generated) {
		return
	}
	a.add("MODIFY COLUMN " + a.ColumnSQL(a.table, column) + place)
	switch {
	case newCheck || changed.Has(schema.DataType|schema.Collation|schema.Generation|schema.AutoIncrement):
		a.hazards = append(a.hazards, dialect.RewritesTable, dialect.BlocksWrites)
		// The engine's types say more of what fits than the neutral ones do.
		narrows := !syntax.Holds(column, old)
		if narrows || changed.Has(schema.Collation|schema.Generation) {
			a.hazards = append(a.hazards, dialect.MayFail)
		}
		a.lossy = a.lossy || narrows || changed.Has(schema.Generation)
	case changed.Has(schema.Nullability) || place != "":
		a.hazards = append(a.hazards, dialect.RewritesTable)
	}
	if risk.Tightens(schema.ModifyColumn{From: old, To: column, Changed: changed}) {
		a.hazards = append(a.hazards, dialect.MayFail)
	}
}

func (a *alteration) options() {
	now, was := a.table.Options, a.old.Options
	if options := a.OptionsSQL(a.table, a.old); options != "" {
		a.add(options)
	}
	if now.StorageEngine != was.StorageEngine || now.Parameters != was.Parameters {
		a.hazards = append(a.hazards, dialect.RewritesTable, dialect.BlocksWrites)
	}
	if now.Partitioning == was.Partitioning {
		return
	}
	clause := cmp.Or(spell.When(now.Partitioning != "", "PARTITION BY "+now.Partitioning), "REMOVE PARTITIONING")
	if last := len(a.clauses) - 1; last >= 0 { // this clause has no comma before it
		clause = a.clauses[last] + "\n  " + clause
		a.clauses = a.clauses[:last]
	}
	a.add(clause, dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites)
}

// moved returns the fewest stored columns that must move to give the table its order.
func moved(old, table *schema.Table) map[string]bool {
	stored := old.ColumnNames()
	var places []int
	for i := range table.Columns {
		if place := slices.Index(stored, table.Columns[i].Name); place >= 0 {
			places = append(places, place)
		}
	}
	if slices.IsSorted(places) {
		return nil
	}
	// Those that stay are the longest run whose stored places rise.
	runs := make([][]int, len(places))
	for i, place := range places {
		for j := range i {
			if places[j] < place && len(runs[j]) > len(runs[i]) {
				runs[i] = runs[j]
			}
		}
		runs[i] = append(slices.Clone(runs[i]), place)
	}
	staying := slices.MaxFunc(runs, func(a, b []int) int { return len(a) - len(b) })
	moving := map[string]bool{}
	for _, place := range places {
		moving[stored[place]] = !slices.Contains(staying, place)
	}
	return moving
}
