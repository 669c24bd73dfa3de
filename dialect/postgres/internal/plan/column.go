package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// alterColumn changes a column of this table alone: children have their own changes.
func (p *planner) alterColumn(phase dialect.Phase, e *edit, column *schema.Column, action string, hazards ...dialect.Hazard) {
	name := column.Name
	if phase < dialect.Rename {
		name = p.m.StoredColumn(e.next.ID(), name)
	}
	// A child must be NOT NULL wherever its parent is.
	hasChildren := p.spelling.Parents[e.stored] || e.next.Options.Partitioning != "" && strings.HasPrefix(action, "SET STATISTICS")
	only := spell.When(hasChildren && action != "SET NOT NULL", " ONLY")
	sql := syntax.Alter("TABLE"+only, e.nameIn(phase), syntax.AlterColumn(name, action))
	p.emit(phase, e.next.ID(), column, sql, append(hazards, dialect.BlocksWrites)...)
}

// losesDefault reports whether the stored default is dropped before anything else.
func (p *planner) losesDefault(e *edit, old *schema.Column) bool {
	d := old.Default
	return d.Kind != schema.NoDefault && e.retyped[old.Name] || d.Kind == schema.Expression && p.usesRemade(d.Value)
}

// loosenColumns removes what would keep columns, or what they use, from changing.
func (p *planner) loosenColumns(e *edit) {
	for i := range e.old.Columns {
		old := &e.old.Columns[i]
		next := e.next.Column(old.Name)
		switch {
		case e.rebuilt[old.Name]:
			if next != nil {
				p.regranted = append(p.regranted, regrant{"COLUMNS", lexicon.QuoteName(e.stored), lexicon.QuoteName(e.next.ID())})
			}
			if next == nil || p.parentColumn(e.next, old.Name) == nil {
				drop := "DROP COLUMN " + lexicon.Quote(p.m.StoredColumn(e.next.ID(), old.Name))
				p.alter(dialect.DropConstraints, e, cmp.Or(next, old), drop, hazardIf(next == nil, dialect.LosesData))
			}
		case e.shadowed[old.Name] && !p.usesRemade(old.Default.Value):
		case next == nil:
			p.alterColumn(dialect.DropConstraints, e, old, spell.When(p.losesDefault(e, old), "DROP DEFAULT"))
		case old.Generated != "" && next.Generated == "":
			if !old.Stored {
				p.refuse(e.next.ID(), old.Name,
					"PostgreSQL cannot turn a virtual column into a plain one; add a column of another name instead")
			}
			p.alterColumn(dialect.DropConstraints, e, next, "DROP EXPRESSION")
		case p.losesDefault(e, old):
			p.alterColumn(dialect.DropConstraints, e, next, "DROP DEFAULT")
		}
	}
}

func (p *planner) alterColumns(e *edit) {
	for i := range e.next.Columns {
		next := &e.next.Columns[i]
		if old := e.old.Column(next.Name); old != nil {
			p.stopNumbering(e, old, next)
		}
	}
	p.fillColumns(e)
	p.convertColumns(e)
	p.swapColumns(e)
	for _, generated := range []bool{false, true} {
		for i := range e.next.Columns {
			next := &e.next.Columns[i]
			switch old := e.old.Column(next.Name); {
			case (next.Generated != "") != generated:
			case e.shadowed[next.Name]:
				p.completeSwapped(e, next)
			case old == nil && p.isFilled(e, next):
			case old == nil || e.rebuilt[next.Name]:
				p.addColumn(e, next)
			default:
				before := *old
				if p.losesDefault(e, old) {
					before.Default = schema.Default{}
				}
				p.startNumbering(e, old, next)
				p.modifyColumn(e, &before, next)
			}
		}
	}
}

func (p *planner) isFilled(e *edit, column *schema.Column) bool {
	return column.Fill != "" && e.old.Column(column.Name) == nil && !e.shadowed[column.Name] && p.parentColumn(e.next, column.Name) == nil
}

