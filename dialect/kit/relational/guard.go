package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

const sampleRows = 5

// Guards returns the checks that the stored rows must pass before a migration.
// They read the tables as they are now, so they go before every other statement.
// Fresh tables get none: see [OrphanGuard].
func Guards(syntax Syntax, m *dialect.Migration) []dialect.Statement {
	g := guarder{projection: project(syntax, m), altered: map[schema.Name][]string{}}
	// Conversions come first, since the other guards read converted values.
	for _, change := range m.Changes {
		if modify, ok := change.(schema.ModifyColumn); ok {
			g.conversion(modify)
		}
		if add, ok := change.(schema.AddColumn); ok && add.Column.Fill != "" {
			g.filling(add)
		}
	}
	for _, change := range m.Changes {
		if inTable, ok := change.(schema.TableChange); ok && !m.Fresh[change.Subject()] {
			g.tightening(inTable)
		}
	}
	if len(g.altered) > 0 {
		for i := range m.To.Tables {
			g.keptConstraints(&m.To.Tables[i])
		}
	}
	return g.statements
}

// OrphanGuard is the guard for a new foreign key on a fresh table, for an
// engine that does not check it itself.
func OrphanGuard(syntax Syntax, table *schema.Table, key *schema.ForeignKey) dialect.Statement {
	g := guarder{projection: projection{speller: speller{Syntax: syntax}}}
	g.orphansIn(table, key, syntax.Table(table.ID()), syntax.Table(key.Parent))
	return g.statements[0]
}

// DistinctOrphanGuard is an [OrphanGuard] that looks each parent up once, not once
// a child. It is right only where both sides of a key must have one collation.
func DistinctOrphanGuard(syntax Syntax, table *schema.Table, key *schema.ForeignKey) dialect.Statement {
	g := guarder{projection: projection{speller: speller{Syntax: syntax}}}
	child, values := syntax.Table(table.ID()), g.of("c", key.Columns)
	missing := fmt.Sprintf("SELECT * FROM (SELECT DISTINCT %s FROM %s c) c WHERE NOT %s", spell.List(values),
		child, g.hasParent(key, "c", syntax.Table(key.Parent)))
	sameKey := g.same(table, key.Columns, "c", "o")
	g.orphansIn(table, key, fmt.Sprintf("(SELECT %s FROM (%s) c JOIN %s o ON %s)", g.everyColumn(table, "o"), missing, child, sameKey), "")
	return g.statements[0]
}

// CheckGuard returns a [*dialect.Violation] if rows break the statement's guard.
func CheckGuard(ctx context.Context, session Session, statement dialect.Statement) error {
	guard := statement.Guard
	// The count comes first, for the reason that [hasRows] gives.
	count, err := queryInt(ctx, session, "SELECT count(*) FROM ("+guard.Query+") broken")
	if err != nil || count == 0 {
		return err
	}
	violation := &dialect.Violation{Table: statement.Table, Problem: guard.Problem, Advice: guard.Advice, Count: count}
	err = session.Query(ctx, fmt.Sprint(guard.Query, " LIMIT ", sampleRows), func(values []row.Value) error {
		violation.Samples = append(violation.Samples, describe(guard.Sample, values))
		return nil
	})
	if err != nil {
		return err
	}
	return violation
}

type guarder struct {
	projection
	// altered names the columns whose values or comparisons change.
	altered    map[schema.Name][]string
	statements []dialect.Statement
}

// shown is what identifies a row to a person: its key, then the columns at issue.
func shown(table *schema.Table, atIssue ...string) []string {
	names := slices.Clone(table.PrimaryKey)
	for _, name := range atIssue {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return []string{table.Columns[0].Name}
	}
	return names
}

// mentioned lists the columns that an expression names.
func (s speller) mentioned(table *schema.Table, sql string) []string {
	return slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return !sqltext.For(s.Name()).Mentions(sql, name) })
}

