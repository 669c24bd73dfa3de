package plan

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// parts are the indexes, foreign keys or checks that a table loses and gains.
type parts[T any] struct {
	dropped, added []*T
	// becomes and was pair those that are altered in place instead.
	becomes, was map[*T]*T
	// blocked holds those that are in the way of another change.
	blocked map[*T]bool
}

// redo has a stored part dropped and, if it is to stay, added again.
func redo[T any](ps *parts[T], old *T, wanted []T, equal func(a, b *T) bool) {
	if ps.blocked == nil {
		ps.blocked = map[*T]bool{}
	}
	if at := slices.IndexFunc(ps.dropped, func(other *T) bool { return equal(old, other) }); at >= 0 {
		old = ps.dropped[at]
		ps.blocked[old] = true
		delete(ps.was, ps.becomes[old])
		delete(ps.becomes, old)
		return
	}
	ps.dropped = append(ps.dropped, old)
	ps.blocked[old] = true
	for i := range wanted {
		if equal(old, &wanted[i]) {
			ps.added = append(ps.added, &wanted[i])
		}
	}
}

// pair finds the parts that need no rebuilding. A name that another part takes is
// not freed by renaming, since the order would matter.
func (ps *parts[T]) pair(name func(*T) string, inPlace func(old, next *T) bool) {
	ps.becomes = map[*T]*T{}
	ps.was = map[*T]*T{}
	for _, old := range ps.dropped {
		for _, next := range ps.added {
			reused := slices.ContainsFunc(ps.added, func(other *T) bool { return other != next && name(other) == name(old) })
			if !ps.blocked[old] && !reused && ps.becomes[old] == nil && ps.was[next] == nil && inPlace(old, next) {
				ps.becomes[old] = next
				ps.was[next] = old
			}
		}
	}
}

func (e *edit) pairParts() {
	e.indexes.pair(func(x *schema.Index) string { return x.Name }, func(old, next *schema.Index) bool {
		attaches := !old.Constraint && next.Constraint && e.next.Options.Partitioning == ""
		declaredAlike := old.Constraint == next.Constraint && old.Deferral == next.Deferral
		return old.Like(next) && old.Options == next.Options && (attaches || declaredAlike)
	})
	e.keys.pair(func(k *schema.ForeignKey) string { return k.Name }, func(old, next *schema.ForeignKey) bool {
		validated := old.Options
		validated.Postgres.NotValid = old.Options.Postgres.NotValid && next.Options.Postgres.NotValid
		return old.Like(next) && old.OnDelete == next.OnDelete && old.OnUpdate == next.OnUpdate &&
			slices.Equal(old.SetColumns, next.SetColumns) && validated == next.Options
	})
	e.checks.pair(func(c *schema.Check) string { return c.Name }, func(old, next *schema.Check) bool {
		validated := old.Options
		validated.Postgres.NotValid = old.Options.Postgres.NotValid && next.Options.Postgres.NotValid
		return old.Like(next) && validated == next.Options
	})
}

func (p *planner) dropConstraint(e *edit, concerns any, name string) {
	p.alter(dialect.DropConstraints, e, concerns, "DROP CONSTRAINT "+lexicon.Quote(name))
}

// sibling is SQL for the name of an index of the table.
func (e *edit) sibling(name string) string {
	return lexicon.QuoteName(schema.Name{Namespace: e.next.Namespace, Name: name})
}

func (e *edit) renameIndex(from, to string) string {
	return "ALTER INDEX " + e.sibling(from) + " RENAME TO " + lexicon.Quote(to)
}

func (p *planner) dropParts(e *edit) {
	if e.replacesKey() && len(e.old.PrimaryKey) > 0 {
		p.dropConstraint(e, &e.key, e.old.PrimaryKeyName)
	}
	for _, index := range e.indexes.dropped {
		switch {
		case e.indexes.becomes[index] != nil:
		case index.Constraint:
			p.dropConstraint(e, index, index.Name)
		case !p.dropsOnline(e, index):
			p.emit(dialect.DropConstraints, e.next.ID(), index, "DROP INDEX "+e.sibling(index.Name), dialect.BlocksWrites)
		}
	}
	for _, check := range e.checks.dropped {
		if e.checks.becomes[check] == nil {
			p.dropConstraint(e, check, check.Name)
		}
	}
}

