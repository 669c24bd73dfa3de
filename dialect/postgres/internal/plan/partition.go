package plan

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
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
