package plan

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// alteration is the changes to one table, apart from those to its own indexes.
type alteration struct {
	old, next *schema.Table
	changes   []schema.Change
	// added is the indexes that are built later, and that a rebuild leaves out.
	added   []*schema.Index
	rebuild bool
}

func (p *planning) alterationOf(table schema.Name) *alteration {
	a := p.byName[table.Name]
	if a == nil {
		a = &alteration{old: p.from[table], next: p.to[table]}
		p.byName[table.Name] = a
		p.altered = append(p.altered, a)
	}
	return a
}

func (a *alteration) note(change schema.Change) {
	if c, ok := change.(schema.AddIndex); ok && !c.Index.Constraint {
		a.added = append(a.added, c.Index)
	} else if c, ok := change.(schema.DropIndex); !ok || c.Index.Constraint {
		a.changes = append(a.changes, change)
	}
}

// alter uses ALTER TABLE if that can make all the changes, and else a rebuild.
// It keeps to what SQLite 3.35 has, since printed SQL runs on other versions.
func (p *planning) alter(a *alteration) {
	table := a.next.Name
	var added, dropped []dialect.Statement
	var columns []*schema.Column
	// attach puts a constraint on the definition of a new column.
	attach := func(at int, change schema.Change, clause string) {
		a.rebuild = a.rebuild || at < 0
		if at >= 0 {
			added[at].SQL += " " + clause
			added[at].Changes = append(added[at].Changes, change)
		}
	}
	for _, change := range a.changes {
		statement := dialect.Statement{Table: a.next.ID(), Changes: []schema.Change{change}}
		switch c := change.(type) {
		case schema.AddColumn:
			statement.Phase = dialect.Alter
			statement.SQL = "ALTER TABLE " + syntax.Quote(table) + " ADD COLUMN " + syntax.ColumnDefinition(c.Column, "")
			added = append(added, statement)
			columns = append(columns, c.Column)
			readByEarlier := slices.ContainsFunc(columns, func(earlier *schema.Column) bool { return reads(earlier, c.Column) })
			a.rebuild = a.rebuild || !canAdd(c.Column, a.old) || readByEarlier
		case schema.DropColumn:
			statement.Phase = dialect.Drop
			statement.SQL = "ALTER TABLE " + syntax.Quote(table) + " DROP COLUMN " + syntax.Quote(c.Column.Name)
			statement.Hazards = []dialect.Hazard{dialect.LosesData, dialect.RewritesTable, dialect.BlocksWrites}
			dropped = append(dropped, statement)
			readByOther := slices.ContainsFunc(a.old.Columns, func(other schema.Column) bool { return reads(&other, c.Column) })
			a.rebuild = a.rebuild || p.dependents.fragile || readByOther
		case schema.AddForeignKey:
			attach(slices.IndexFunc(columns, func(column *schema.Column) bool {
				return slices.Equal(c.ForeignKey.Columns, []string{column.Name}) && column.Default.Kind == schema.NoDefault
			}), c, syntax.ReferencesClause(c.ForeignKey))
		case schema.AddCheck:
			namesLastColumn := len(columns) > 0 && sqltext.SQLite.Mentions(c.Check.Expression, columns[len(columns)-1].Name)
			a.rebuild = a.rebuild || c.Check.Options.SQLite.OnConflict != "" || !namesLastColumn
			attach(len(columns)-1, c, syntax.CheckClause(c.Check))
		default:
			a.rebuild = true
		}
	}
	if a.rebuild || p.isQuickerRebuilt(a, len(dropped)) {
		p.rebuild(a)
	} else {
		p.statements = append(append(p.statements, added...), dropped...)
	}
}

// mostDrops is how many columns of one table are dropped one by one. Each DROP COLUMN rewrites every row.
const mostDrops = 8

// isQuickerRebuilt reports whether a rebuild can take the place of many DROP COLUMNs, each of which also parses the whole schema.
func (p *planning) isQuickerRebuilt(a *alteration, drops int) bool {
	isMany := drops > mostDrops || drops > 0 && len(p.altered) > mostRenames
	return isMany && !p.ForMigrationTool && !p.enforced && len(p.temporaryTriggers) == 0 &&
		!slices.ContainsFunc(p.From.Unmanaged, func(u schema.Unmanaged) bool { return u.Table == a.old.ID() })
}

// canAdd reports whether stored rows can take the column without being rewritten.
func canAdd(column *schema.Column, table *schema.Table) bool {
	if syntax.FindColumn(table, column.Name) != nil {
		return false // a column that differs only in case is yet to be dropped
	}
	if column.Fill != "" {
		return false
	}
	if column.Generated != "" {
		return !column.Stored
	}
	if column.Default.Kind == schema.NoDefault {
		return column.Nullable
	}
	return syntax.IsConstant(sqltext.SQLite.Tokens(syntax.DefaultSQL(column)))
}

// reads reports whether one column is generated from the other, so that the
// order of adding or dropping them would matter.
func reads(generated, column *schema.Column) bool {
	return generated.Generated != "" && syntax.Mentions(sqltext.SQLite.Tokens(generated.Generated), column.Name)
}