func (p *planner) addParts(e *edit) {
	switch {
	case e.key && e.keyIsRenamed():
		p.renameConstraint(e, &e.key, e.old.PrimaryKeyName, e.next.PrimaryKeyName)
		p.describeKey(dialect.BuildIndexes, e, e.old.PrimaryKeyDetail)
	case e.prebuiltKey != nil:
		p.reveal(e, &e.key, e.prebuiltKey, "PRIMARY KEY")
		p.describeKey(dialect.BuildIndexes, e, schema.Index{})
	case e.key && len(e.next.PrimaryKey) > 0:
		p.alter(dialect.BuildIndexes, e, &e.key, "ADD "+syntax.PrimaryKeySQL(e.next), dialect.MayFail)
		p.describeKey(dialect.BuildIndexes, e, schema.Index{})
	}
	p.dropIndexesOnline(e)
	for _, index := range e.indexes.added {
		p.addIndex(e, index)
	}
	for _, check := range e.checks.added {
		p.addCheck(e, check)
	}
	for _, key := range e.keys.added {
		p.addForeignKey(e, key)
	}
}

func (p *planner) addCheck(e *edit, check *schema.Check) {
	old := e.checks.was[check]
	if old == nil {
		old = &schema.Check{Name: check.Name, Options: check.Options}
		checked := !check.Options.Postgres.NotValid && !check.Options.Postgres.NotEnforced
		if p.addConstraint(dialect.Tighten, e, check, syntax.CheckSQL(check), checked) {
			old.Options.Postgres.NotValid = true
		}
	}
	p.renameConstraint(e, check, old.Name, check.Name)
	p.validate(dialect.Tighten, e, check, check.Name, old.Options != check.Options)
	p.commentOnConstraint(dialect.Tighten, e, check, check.Name, old.Comment, check.Comment)
	p.attachCause(e.checks.was[check])
}

func (p *planner) addForeignKey(e *edit, key *schema.ForeignKey) {
	old := e.keys.was[key]
	phase := dialect.AddForeignKeys
	if old == nil {
		if p.awaitsOnlineKey(key) {
			phase = dialect.Finish
			p.table(key.Parent)
		}
		old = &schema.ForeignKey{Name: key.Name, Deferral: key.Deferral, Options: key.Options}
		if p.online(e) && e.next.Options.Partitioning != "" && !key.Options.Postgres.NotValid {
			p.referByPartition(phase, e, key)
			phase = dialect.Finish
		} else if p.addConstraint(phase, e, key, syntax.ForeignKeySQL(key), !key.Options.Postgres.NotValid) {
			old.Options.Postgres.NotValid = true
		}
	}
	p.renameConstraint(e, key, old.Name, key.Name)
	if old.Deferral != key.Deferral {
		p.alter(phase, e, key, "ALTER CONSTRAINT "+lexicon.Quote(key.Name)+" "+cmp.Or(string(key.Deferral), "NOT DEFERRABLE"))
	}
	p.validate(phase, e, key, key.Name, old.Options != key.Options)
	p.commentOnConstraint(phase, e, key, key.Name, old.Comment, key.Comment)
	p.attachCause(e.keys.was[key])
}

// addConstraint reports whether it has put off checking the stored rows.
func (p *planner) addConstraint(phase dialect.Phase, e *edit, concerns any, sql string, checked bool) bool {
	if checked && p.online(e) {
		p.alter(phase, e, concerns, "ADD "+sql+" NOT VALID")
		return true
	}
	p.alter(phase, e, concerns, "ADD "+sql, hazardIf(checked, dialect.MayFail))
	return false
}

func (p *planner) validate(phase dialect.Phase, e *edit, concerns any, name string, needed bool) {
	if p.online(e) {
		phase = dialect.Finish
	}
	sql := syntax.AlterTable(e.next.ID(), "VALIDATE CONSTRAINT "+lexicon.Quote(name))
	p.emit(phase, e.next.ID(), concerns, spell.When(needed, sql), dialect.MayFail)
}

