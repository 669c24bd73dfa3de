package plan

import (
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// worksAhead reports whether the slow part of a table's change is done before the transaction, beside the traffic.
// A small table is quicker to change in place, where its columns keep their order.
func (p *planner) worksAhead(e *edit) bool {
	return p.m.Online && !p.m.RowsFollow && !p.m.AfterRows && e.old != nil && p.isLarge(e.next.ID())
}

// markShadows chooses the columns that get their values through a hidden one.
func (p *planner) markShadows(e *edit) {
	if !p.worksAhead(e) {
		return
	}
	for i := range e.next.Columns {
		next := &e.next.Columns[i]
		old := e.old.Column(next.Name)
		switch {
		case p.parentColumn(e.next, next.Name) != nil: // it goes as the parent's does
		case old == nil && next.Generated == "" && !next.AutoIncrement && (next.Fill != "" || isComputed(next.Default)):
			e.shadowed[next.Name] = true
		case e.retyped[next.Name] && (p.conversionOf(e, next).rewrites || old.Collation != next.Collation && isIndexed(e.old, old.Name)):
			e.shadowed[next.Name] = true
		}
	}
	// An index can only be built ahead on columns that have their new types.
	indexes := append(slices.Clone(e.old.Indexes), e.old.PrimaryKeyIndex())
	for found := 0; found < len(e.shadowed); {
		found = len(e.shadowed)
		for name := range e.retyped {
			joins := func(x schema.Index) bool {
				return indexUses(&x, e.shadowed) && indexUses(&x, map[string]bool{name: true})
			}
			if slices.ContainsFunc(indexes, joins) && p.parentColumn(e.next, name) == nil {
				e.shadowed[name] = true
			}
		}
	}
	e.markKey()
}

func (e *edit) markKey() {
	if e.remakesAny(e.old.PrimaryKey) || e.remakesAny(e.old.PrimaryKeyDetail.Include) {
		e.key = true
	}
}

func isComputed(d schema.Default) bool {
	return d.Kind == schema.Expression || d.Kind == schema.RandomUUID
}

func isIndexed(table *schema.Table, column string) bool {
	covers := func(index schema.Index) bool { return indexUses(&index, map[string]bool{column: true}) }
	return slices.Contains(table.PrimaryKey, column) || slices.ContainsFunc(table.Indexes, covers)
}

func indexUses(index *schema.Index, columns map[string]bool) bool {
	return len(columns) > 0 && (mentionsAny(index.Where, columns) ||
		slices.ContainsFunc(index.Include, func(name string) bool { return columns[name] }) ||
		slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool {
			return columns[part.Column] || mentionsAny(part.Expression, columns)
		}))
}

func (e *edit) shadowNames() []string {
	return slices.DeleteFunc(e.next.ColumnNames(), func(name string) bool { return !e.shadowed[name] })
}

func (p *planner) shadowOf(e *edit, column *schema.Column) online.Shadow {
	shadow := online.Shadow{Name: column.Name, Type: spell.Words(syntax.TypeSQL(column.Type), syntax.Collate(column.Collation))}
	old := e.old.Column(column.Name)
	var from *schema.Column
	var value string
	switch {
	case old != nil:
		from, value = relational.Conversion(p.spelling, e.old, old, column)
	case column.Fill != "":
		from, value = relational.Filling(p.spelling, e.old, column)
	default:
		shadow.Value = syntax.DefaultSQL(column)
		return shadow
	}
	misfit := p.spelling.Misfit(from, column, value)
	if misfit != "" {
		shadow.Misfit = value + " IS NOT NULL AND (" + misfit + ")"
		shadow.Problem = e.next.ID().String() + " is being changed, and the row's " + column.Name + " does not fit " + column.Type.String()
	}
	if misfit != "" || !from.Type.Kind.IsInteger() || !column.Type.Kind.IsInteger() {
		shadow.Value = p.converted(from, column, value)
	}
	return shadow
}

// lastTrigger starts a name that sorts after those of the table's triggers.
func (p *planner) lastTrigger(e *edit) string {
	last := '~'
	for _, object := range p.objectsOn(e) {
		if first := []rune(object.Name)[0]; object.Kind == schema.Trigger && first >= last {
			last = first + 1
		}
	}
	return string(last)
}

// objectsOn lists the stored objects that belong to a table or to its partitions.
func (p *planner) objectsOn(e *edit) []*schema.Object {
	return slices.DeleteFunc(slices.Clone(p.oldObjects), func(o *schema.Object) bool {
		if o.Kind == schema.Partition {
			return p.wholeOf(o) != e.next.ID()
		}
		return o.Table == "" || p.wholeNamed(syntax.TableOf(o)) != e.next.ID()
	})
}

