package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// despiteDrift returns the migration that a saved plan makes of a target which differs from the schema that the plan
// was made for. It fails with [ErrTargetChanged] if the plan relies on anything that differs.
func (p *Plan) despiteDrift(ctx context.Context, t *target) (*dialect.Migration, error) {
	engine := t.schema().Engine()
	planned := reconcile.Between(p.stored, p.To, engine)
	split := newSplitter(t.stored.Engine, p.stored, p.To, t.stored)
	then := split.pieces(p.stored)
	now := split.pieces(t.stored)
	relied := split.reachOf(planned.Changes, p.Statements, slices.Concat(then, split.pieces(p.To)))
	drift := slices.Concat(missingFrom(then, now), missingFrom(now, then))

	partitions := nameSet{}
	for _, differing := range drift {
		if differing.kind == schema.Partition {
			partitions.add(differing.name)
		}
	}
	// A partition follows its table, so the planner is asked whether it takes other statements.
	doubtful := ""
	for _, differing := range drift {
		isPartition := differing.kind == schema.Partition
		switch {
		case !relied.includes(&differing) && !partitions.has(differing.owner):
		case !isPartition && !partitions.has(differing.owner),
			relied.touched.has(differing.name), relied.named.has(differing.name),
			isPartition && repartitions(planned, &differing),
			!isPartition && usesDroppedColumn(planned, &differing):
			return nil, changedAt(differing.label)
		case isPartition || relied.includes(&differing):
			doubtful = differing.label
		}
	}

	renamed := reconcile.Between(t.stored, p.To, engine).From
	m := reconcile.Between(t.stored, withDrift(planned, renamed, relied.touched), engine)
	if !slices.EqualFunc(m.Changes, planned.Changes, schema.SameChange) {
		return nil, ErrTargetChanged
	}
	if doubtful == "" {
		return m, nil
	}
	m.Online = p.online
	m.TimeZone = p.timeZone
	statements, err := statementsFor(ctx, t.planner, m)
	if err != nil || !slices.EqualFunc(statements, p.Statements, func(a, b dialect.Statement) bool { return a.SQL == b.SQL }) {
		return nil, errors.Join(changedAt(doubtful), err)
	}
	return m, nil
}

func changedAt(label string) error { return fmt.Errorf("%s: %w", label, ErrTargetChanged) }

// missingFrom returns the pieces that a list has no equal of.
func missingFrom(list, pieces []piece) (missing []piece) {
	counts := make(map[[2]string]int, len(list))
	for _, p := range list {
		counts[[2]string{p.label, p.content}]++
	}
	for _, p := range pieces {
		key := [2]string{p.label, p.content}
		counts[key]--
		if counts[key] < 0 {
			missing = append(missing, p)
		}
	}
	return missing
}

// repartitions reports whether a migration drops the table of a partition, or lays out its partitions. The same
// statements could then lose the partition, or overlap it.
func repartitions(m *dialect.Migration, partition *piece) bool {
	return slices.ContainsFunc(m.Changes, func(change schema.Change) bool {
		table := m.StoredTable(change.Subject())
		isItsTable := table == partition.owner || partition.uses.has(table)
		switch c := change.(type) {
		case schema.DropTable:
			return isItsTable
		case schema.ModifyTable:
			return isItsTable && c.Old.Options.Partitioning != c.New.Options.Partitioning
		default:
			object := objectOf(change)
			return object != nil && object.Kind == schema.Partition &&
				(isItsTable || slices.ContainsFunc(object.DependsOn, partition.uses.has))
		}
	})
}

// usesDroppedColumn finds what is on a partition, and would go with a column of its table.
func usesDroppedColumn(m *dialect.Migration, p *piece) bool {
	return slices.ContainsFunc(m.Changes, func(change schema.Change) bool {
		drop, ok := change.(schema.DropColumn)
		return ok && p.uses.has(schema.Name{Name: drop.Column.Name})
	})
}

// withDrift returns the schema that a migration leads to, with what others have changed since. now has the renames applied.
func withDrift(planned *dialect.Migration, now *schema.Schema, touched nameSet) *schema.Schema {
	to := planned.To.Clone()
	to.Tables = carryOver(planned.From.Tables, now.Tables, to.Tables, (*schema.Table).ID, func(want, found *schema.Table) {
		if touched.has(want.ID()) { // only its list of partitions can differ
			want.Options.Partitioning = found.Options.Partitioning
		} else {
			*want = *found
		}
	})
	to.Objects = carryOver(planned.From.Objects, now.Objects, to.Objects, (*schema.Object).ID,
		func(want, found *schema.Object) { *want = *found })
	return to
}

// carryOver makes in want the additions, removals and updates that lead from then to now.
func carryOver[T any, ID comparable](then, now, want []T, id func(*T) ID, update func(want, found *T)) []T {
	byID := func(items []T) map[ID]*T {
		index := make(map[ID]*T, len(items))
		for i := range items {
			index[id(&items[i])] = &items[i]
		}
		return index
	}
	before := byID(then)
	found := byID(now)
	want = slices.DeleteFunc(want, func(item T) bool { return before[id(&item)] != nil && found[id(&item)] == nil })
	wanted := byID(want)
	var added []T
	for i := range now {
		key := id(&now[i])
		switch {
		case before[key] == nil && wanted[key] == nil:
			added = append(added, now[i])
		case before[key] != nil && wanted[key] != nil && contentOf(before[key]) != contentOf(&now[i]):
			update(wanted[key], &now[i])
		}
	}
	return append(want, added...)
}
