package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// alterPartition keeps the rows: the server refuses new bounds that leave one out.
func (p *planner) alterPartition(object *schema.Object, old, next string) {
	from, to := syntax.ParsePartition(old), syntax.ParsePartition(next)
	id := object.ID()
	name := lexicon.QuoteName(object.ID().Name)
	if from.Options.Partitioning != to.Options.Partitioning {
		p.refuse(id.Name, "", "PostgreSQL cannot change how a partition is divided; load its rows into a new one instead")
	}
	if p.moves(old, next) {
		detach := syntax.AlterTable(from.Parent, "DETACH PARTITION "+name)
		p.emit(dialect.DropConstraints, subjectOf(object), id, detach, dialect.BlocksWrites)
		// Before any column changes, which reach only the partitions that are attached.
		attach := syntax.AlterTable(to.Parent, "ATTACH PARTITION "+name+" "+to.Bound)
		p.emit(dialect.Prepare, subjectOf(object), id, attach, dialect.MayFail, dialect.BlocksWrites)
	}
	p.alterStorage(id.Name, id, from.Options, to.Options)
}

// moves reports whether two definitions give a partition another place.
func (p *planner) moves(old, next string) bool {
	from, to := syntax.ParsePartition(old), syntax.ParsePartition(next)
	sameParent := from.Parent == to.Parent || from.Parent == p.m.StoredTable(to.Parent)
	return !sameParent || !slices.Equal(syntax.BoundValues(from.Bound), syntax.BoundValues(to.Bound))
}

// wholeOf names the table that a partition is part of, at any depth.
func (p *planner) wholeOf(part *schema.Object) schema.Name {
	for _, name := range part.DependsOn {
		if p.from[name] != nil {
			return name
		}
		for _, other := range p.oldObjects {
			if other.Kind == schema.Partition && other.ID().Name == name {
				return p.wholeOf(other)
			}
		}
	}
	return syntax.TableOf(part)
}

// attachAgain follows the creation of a partition that names its NOT NULL constraints.
// They would count as its own, and attaching it makes them inherited.
func (p *planner) attachAgain(object *schema.Object) {
	partition := syntax.ParsePartition(object.Definition)
	name := lexicon.QuoteName(object.ID().Name)
	for _, action := range []string{"DETACH PARTITION " + name, "ATTACH PARTITION " + name + " " + partition.Bound} {
		p.emit(p.phaseOf(object), subjectOf(object), nil, syntax.AlterTable(partition.Parent, action), dialect.BlocksWrites)
	}
}

// renamePartitionIndexes lets the names that the server made from a partition's name follow it.
func (p *planner) renamePartitionIndexes(rename schema.RenameTable) {
	const body = `DECLARE x record; BEGIN FOR x IN SELECT c.oid::regclass AS id, substr(relname, length(%[1]s) + 1) AS rest
FROM pg_index JOIN pg_class c ON c.oid = indexrelid AND relispartition
WHERE indrelid = %[3]s AND starts_with(relname, %[1]s || '_') AND relname ~ '_(pkey|key|excl|idx)[0-9]*$'
LOOP EXECUTE format('ALTER INDEX %%s RENAME TO %%I', x.id, %[2]s || x.rest); END LOOP; END`
	sql := fmt.Sprintf(body, syntax.Literal(rename.From.Name), syntax.Literal(rename.To.Name), syntax.Regclass(rename.To))
	p.emit(dialect.Rename, rename.To, nil, syntax.Block(sql))
}

// defaultedColumn names the column whose default a statement sets or drops, or is "".
func defaultedColumn(sql string) string {
	tokens := lexicon.Tokens(sql)
	if at := sqltext.Find(tokens, "SET DEFAULT", "DROP DEFAULT"); at < len(tokens) {
		return lexicon.NameOf(sqltext.At(tokens, at-1))
	}
	return ""
}

// overwritesDefault reports whether a change of the table's default reaches a partition that a statement gave its own.
func (p *planner) overwritesDefault(partition *schema.Object, sql string) bool {
	e := p.edits[p.wholeOf(partition)]
	if e == nil || e.old == nil {
		return false
	}
	column := defaultedColumn(sql)
	old, next := e.old.Column(column), e.next.Column(column)
	return old != nil && next != nil && (old.Default != next.Default || e.retyped[column] || p.losesDefault(e, old))
}

// undoInPartition gives a partition its table's default in place of its own.
func (p *planner) undoInPartition(partition *schema.Object, sql string) string {
	name := defaultedColumn(sql)
	if whole := p.to[p.wholeOf(partition)]; whole != nil && whole.Column(name) != nil {
		action := cmp.Or(spell.Around("SET DEFAULT ", syntax.DefaultSQL(whole.Column(name)), ""), "DROP DEFAULT")
		return syntax.AlterTable(partition.ID().Name, syntax.AlterColumn(name, action))
	}
	return syntax.UndoSQL(sql)
}