// swapColumns puts the hidden columns in the place of the stored ones.
func (p *planner) swapColumns(e *edit) {
	if len(e.shadowed) == 0 {
		return
	}
	id := e.next.ID()
	p.regranted = append(p.regranted, regrant{"COLUMNS", lexicon.QuoteName(id), lexicon.QuoteName(id)})
	if e.ancestor != nil {
		for _, name := range e.shadowNames() {
			next := e.next.Column(name)
			isStricter := !next.Nullable && p.parentColumn(e.next, name).Nullable
			p.alter(dialect.Alter, e, next, spell.When(isStricter, syntax.AlterColumn(name, "SET NOT NULL")))
		}
		return
	}
	p.emit(dialect.SetAside, id, nil, e.work.Stop(), dialect.BlocksWrites)
	p.describe("drop the trigger that fills the hidden columns")
	for _, name := range e.shadowNames() {
		next := e.next.Column(name)
		old := e.old.Column(name)
		if old != nil && len(p.sequencesOf(e, old)) > 0 {
			p.emit(dialect.Alter, id, nil, e.work.PassSequences(name))
			p.describe("pass the sequences of " + name + " on")
		}
		if old != nil {
			const moves = " /* its successor comes last in the table, which matters to SELECT * and to an INSERT with no column list */"
			p.alter(dialect.Alter, e, next, "DROP COLUMN "+lexicon.Quote(name)+moves, dialect.BreaksClients)
		}
		p.alter(dialect.Alter, e, next, "RENAME COLUMN "+lexicon.Quote(e.work.NameFor(name))+" TO "+lexicon.Quote(name))
		p.alter(dialect.Alter, e, next, spell.When(!next.Nullable, syntax.AlterColumn(name, "SET NOT NULL")))
	}
}

// completeSwapped gives a column that was hidden all that the stored one had.
func (p *planner) completeSwapped(e *edit, next *schema.Column) {
	made := schema.Column{Name: next.Name, Nullable: next.Nullable}
	if old := e.old.Column(next.Name); old != nil {
		before := *old
		before.Nullable = next.Nullable
		before.Default = schema.Default{}
		p.startNumbering(e, &before, next)
		if old.Numbering == syntax.Serial && next.Numbering == syntax.Serial {
			p.alter(dialect.Alter, e, next, syntax.AlterColumn(next.Name, "SET DEFAULT "+syntax.NextValue(e.next.ID(), next)))
		}
	}
	p.modifyColumn(e, &made, next)
}

// sequencesOf names the sequences that go with a stored column.
func (p *planner) sequencesOf(e *edit, column *schema.Column) (sequences []schema.Name) {
	if column.AutoIncrement {
		sequences = append(sequences, p.storedSequence(e.next.ID(), column))
	}
	for _, object := range p.oldObjects {
		owned := syntax.OwnSequence(object.ID().Name, e.stored, column.Name)
		if object.Kind == schema.Sequence && slices.Contains(lexicon.Statements(object.Definition), owned) {
			sequences = append(sequences, object.ID().Name)
		}
	}
	return sequences
}

// checkShadows refuses what a hidden column cannot do safely.
func (p *planner) checkShadows(e *edit) {
	id := e.next.ID()
	refuse := func(obstacle, way string) {
		p.refuse(id, spell.List(e.shadowNames()),
			"this cannot be done online, since %s; %smake the change without --online, at a quiet time",
			obstacle, spell.Around("", way, ", or "))
	}
	switch {
	case p.renames(e):
		refuse("the table or one of its columns is renamed in the same run", "make the renames in a run of their own first")
	case p.hasRowsElsewhere(e):
		refuse("the table has its rows elsewhere", "")
	case e.ancestor != nil:
		p.checkHeir(e, refuse)
	case mentionsAny(e.old.Options.Partitioning, e.shadowed):
		p.refuse(id, "", "PostgreSQL cannot change the type of a partition key; load the rows into a new table instead")
	}
	for _, name := range e.shadowNames() {
		p.checkShadow(e, e.next.Column(name), refuse)
	}
	for _, index := range append(slices.Clone(e.next.Indexes), e.next.PrimaryKeyIndex()) {
		if index.Deferral != schema.Immediate && indexUses(&index, e.shadowed) {
			refuse("key "+index.Name+" is deferrable, and its new index would not be until the swap", "make it NOT DEFERRABLE first")
		}
	}
	onTable := p.objectsOn(e)
	for _, object := range p.oldObjects {
		id := object.ID()
		isOwn := slices.Contains(onTable, object)
		switch {
		case object.Kind == schema.Partition && isOwn && mentionsAny(object.Definition, e.shadowed):
			refuse(id.String()+" has settings of its own for the column", "remove those first")
		case (object.Kind == schema.MaterializedView || object.Kind == schema.OtherIndex) && p.aside[id] && p.next[id] != nil &&
			mentionsAny(object.Definition, e.shadowed):
			refuse(id.String()+" would be built again while the table is locked", "drop it first and create it afterwards")
		case syntax.IsRoutine(object) && countsOnColumns(object, e.stored, onTable):
			refuse(id.String()+" takes the table's columns by position, which changes", "have it name them")
		}
	}
}

