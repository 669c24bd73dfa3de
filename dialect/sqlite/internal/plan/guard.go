package plan

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// storageClasses says what a STRICT column of each affinity holds.
var storageClasses = map[syntax.Affinity]string{
	syntax.IntegerAffinity: "'integer'", syntax.RealAffinity: "'real'", syntax.TextAffinity: "'text'", syntax.NoAffinity: "'blob'",
}

// guardStorage checks the values that a rebuild copies as they are, where their
// column holds them differently all the same: in a table that becomes or stops
// being STRICT, or as the rowid.
func (p *planning) guardStorage(a *alteration) {
	oldAlias := syntax.RowIDAlias(a.old)
	alias := syntax.RowIDAlias(a.next)
	for i := range a.next.Columns {
		column := &a.next.Columns[i]
		before := a.old.Column(column.Name)
		if before == nil || column.Generated != "" {
			continue
		}
		if column.Using != "" && !before.Type.Equal(column.Type) || !syntax.KeepsValues(before.Type, column.Type) {
			continue
		}
		becomesStrict := a.next.Options.Strict && !a.old.Options.Strict && column.Type.Kind != schema.Other
		switch declared := syntax.Declaration(column.Type); {
		case becomesStrict, column == alias && before != oldAlias:
			p.guard(a.old, column.Name, "typeof($) NOT IN ('null', "+storageClasses[syntax.AffinityOf(column.Type)]+")", "is not "+declared)
		case syntax.IsLooseAny(a.next, column.Type) && !syntax.IsLooseAny(a.old, before.Type):
			p.guard(a.old, column.Name, "NOT "+syntax.SurvivesAffinity, "would become a number, as ANY is not STRICT")
		}
	}
}

// guard adds a check for the stored rows whose column meets a condition.
func (p *planning) guard(table *schema.Table, column, condition, problem string) {
	stored := func(name string) string { return "t." + syntax.Quote(p.StoredColumn(table.ID(), name)) }
	sample := slices.Clone(table.PrimaryKey)
	if !slices.Contains(sample, column) {
		sample = append(sample, column)
	}
	selected := make([]string, len(sample))
	for i, name := range sample {
		selected[i] = stored(name)
	}
	guard := &dialect.Guard{
		Problem: "whose " + column + " " + problem, Advice: "Mend those rows first.", Sample: sample,
		Query: "SELECT " + strings.Join(selected, ", ") + " FROM " + syntax.Quote(p.StoredTable(table.ID()).Name) +
			" t WHERE " + syntax.Fill(condition, stored(column)),
	}
	p.add(dialect.Check, table.Name, syntax.SQLite{}.Assert(guard.Query, table.Name+" has rows "+guard.Problem)).Guard = guard
}

// losesRowIDs reports whether a rebuild gives the rows other rowids, or none.
func (a *alteration) losesRowIDs() bool {
	alias := syntax.RowIDAlias(a.next)
	if alias == nil || a.old.Column(alias.Name) == nil && alias.Fill == "" {
		return a.next.Options.WithoutRowID && !a.old.Options.WithoutRowID
	}
	return alias.Fill != "" && a.old.Column(alias.Name) == nil || a.old.Column(alias.Name) != syntax.RowIDAlias(a.old)
}

// guardRowIDs keeps a rebuild from changing hidden rowids that other rows refer to.
func (p *planning) guardRowIDs(a *alteration) {
	if !a.losesRowIDs() || !inspect.TablesWithNeededRowIDs(p.From, p.To)[a.old.Name] {
		return
	}
	alias := syntax.RowIDAlias(a.next)
	if alias == nil || a.old.Column(alias.Name) == nil {
		p.refuse("%s cannot become WITHOUT ROWID or fill a new key: other rows refer to its rowids; "+
			"first give it a new INTEGER PRIMARY KEY, which takes them", a.next.Name)
		return
	}
	p.guard(a.old, alias.Name, "$ IS NOT t."+syntax.RowIDName(a.old), "is not its rowid, which it would replace and other rows refer to")
}