// fillColumns adds the columns that have a `fill`, before any other changes. A change of type gives them their values, since an
// UPDATE would fire triggers.
func (p *planner) fillColumns(e *edit) {
	var actions []string
	var filled []*schema.Column
	for i := range e.next.Columns {
		if column := &e.next.Columns[i]; p.isFilled(e, column) {
			definition := spell.Words(syntax.TypeSQL(column.Type), syntax.Collate(column.Collation))
			p.alter(dialect.Alter, e, column, "ADD COLUMN "+lexicon.Quote(column.Name)+" "+definition)
			from, value := relational.Filling(p.spelling, e.old, column)
			actions = append(actions, syntax.AlterColumn(column.Name, "TYPE "+definition+" USING "+p.converted(from, column, value)))
			filled = append(filled, column)
		}
	}
	p.alter(dialect.Alter, e, nil, spell.List(actions), dialect.MayFail, dialect.RewritesTable)
	for _, column := range filled {
		p.modifyColumn(e, &schema.Column{Name: column.Name, Nullable: true}, column)
	}
}

// converted is a value as USING gives it. The server's own assignment checks a length, where a cast would cut to it.
func (p *planner) converted(from, to *schema.Column, value string) string {
	using := p.spelling.Convertible(from.Type, to.Type, value)
	if using != value && !to.Type.Kind.IsText() {
		return syntax.Cast(using, syntax.Dialect{TypesExist: true}.ValueType(to.Type))
	}
	return using
}

// conversion is how a stored column gets its new type.
type conversion struct {
	// using is empty if the server converts the value itself.
	using             string
	rewrites, mayFail bool
}

func (p *planner) conversionOf(e *edit, next *schema.Column) conversion {
	old := e.old.Column(next.Name)
	from, value := relational.Conversion(p.spelling, e.old, old, next)
	using := p.converted(from, next, value)
	c := conversion{using: spell.When(using != lexicon.Quote(next.Name), using), mayFail: p.spelling.Misfit(from, next, value) != ""}
	sameBytes := old.Type.Kind.IsText() && next.Type.Kind.IsText() && !old.Type.Fixed ||
		old.Type.Kind == next.Type.Kind && old.Type.Scale == next.Type.Scale
	c.rewrites = c.using != "" || c.mayFail || !sameBytes
	return c
}

// convertColumns is one statement, so that the table is rewritten once and every
// `using` expression reads the old values.
func (p *planner) convertColumns(e *edit) {
	var actions []string
	var converted []*schema.Column
	var rewrites, mayFail bool
	for i := range e.next.Columns {
		next := &e.next.Columns[i]
		if !e.retyped[next.Name] || e.shadowed[next.Name] || p.parentColumn(e.next, next.Name) != nil {
			continue
		}
		c := p.conversionOf(e, next)
		action := spell.Words("TYPE", syntax.TypeSQL(next.Type), syntax.Collate(next.Collation), spell.Around("USING ", c.using, ""))
		actions = append(actions, syntax.AlterColumn(next.Name, action))
		converted = append(converted, next)
		rewrites = rewrites || c.rewrites
		mayFail = mayFail || c.mayFail
	}
	p.alter(dialect.Alter, e, nil, spell.List(actions), hazardIf(mayFail, dialect.MayFail), hazardIf(rewrites, dialect.RewritesTable))
	for _, column := range converted {
		p.attachCause(column)
	}
}

func (p *planner) addColumn(e *edit, column *schema.Column) {
	inherits := p.parentColumn(e.next, column.Name) != nil
	if !inherits {
		p.createSequence(e, column)
		d := column.Default.Kind
		computed := column.AutoIncrement || column.Stored || isComputed(column.Default)
		p.alter(dialect.Alter, e, column, "ADD COLUMN "+syntax.ColumnSQL(e.next.ID(), column),
			hazardIf(!column.Nullable && d == schema.NoDefault && !computed, dialect.MayFail), hazardIf(computed, dialect.RewritesTable))
	}
	p.completeColumn(e, column, inherits)
}

