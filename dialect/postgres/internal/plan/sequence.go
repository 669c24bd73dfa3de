package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func (e *edit) sequenceFor(column *schema.Column) schema.Name {
	return syntax.SequenceName(e.next.ID(), column.Name, column.Options.Postgres.Get())
}

// findHandovers keeps a sequence, with its counter, when only its owner changes.
func (p *planner) findHandovers() {
	p.handedOver = map[schema.Name]bool{}
	for _, e := range p.editsInOrder() {
		for i := range e.old.Columns {
			old := &e.old.Columns[i]
			if next := e.next.Column(old.Name); next != nil && old.AutoIncrement != next.AutoIncrement {
				p.findHandover(e, old, next)
			}
		}
	}
}

func (p *planner) findHandover(e *edit, old, next *schema.Column) {
	taken := schema.ObjectID{Kind: schema.Sequence, Name: e.sequenceFor(next)}
	if next.Numbering == syntax.Serial && p.old[taken] != nil && p.next[taken] == nil {
		p.handedOver[taken.Name] = true
		p.oldObjects = slices.DeleteFunc(p.oldObjects, func(o *schema.Object) bool { return o == p.old[taken] })
	}
	freed := schema.ObjectID{Kind: schema.Sequence, Name: e.sequenceFor(old)}
	if old.Numbering == syntax.Serial && p.old[freed] == nil && p.next[freed] != nil {
		p.handedOver[freed.Name] = true
		// It is planned as a stored object, whose options are all set anew.
		definition := "CREATE SEQUENCE s;\n" + syntax.OwnSequence(freed.Name, e.next.ID(), old.Name)
		p.old[freed] = &schema.Object{Kind: freed.Kind, Namespace: freed.Namespace, Name: freed.Name.Name, Definition: definition}
	}
}

// createSequence makes a serial column's sequence, before any default names it.
func (p *planner) createSequence(e *edit, column *schema.Column) {
	if column.Numbering != syntax.Serial {
		return
	}
	phase := dialect.Prepare
	if e.old != nil {
		phase = dialect.Alter // after an identity of the same name has gone
	}
	options := column.Options.Postgres.Get().Sequence
	if p.handedOver[e.sequenceFor(column)] {
		all := syntax.CompleteSequence(options, column.Type.Kind)
		p.emit(phase, e.next.ID(), nil, syntax.Alter("SEQUENCE", e.sequenceFor(column), all))
		return
	}
	options.As = cmp.Or(options.As, syntax.TypeNames[column.Type.Kind])
	p.emit(phase, e.next.ID(), nil, syntax.CreateSequence(e.sequenceFor(column), e.next.Options.Unlogged, options))
}

func (p *planner) ownSequence(e *edit, column *schema.Column) {
	if column.Numbering != syntax.Serial {
		return
	}
	id := e.next.ID()
	name := e.sequenceFor(column)
	if e.old != nil {
		// The two must have one owner, and the table's may be another role.
		const body = "BEGIN EXECUTE %s || (SELECT relowner::regrole FROM pg_class WHERE oid = %s); END"
		giveTo := syntax.Literal(syntax.Alter("SEQUENCE", name, "OWNER TO "))
		p.emit(dialect.Alter, id, nil, syntax.Block(fmt.Sprintf(body, giveTo, syntax.Regclass(id))))
	}
	p.emit(dialect.Alter, id, nil, syntax.OwnSequence(name, id, column.Name))
}

// storedSequence names the sequence of a column of From, as it is before the renames.
func (p *planner) storedSequence(table schema.Name, old *schema.Column) schema.Name {
	return syntax.SequenceName(p.m.StoredTable(table), p.m.StoredColumn(table, old.Name), old.Options.Postgres.Get())
}

// renameSequences lets sequences follow their tables and columns.
func (p *planner) renameSequences() {
	syntax.EachColumn(p.m.From, func(table *schema.Table, old *schema.Column) {
		if !old.AutoIncrement || p.to[table.ID()] == nil {
			return
		}
		// One that goes is renamed too, so that its name is known until then.
		next := p.to[table.ID()].Column(old.Name)
		if next == nil || !next.AutoIncrement {
			next = old
		}
		from := p.storedSequence(table.ID(), old)
		if to := syntax.NumberedBy(table, next); from != to {
			p.emit(dialect.Rename, table.ID(), nil, "ALTER SEQUENCE "+lexicon.QuoteName(from)+" RENAME TO "+lexicon.Quote(to.Name))
		}
	})
}

