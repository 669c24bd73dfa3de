package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// OrphanWatch stands in for foreign keys that the engine is not enforcing. It
// lets the orphans that were there before a load stay, and allows no new one.
// The zero value is ready.
type OrphanWatch struct {
	// Cascades is set if the engine still takes the keys' actions, and has only
	// put off checking them.
	Cascades bool
	watched  []*watchedKey
}

type watchedKey struct {
	reference
	indexed bool
	// before counts the orphans for each missing parent.
	before map[string]int64
	// hasAllParents is set once it is known that there is no orphan.
	hasAllParents bool
}

// start notes the orphans under each foreign key that the load could break.
func (o *OrphanWatch) start(ctx context.Context, w *work) error {
	triggered := slices.ContainsFunc(w.load.Schema.Objects, func(object schema.Object) bool {
		t := w.byName[schema.Name{Namespace: object.Namespace, Name: object.Table}]
		return object.Kind == schema.Trigger && t != nil && (t.writes() || t.counts.Deleted > 0)
	})
	references, err := w.references(ctx)
	if err != nil {
		return err
	}
	var jobs []func() error
	for _, ref := range references {
		key := ref.key
		child, parent := w.byName[ref.child.ID()], w.byName[key.Parent]
		elsewhere := triggered || parent != nil && parent.canOrphan(key)
		if !elsewhere && (child == nil || !child.writes()) || w.copiesOrphans(child, parent) {
			continue
		}
		watched := watchedKey{reference: ref, before: map[string]int64{}}
		jobs = append(jobs, func() error {
			if !elsewhere && child.knowsWritten(key) {
				return child.watchWritten(ctx, watched)
			}
			if !elsewhere && child.isFilledInBulk(key) {
				child.searched = append(child.searched, &watched)
			}
			return o.watchTable(ctx, w.session, &watched, child)
		})
	}
	return w.queue.Run(ctx, jobs)
}

// references lists the foreign keys whose parents exist, with those that the schema does not show.
func (w *work) references(ctx context.Context) (all []reference, err error) {
	for _, table := range w.load.Schema.TablesInOrder() {
		all = append(all, w.children[table.ID()]...)
	}
	finder, ok := w.session.(ParentFinder)
	if !ok {
		return all, nil
	}
	tables, err := finder.OtherParents(ctx)
	return append(all, outsideReferences(tables)...), err
}

// copiesOrphans reports whether a key's orphans can only be the source's own.
func (w *work) copiesOrphans(child, parent *tableWork) bool {
	return w.load.Verbatim && child != nil && child.Fresh && parent != nil && parent.Fresh
}

// watchTable takes a nil child for a table that is not loaded.
func (o *OrphanWatch) watchTable(ctx context.Context, session Session, watched *watchedKey, child *tableWork) (err error) {
	if child == nil || !child.Fresh {
		watched.indexed = isIndexed(watched.child, watched.key.Columns)
		err = watched.note(ctx, session, session.Table(watched.child.ID()))
	}
	if child != nil {
		watched.indexed = isIndexed(child.Table, watched.key.Columns)
	}
	o.watched = append(o.watched, watched)
	return err
}

// isFilledInBulk reports whether all of a table's many rows, with their values of an integer key, will be copied directly.
func (t *tableWork) isFilledInBulk(key *schema.ForeignKey) bool {
	ids := t.parentIDsOf(key)
	return t.soleScanner() != nil && t.direct && (t.Fresh || t.Mode != dialect.Append) && t.IsBulk() && ids != nil && ids.isInteger
}

func (t *tableWork) writes() bool { return t.direct || t.counts.Inserted+t.counts.Updated > 0 }

func (t *tableWork) canOrphan(key *schema.ForeignKey) bool {
	return t.counts.Deleted > 0 || slices.ContainsFunc(columnsOf(t.Table, key.ParentColumns), t.cells.changed) ||
		t.counts.Updated > 0 && slices.ContainsFunc(columnsOf(t.Table, key.ParentColumns), isGenerated)
}

func isGenerated(column *schema.Column) bool { return column != nil && column.Generated != "" }

func isIndexed(table *schema.Table, columns []string) bool {
	leads := func(indexed []string) bool {
		return len(indexed) >= len(columns) && slices.Equal(indexed[:len(columns)], columns)
	}
	return leads(table.PrimaryKey) ||
		slices.ContainsFunc(table.Indexes, func(x schema.Index) bool { return x.Where == "" && leads(x.Columns()) })
}

// Verify fails with [dialect.ErrRejected] if there is a new orphan. It is
// quickest once the indexes are built.
func (o *OrphanWatch) Verify(ctx context.Context, session Session) error {
	o.watched = slices.DeleteFunc(o.watched, func(k *watchedKey) bool { return k.hasAllParents })
	err := queueOf(session).Run(ctx, spell.Each(o.watched, func(watched *watchedKey) func() error {
		return func() error {
			if err := watched.verify(ctx, session, session.Table(watched.child.ID())); err != nil {
				return fmt.Errorf("%s: %w", watched.child.ID(), err)
			}
			return nil
		}
	}))
	if err == nil {
		o.watched = nil
	}
	return err
}

func (k watchedKey) note(ctx context.Context, session Session, children string) error {
	return k.orphans(ctx, session, children, func(parent string, count int64) error {
		k.before[parent] += count
		return nil
	})
}

func (k watchedKey) verify(ctx context.Context, session Session, children string) error {
	return k.orphans(ctx, session, children, func(parent string, count int64) error {
		if k.before[parent] -= count; k.before[parent] < 0 {
			return fmt.Errorf("%w: no row in %s has %s", dialect.ErrRejected, k.key.Parent, parent)
		}
		return nil
	})
}

func (k watchedKey) orphans(ctx context.Context, session Session, children string, found func(parent string, count int64) error) error {
	s, current := speller{Syntax: session}, ""
	if locker, ok := session.(Locker); ok {
		// Nothing else keeps the parents there, since the engine is not checking.
		current = locker.Current()
	}
	columns := s.of("c", k.key.Columns)
	orphaned := filled(columns) + " AND NOT " + exists(session.Table(k.key.Parent)+" p", s.refersTo(k.key, "c", "p")+current)
	query := fmt.Sprintf("SELECT %s, count(*) FROM %s c WHERE %s GROUP BY %[1]s", spell.List(columns), children, orphaned) + current
	if k.indexed {
		// Reading the index in order looks each parent up once, not once a child.
		// The limit stops the engine from moving the lookup inside the grouping.
		query = fmt.Sprintf("SELECT * FROM (SELECT %s, count(*) AS schemactl_copies FROM %s c GROUP BY %[1]s LIMIT %[3]d%s) c WHERE %s",
			spell.List(columns), children, int64(1)<<62, current, orphaned)
	}
	return session.Query(ctx, query, func(values []row.Value) error {
		return found(describe(k.key.ParentColumns, values), values[len(columns)].Int())
	})
}
