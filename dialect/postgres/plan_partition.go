package postgres

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

type partition struct {
	parent  schema.Name
	bound   string
	options schema.Options
}

func parsePartition(create string) partition {
	tokens := tokenize(statementsOf(create)[0])
	parent, rest := leadingName(tokens[min(find(tokens, "PARTITION OF")+2, len(tokens)):])
	rest = rest[find(rest, "FOR VALUES", "DEFAULT"):]
	bound := 1
	if startsWith(rest, "FOR VALUES") {
		bound = 3 // past the WITH of a hash
	}
	bound = min(bound, len(rest))
	bound += find(rest[bound:], "PARTITION BY", "WITH")
	with := bound + find(rest[bound:], "WITH")
	parameters, _ := group(rest[with:])
	return partition{parent, sqltext.Span(create, rest[:bound]), schema.Options{
		Unlogged: has(create, "UNLOGGED"), Parameters: sqltext.Span(create, parameters), Partitioning: strings.Join(canonical(rest[bound:with]), " "),
	}}
}

// alterPartition keeps the rows: the server refuses new bounds that leave one out.
func (p *planner) alterPartition(object *schema.Object, old, next string) {
	from, to := parsePartition(old), parsePartition(next)
	id, name := object.ID(), qualified(object.ID().Name)
	if from.options.Partitioning != to.options.Partitioning {
		p.refuse(id.Name, "", "PostgreSQL cannot change how a partition is divided; load its rows into a new one instead")
	}
	if p.moves(old, next) {
		p.emit(dialect.DropConstraints, subjectOf(object), id, "ALTER TABLE "+qualified(from.parent)+" DETACH PARTITION "+name, dialect.BlocksWrites)
		// Before any column changes, which reach only the partitions that are attached.
		p.emit(dialect.Prepare, subjectOf(object), id, "ALTER TABLE "+qualified(to.parent)+" ATTACH PARTITION "+name+" "+to.bound, dialect.MayFail, dialect.BlocksWrites)
	}
	p.alterStorage(id.Name, id, from.options, to.options)
}

// moves reports whether two definitions give a partition another place.
func (p *planner) moves(old, next string) bool {
	from, to := parsePartition(old), parsePartition(next)
	return from.parent != p.m.StoredTable(to.parent) && from.parent != to.parent || !slices.Equal(boundValues(from.bound), boundValues(to.bound))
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
	return tableOf(part)
}