func (g *guarder) add(table *schema.Table, sample []string, relation, where, problem, advice string) {
	query := "SELECT " + spell.List(g.of("t", sample)) + " FROM " + relation + " t WHERE " + where
	g.statements = append(g.statements, dialect.Statement{
		Phase: dialect.Check,
		Table: table.ID(),
		SQL:   g.Assert(query, fmt.Sprintf("%s has rows %s", table.ID(), problem)),
		Guard: &dialect.Guard{Problem: problem, Advice: advice, Query: query, Sample: sample},
	})
}

func (g *guarder) conversion(c schema.ModifyColumn) {
	if !c.Changed.Has(schema.DataType | schema.Collation | schema.Generation) {
		return
	}
	table, name := c.Subject(), c.To.Name
	from, value := Conversion(g.Syntax, c.Old, c.From, c.To)
	if c.Changed.Has(schema.Collation|schema.Generation) || !c.To.Type.Holds(from.Type) {
		g.altered[table] = append(g.altered[table], name)
	}
	switch misfit := g.Misfit(from, c.To, value); {
	case c.To.Generated == "" && misfit != "":
		g.add(c.Old, shown(c.Old, name), g.renamed(table), value+" IS NOT NULL AND ("+misfit+")",
			fmt.Sprintf("whose %s does not fit %s", name, c.To.Type),
			"Mend those rows, or give the column a `using` expression that converts them.")
	case c.To.Generated != "" && c.From.Generated == "":
		computed := g.expression(c.New, c.To.Generated)
		g.add(c.Old, shown(c.Old, name), g.renamed(table),
			value+" IS NOT NULL AND NOT ("+g.Same(g.Exact(c.To, value), g.Exact(c.To, computed))+")",
			fmt.Sprintf("whose %s is not what its new expression gives", name),
			"Mend those rows, or drop the column and add it again.")
	}
}

func (g *guarder) filling(c schema.AddColumn) {
	from, value := Filling(g.Syntax, c.Old, c.Column)
	if misfit := g.Misfit(from, c.Column, value); misfit != "" {
		g.add(c.Old, shown(c.Old, g.mentioned(c.Old, c.Column.Fill)...), g.renamed(c.Subject()), value+" IS NOT NULL AND ("+misfit+")",
			fmt.Sprintf("whose fill for %s does not fit %s", c.Column.Name, c.Column.Type), "Mend those rows, or the `fill` expression.")
	}
}

func (g *guarder) tightening(change schema.TableChange) {
	table := change.Tables().New
	switch c := change.(type) {
	case schema.AddColumn:
		if c.Column.Fill != "" {
			g.nulls(table, c.Column, "Give the column a `fill` expression that is never NULL.")
		} else if c.Column.Default.Kind == schema.NoDefault && !c.Column.AutoIncrement {
			g.nulls(table, c.Column, "Give the new column a default or a `fill` expression, make it nullable, "+
				"or fill it with the same run's load.")
		}
	case schema.ModifyColumn:
		if c.From.Nullable || (c.To.Using != "" || c.To.Generated != "") && slices.Contains(g.altered[table.ID()], c.To.Name) {
			g.nulls(table, c.To, "Fill those rows first, or with the same run's load.")
		}
	case schema.ModifyPrimaryKey:
		if len(table.PrimaryKey) > 0 && !c.Old.IsUnique(table.PrimaryKey) {
			g.duplicates(table, g.keyUniqueness(table, table.PrimaryKey, "the primary key"))
		}
	case schema.AddIndex:
		if c.Index.Type == schema.Unique {
			g.duplicates(table, g.uniquenessOf(table, c.Index, "unique index "+c.Index.Label()))
		}
	case schema.AddCheck:
		g.failures(table, c.Check)
	case schema.AddForeignKey:
		g.orphans(table, c.ForeignKey)
	}
}