// completeColumn sets what a new column's definition, or its parent's, did not.
func (p *planner) completeColumn(e *edit, column *schema.Column, inherits bool) {
	made := schema.Column{Name: column.Name, Nullable: column.Nullable, Default: column.Default}
	made.Options.Postgres = schema.Pack(schema.PostgresColumn{NotNullName: column.Options.Postgres.Get().NotNullName})
	if inherits {
		parent := p.parentColumn(e.next, column.Name)
		made.Nullable = parent.Nullable
		made.Default = parent.Default
		if parent.Numbering == syntax.Serial {
			made.Default = column.Default
		}
	} else {
		p.ownSequence(e, column)
	}
	p.modifyColumn(e, &made, column)
}

func (p *planner) modifyColumn(e *edit, old, next *schema.Column) {
	id := e.next.ID()
	if old.Default != next.Default && !next.AutoIncrement {
		p.alterColumn(dialect.Alter, e, next, cmp.Or(spell.Around("SET DEFAULT ", syntax.DefaultSQL(next), ""), "DROP DEFAULT"))
	}
	switch inherited := p.parentColumn(e.next, next.Name); {
	case old.Nullable == next.Nullable || next.AutoIncrement:
	case next.Nullable:
		p.alterColumn(dialect.Alter, e, next, "DROP NOT NULL")
	case inherited != nil && !inherited.Nullable: // the parent's statement reaches this table
	case slices.Contains(e.setup.Required, next.Name):
		p.alterColumn(dialect.Tighten, e, next, "SET NOT NULL")
	case p.online(e) && !e.replacesKey():
		p.requireOnline(e, next)
	default:
		p.alterColumn(dialect.Tighten, e, next, "SET NOT NULL", dialect.MayFail)
	}
	p.nameNotNull(e, old, next)
	from, to := old.Options.Postgres.Get(), next.Options.Postgres.Get()
	if e.retyped[next.Name] {
		// A conversion resets them.
		from.Storage = ""
		from.Compression = ""
	}
	if from.Storage != to.Storage {
		p.alterColumn(dialect.Alter, e, next, "SET STORAGE "+syntax.StorageOf(next))
	}
	if from.Compression != to.Compression {
		p.alterColumn(dialect.Alter, e, next, "SET COMPRESSION "+syntax.CompressionOf(next))
	}
	if from.Statistics != to.Statistics {
		p.alterColumn(dialect.Alter, e, next, "SET STATISTICS "+cmp.Or(to.Statistics, "-1"))
	}
	p.emit(dialect.Alter, id, next, spell.When(old.Comment != next.Comment, syntax.ColumnComment(id, next)))
}

// nameNotNull renames a NOT NULL constraint. A plan for a server that does not name them has no names.
func (p *planner) nameNotNull(e *edit, old, next *schema.Column) {
	from, to := old.Options.Postgres.Get().NotNullName, next.Options.Postgres.Get().NotNullName
	id := e.next.ID()
	usual := syntax.ServerName(id.Name, next.Name, "not_null")
	phase := dialect.Tighten
	switch {
	case next.Nullable || to == "" && (from == "" || old.Nullable):
		return
	case old.Nullable:
		from = usual
		if p.online(e) && !e.replacesKey() && !slices.Contains(e.setup.Required, next.Name) {
			phase = dialect.Finish
		}
	case from == "":
		from = syntax.ServerName(e.stored.Name, p.m.StoredColumn(id, next.Name), "not_null")
	}
	to = cmp.Or(to, usual)
	if from != to {
		p.alter(phase, e, next, "RENAME CONSTRAINT "+lexicon.Quote(from)+" TO "+lexicon.Quote(to))
	}
}