// swapsSequence reports whether a column's sequence is replaced by another. An identity cannot pass its own to a hidden column.
func (e *edit) swapsSequence(old, next *schema.Column) bool {
	isSerial := old.Numbering == syntax.Serial
	return old.AutoIncrement && next.AutoIncrement && (isSerial != (next.Numbering == syntax.Serial) || !isSerial && e.shadowed[old.Name])
}

// counterSetting carries a counter from a sequence to the one that replaces it.
func counterSetting(e *edit, column *schema.Column) string {
	for i := range e.next.Columns {
		if e.next.Columns[i].Name == column.Name {
			return fmt.Sprintf("'schemactl.counter_%d'", i)
		}
	}
	return ""
}

func (p *planner) stopNumbering(e *edit, old, next *schema.Column) {
	name := e.sequenceFor(old)
	if e.swapsSequence(old, next) {
		name = e.sequenceFor(next)
		stored := p.storedSequence(e.next.ID(), old)
		p.regranted = append(p.regranted, regrant{"SEQUENCE", lexicon.QuoteName(stored), lexicon.QuoteName(name)})
		// Altering the sequence keeps nextval out until it is dropped.
		const noteCounter = "BEGIN LOCK TABLE %s; ALTER SEQUENCE %s CACHE 1; PERFORM set_config(%s, (%s)::text, true); END"
		body := fmt.Sprintf(noteCounter, lexicon.QuoteName(e.next.ID()), lexicon.QuoteName(name),
			counterSetting(e, next), syntax.LastValue(name))
		p.emit(dialect.Alter, e.next.ID(), next, syntax.Block(body), dialect.BlocksWrites)
	} else if !old.AutoIncrement || next.AutoIncrement {
		return
	}
	if old.Numbering == syntax.Serial {
		p.alterColumn(dialect.Alter, e, next, "DROP DEFAULT")
		p.emit(dialect.Alter, e.next.ID(), next, spell.When(!p.handedOver[name], "DROP SEQUENCE "+lexicon.QuoteName(name)))
	} else {
		p.alterColumn(dialect.Alter, e, next, "DROP IDENTITY")
	}
}

func (p *planner) startNumbering(e *edit, old, next *schema.Column) {
	id := e.next.ID()
	if !next.AutoIncrement {
		return
	}
	name := e.sequenceFor(next)
	options := next.Options.Postgres.Get().Sequence
	if old.AutoIncrement && !e.swapsSequence(old, next) {
		p.alterColumn(dialect.Alter, e, next, spell.When(old.Numbering != next.Numbering, "SET "+syntax.GeneratedWhen(next)))
		before := old.Options.Postgres.Get().Sequence
		options.Name = ""
		before.Name = ""
		if options != before || next.Numbering == syntax.Serial && old.Type.Kind != next.Type.Kind {
			sql := syntax.Alter("SEQUENCE", name, syntax.CompleteSequence(options, next.Type.Kind))
			p.emit(dialect.Alter, id, next, sql, dialect.BlocksWrites)
		}
		return
	}
	p.alterColumn(dialect.Alter, e, next, spell.When(old.Nullable, "SET NOT NULL"), dialect.MayFail)
	if next.Numbering == syntax.Serial {
		p.createSequence(e, next)
		p.alterColumn(dialect.Alter, e, next, "SET DEFAULT "+syntax.NextValue(id, next))
		p.ownSequence(e, next)
	} else {
		p.alterColumn(dialect.Alter, e, next, spell.When(old.Default.Kind != schema.NoDefault, "DROP DEFAULT"))
		p.alterColumn(dialect.Alter, e, next, "ADD "+syntax.IdentitySQL(id, next))
	}
	used := syntax.Furthest(e.next, next, syntax.Literal(lexicon.QuoteName(name)))
	switch counter := "current_setting(" + counterSetting(e, next) + ")::numeric"; {
	case old.AutoIncrement && e.shadowed[next.Name]:
		used = counter // the rows are not read under the lock
	case old.AutoIncrement:
		used += ", " + counter
	}
	p.emit(dialect.Alter, id, next, syntax.CatchUp(syntax.Literal(lexicon.QuoteName(name)), used))
}