func (p *planner) renameConstraint(e *edit, concerns any, from, to string) {
	p.alter(dialect.Rename, e, concerns, spell.When(from != to, "RENAME CONSTRAINT "+lexicon.Quote(from)+" TO "+lexicon.Quote(to)))
}

func (p *planner) commentOnConstraint(phase dialect.Phase, e *edit, concerns any, name, from, to string) {
	sql := syntax.CommentSQL("CONSTRAINT "+lexicon.Quote(name)+" ON "+lexicon.QuoteName(e.next.ID()), to)
	p.emit(phase, e.next.ID(), concerns, spell.When(from != to, sql))
}

func (p *planner) addIndex(e *edit, index *schema.Index) {
	id := e.next.ID()
	phase := dialect.BuildIndexes
	old := e.indexes.was[index]
	mayFail := hazardIf(index.Type == schema.Unique, dialect.MayFail)
	if slices.Contains(p.m.From.Unmanaged, schema.Unmanaged{Table: id, What: syntax.InvalidIndex(index.Name)}) {
		if p.online(e) && old == nil && !slices.Contains(e.prebuilt, index) {
			p.emit(dialect.Finish, id, index, "DROP INDEX CONCURRENTLY "+e.sibling(index.Name))
		} else {
			p.emit(dialect.DropConstraints, id, index, "DROP INDEX IF EXISTS "+e.sibling(index.Name), dialect.BlocksWrites)
		}
	}
	switch {
	case old != nil:
		p.emit(dialect.Rename, id, index, spell.When(old.Name != index.Name, e.renameIndex(old.Name, index.Name)))
	case slices.Contains(e.prebuilt, index):
		old = &schema.Index{Constraint: index.Constraint}
		p.reveal(e, index, index, spell.When(index.Constraint, "UNIQUE"))
	case p.online(e) && e.next.Options.Partitioning != "":
		phase = dialect.Finish
		old = &schema.Index{Constraint: index.Constraint}
		p.buildByPartition(e, index)
	case p.online(e):
		phase = dialect.Finish
		old = &schema.Index{}
		p.buildOnline(e, index)
	case index.Constraint:
		old = &schema.Index{Constraint: true}
		p.alter(phase, e, index, "ADD "+syntax.UniqueSQL(index), mayFail)
	default:
		old = &schema.Index{}
		p.emit(phase, id, index, syntax.IndexSQL(id, index, false), mayFail, dialect.BlocksWrites)
	}
	comment := old.Comment
	if index.Constraint && !old.Constraint {
		p.emit(phase, id, index, spell.When(comment != "", syntax.CommentSQL("INDEX "+e.sibling(index.Name), "")))
		name := lexicon.Quote(index.Name)
		p.alter(phase, e, index, spell.Words("ADD CONSTRAINT", name, "UNIQUE USING INDEX", name, string(index.Deferral)))
		comment = ""
	}
	if index.Constraint {
		p.commentOnConstraint(phase, e, index, index.Name, comment, index.Comment)
	} else {
		p.emit(phase, id, index, spell.When(comment != index.Comment, syntax.CommentSQL("INDEX "+e.sibling(index.Name), index.Comment)))
	}
	p.cluster(phase, e, index, index.Name, old.Clustered, index.Clustered)
	p.attachCause(e.indexes.was[index])
}

func (p *planner) cluster(phase dialect.Phase, e *edit, concerns any, index string, from, to bool) {
	if to && !from {
		p.alter(phase, e, concerns, "CLUSTER ON "+lexicon.Quote(index))
	} else if from && !to {
		p.alter(dialect.Alter, e, concerns, "SET WITHOUT CLUSTER")
	}
}

// describeKey sets what the definition of a primary key cannot.
func (p *planner) describeKey(phase dialect.Phase, e *edit, from schema.Index) {
	to := e.next.PrimaryKeyIndex()
	p.commentOnConstraint(phase, e, &e.key, to.Name, from.Comment, to.Comment)
	p.cluster(phase, e, &e.key, to.Name, from.Clustered, to.Clustered)
}

// temporaryName names something that exists only while an online change is under way.
func temporaryName(name string) string { return names.Fit(name+"_schemactl", syntax.MaxNameBytes) }