// keptConstraints checks again what stays in place over columns that change.
func (g *guarder) keptConstraints(table *schema.Table) {
	old := g.from[table.ID()]
	if old == nil {
		return
	}
	touches := func(owner schema.Name, columns []string) bool {
		return slices.ContainsFunc(columns, func(name string) bool { return slices.Contains(g.altered[owner], name) })
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		if (touches(table.ID(), key.Columns) || touches(key.Parent, key.ParentColumns)) &&
			slices.ContainsFunc(old.ForeignKeys, func(k schema.ForeignKey) bool { return key.Equal(&k) }) {
			g.orphans(table, key)
		}
	}
	if g.altered[table.ID()] == nil {
		return
	}
	if touches(table.ID(), table.PrimaryKey) && old.IsUnique(table.PrimaryKey) {
		g.duplicates(table, g.keyUniqueness(table, table.PrimaryKey, "the primary key"))
	}
	for i := range table.Indexes {
		index := &table.Indexes[i]
		if index.Type == schema.Unique && (index.UniqueKey() == nil || touches(table.ID(), index.UniqueKey())) &&
			slices.ContainsFunc(old.Indexes, func(x schema.Index) bool { return index.Equal(&x) }) {
			g.duplicates(table, g.uniquenessOf(table, index, "unique index "+index.Label()))
		}
	}
	for i, check := range table.Checks {
		if slices.Contains(old.Checks, check) && touches(table.ID(), g.mentioned(table, check.Expression)) {
			g.failures(table, &table.Checks[i])
		}
	}
}

func (g *guarder) nulls(table *schema.Table, column *schema.Column, advice string) {
	if !column.Nullable {
		g.add(table, shown(table), g.migrated(table.ID()), g.quote(column.Name)+" IS NULL",
			fmt.Sprintf("with no %s, which becomes NOT NULL", column.Name), advice)
	}
}

func (g *guarder) duplicates(table *schema.Table, u uniqueness) {
	sample := shown(table, u.columns...)
	counted := fmt.Sprintf("(SELECT %s, count(*) OVER (PARTITION BY %s) AS schemactl_copies FROM %s t WHERE %s)",
		spell.List(g.of("", sample)), spell.List(u.parts), g.migrated(table.ID()), u.where)
	g.add(table, sample, counted, "schemactl_copies > 1",
		fmt.Sprintf("with the same %s as another, against %s", spell.List(u.names), u.label), "Mend or delete those rows first.")
}

func (g *guarder) failures(table *schema.Table, check *schema.Check) {
	g.add(table, shown(table, g.mentioned(table, check.Expression)...), g.migrated(table.ID()),
		"NOT "+g.expression(table, check.Expression), "failing check "+check.Label(), "Mend those rows first.")
}

func (g *guarder) orphans(table *schema.Table, key *schema.ForeignKey) {
	parent := ""
	if g.from[key.Parent] != nil && g.to[key.Parent] != nil {
		parent = g.migrated(key.Parent)
	}
	child := g.migrated(table.ID())
	if parent != "" && (!g.from[key.Parent].IsUnique(key.ParentColumns) || g.altered[key.Parent] != nil) {
		// With no index on the parent, SQLite would search it for each child. For a join it makes one.
		child = fmt.Sprintf("(SELECT %s FROM %s c LEFT JOIN %s p ON %s WHERE %s IS NULL)",
			g.everyColumn(table, "c"), child, parent, g.refersTo(key, "c", "p"), g.of("p", key.ParentColumns)[0])
		parent = ""
	}
	g.orphansIn(table, key, child, parent)
}

// orphansIn takes the two tables as SQL. A parent of "" has no rows yet.
func (g *guarder) orphansIn(table *schema.Table, key *schema.ForeignKey, child, parent string) {
	where := filled(g.of("t", key.Columns))
	if parent != "" {
		where += " AND NOT " + g.hasParent(key, "t", parent)
	}
	g.add(table, shown(table, key.Columns...), child, where,
		fmt.Sprintf("whose %s is not in %s", spell.List(key.Columns), key.Parent), "Mend those rows, or add their parents first.")
}