func (p *planner) checkShadow(e *edit, column *schema.Column, refuse func(obstacle, way string)) {
	shadow := p.shadowOf(e, column)
	for i := range e.old.Columns {
		if old := &e.old.Columns[i]; old.Generated != "" && (lexicon.Mentions(shadow.Value, old.Name) || old.Name == column.Name) {
			refuse("its value comes from the generated column "+old.Name+", which a trigger cannot read", "")
		}
	}
	for _, object := range p.neededBy(shadow, column) {
		old := p.old[object.ID()]
		switch {
		case object.Kind == schema.Domain && lexicon.Has(object.Definition, "CHECK"),
			object.Kind == schema.Domain && lexicon.Has(object.Definition, "NOT NULL"):
			refuse("adding a column of "+object.ID().String()+" rewrites the table", "use its base type and a check")
		case p.replaced[object.ID()]:
			refuse(object.ID().String()+" is made anew", "give the new type another name")
		case old != nil && old.Definition != object.Definition, old == nil && p.phaseOf(object) != dialect.Prepare:
			refuse("it needs "+object.ID().String()+", which the same run changes", "make that change in a run of its own first")
		}
	}
}

// neededBy lists the wanted types, routines and such that a hidden column uses.
func (p *planner) neededBy(shadow online.Shadow, column *schema.Column) []*schema.Object {
	return slices.DeleteFunc(slices.Clone(p.newObjects), func(o *schema.Object) bool {
		isItsType := syntax.IsType(o) && o.ID().Name == syntax.NamedType(column.Type)
		isUsable := syntax.IsRoutine(o) || syntax.IsType(o) || syntax.IsUsedByTables(o)
		isNewExtension := o.Kind == schema.Extension && p.old[o.ID()] == nil
		return !isItsType && !isNewExtension && (!isUsable || !uses(shadow.Type+" "+shadow.Value, o))
	})
}

func (p *planner) renames(e *edit) bool {
	id := e.next.ID()
	isRenamed := func(c schema.Column) bool { return p.m.StoredColumn(id, c.Name) != c.Name }
	return e.stored != id || slices.ContainsFunc(e.old.Columns, isRenamed)
}

func (p *planner) hasRowsElsewhere(e *edit) bool {
	return slices.Contains(p.m.From.Unmanaged, schema.Unmanaged{Table: e.next.ID(), What: syntax.RowsElsewhere})
}

// countsOnColumns reports whether a routine inserts into a table without naming its columns or, as the function of one
// of its triggers, passes a whole row on in that way.
func countsOnColumns(routine *schema.Object, table schema.Name, onTable []*schema.Object) bool {
	fires := slices.ContainsFunc(onTable, func(o *schema.Object) bool {
		return o.Kind == schema.Trigger && slices.Contains(o.DependsOn, routine.ID().Name)
	})
	tokens := lexicon.Tokens(routine.Definition)
	for _, token := range slices.Clone(tokens) {
		if token.Kind == sqltext.String {
			tokens = append(tokens, lexicon.Tokens(token.Value())...)
		}
	}
	for at, token := range tokens {
		if !token.Is("INSERT") || !sqltext.At(tokens, at+1).Is("INTO") {
			continue
		}
		into, rest := syntax.LeadingName(tokens[at+2:])
		rest = rest[:sqltext.Find(rest, ";")]
		if into.Name == table.Name && sqltext.StartsWith(rest, "VALUES", "SELECT") || fires && spreadsRow(rest) {
			return true
		}
	}
	return false
}

// spreadsRow finds NEW.* or OLD.*, unless ROW or a function makes one value of it.
func spreadsRow(tokens []sqltext.Token) bool {
	for at, token := range tokens {
		isArgument := sqltext.At(tokens, at-1).Is("(") && !sqltext.At(tokens, at-2).Is("VALUES")
		if token.IsAny("NEW", "OLD") && sqltext.StartsWith(tokens[at+1:], ". *") && !isArgument {
			return true
		}
	}
	return false
}

// addedColumns holds the wanted columns that do not exist before the transaction, even hidden.
func (e *edit) addedColumns() map[string]bool {
	added := maps.Clone(e.rebuilt)
	for _, name := range e.next.ColumnNames() {
		if e.old.Column(name) == nil && !e.shadowed[name] {
			added[name] = true
		}
	}
	return added
}
