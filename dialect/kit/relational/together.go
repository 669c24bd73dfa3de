package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Queuer is a session on a server, which sends its statements through a queue so
// that the tables of a load share their round trips.
type Queuer interface{ Queue() *lockstep.Queue }

// queueOf is nil if the session has none.
func queueOf(session Session) *lockstep.Queue {
	if queuer, ok := session.(Queuer); ok {
		return queuer.Queue()
	}
	return nil
}

// A step is one part of the work on a table.
type step = func(*tableWork, context.Context) error

// inTurn takes a step on one table after another.
func inTurn(ctx context.Context, tables []*tableWork, do step) error {
	return together(ctx, nil, tables, do)
}

// together takes a step on tables whose order is of no account.
func together(ctx context.Context, queue *lockstep.Queue, tables []*tableWork, do step) error {
	return queue.Run(ctx, spell.Each(tables, func(t *tableWork) func() error {
		return func() error {
			if err := do(t, ctx); err != nil {
				return fmt.Errorf("%s: %w", t.Table.ID(), err)
			}
			return nil
		}
	}))
}

// byLevel takes a step on the tables of one level after another.
func (w *work) byLevel(ctx context.Context, levels [][]*tableWork, do step) error {
	for _, level := range levels {
		if err := together(ctx, w.queue, level, do); err != nil {
			return err
		}
	}
	return nil
}

// levels groups the tables that can be written together. Two tables with a foreign
// key between them keep their order, and one with a trigger or the like keeps its place among all.
func (w *work) levels() (levels [][]*tableWork) {
	hasObjects := map[schema.Name]bool{}
	for _, object := range w.load.Schema.Objects {
		hasObjects[schema.Name{Namespace: object.Namespace, Name: object.Table}] = true
	}
	related := w.related()
	// after holds, for each table that has a level, the next one.
	after := map[*tableWork]int{}
	lowest := 0
	for _, t := range w.tables {
		level := lowest
		for _, other := range related[t] {
			level = max(level, after[other])
		}
		if w.queue == nil || hasObjects[t.Table.ID()] || t.Table.Options.Partitioning != "" {
			level = len(levels)
			lowest = level + 1
		}
		if level == len(levels) {
			levels = append(levels, nil)
		}
		levels[level] = append(levels[level], t)
		after[t] = level + 1
	}
	return levels
}

// related lists the loaded parents and children of each loaded table. A change can
// cascade through a table that is not loaded, so the children of that count too.
func (w *work) related() map[*tableWork][]*tableWork {
	related := map[*tableWork][]*tableWork{}
	for _, parent := range w.tables {
		seen := map[schema.Name]bool{}
		for below := slices.Clone(w.children[parent.Table.ID()]); len(below) > 0; below = below[1:] {
			name := below[0].child.ID()
			if child := w.byName[name]; child != nil {
				related[parent] = append(related[parent], child)
				related[child] = append(related[child], parent)
			} else if !seen[name] {
				seen[name] = true
				below = append(below, w.children[name]...)
			}
		}
	}
	return related
}
