package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/row"
)

// Load writes the rows. An empty table takes them directly; a filled one takes
// the difference between its rows and a staged copy of the source's.
//
// With a nil watch the engine enforces foreign keys, and must put off checking
// them if tables refer to each other. Otherwise it neither enforces nor cascades
// them, and must call [OrphanWatch.Verify] before it commits.
func Load(ctx context.Context, session Session, load *dialect.Load, watch *OrphanWatch) (_ []dialect.Counts, err error) {
	w := newWork(session, load)
	defer func() { err = w.dropTemps(ctx, err) }()
	for i := range load.Tables {
		w.add(&load.Tables[i]).stored = session.Table(load.Tables[i].Table.ID())
	}
	if err := together(ctx, w.queue, w.tables, (*tableWork).lock); err != nil {
		return nil, err
	}
	if err := together(ctx, w.queue, w.tables, (*tableWork).prepare); err != nil {
		return nil, err
	}
	if err := w.findOtherChildren(ctx); err != nil {
		return nil, err
	}
	if err := w.announceSearches(ctx); err != nil {
		return nil, err
	}
	if watch != nil {
		if err := watch.start(ctx, w); err != nil {
			return nil, err
		}
	}
	if err := together(ctx, w.queue, w.tables, (*tableWork).readBefore); err != nil {
		return nil, err
	}
	parentsFirst := w.levels()
	childrenFirst := slices.Clone(parentsFirst)
	slices.Reverse(childrenFirst)
	// Deleting first frees unique values for the new rows. Where the engine
	// would cascade or refuse, parents wait until their children have moved.
	deleteFirst := func(t *tableWork, ctx context.Context) error { return t.delete(ctx, watch == nil || watch.Cascades) }
	if err := w.byLevel(ctx, childrenFirst, deleteFirst); err != nil {
		return nil, err
	}
	if err := w.byLevel(ctx, parentsFirst, (*tableWork).write); err != nil {
		return nil, err
	}
	if err := w.byLevel(ctx, childrenFirst, (*tableWork).deleteRest); err != nil {
		return nil, err
	}
	if err := together(ctx, w.queue, w.tables, (*tableWork).verifyWritten); err != nil {
		return nil, err
	}
	if err := w.logAll(ctx); err != nil {
		return nil, err
	}
	return w.counts(), nil
}

// announceSearches tells a [ChildSearcher] how many parents the load takes away under each foreign key.
func (w *work) announceSearches(ctx context.Context) error {
	searcher, ok := w.session.(ChildSearcher)
	if !ok {
		return nil
	}
	for _, t := range w.tables {
		for _, ref := range w.children[t.Table.ID()] {
			parents := t.doomed
			if slices.ContainsFunc(columnsOf(t.Table, ref.key.ParentColumns), t.cells.changed) {
				parents += t.counts.Updated
			}
			if err := searcher.ExpectSearches(ctx, ref.child.ID(), ref.key.Columns, parents); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare chooses how the table is written and, unless that is directly, what.
func (t *tableWork) prepare(ctx context.Context) error {
	// Rows that are not staged could not be told from the others afterwards.
	if (len(t.Key) == 0 || t.Table.IsUnique(t.Key)) && (t.load.Log == nil || t.Fresh) && t.Compared == nil {
		if t.direct = t.Fresh || t.Mode == dialect.Append; t.direct {
			return nil
		}
		filled, err := hasRows(ctx, t.session, "SELECT 1 FROM "+t.stored)
		if t.direct = !filled; err != nil || t.direct {
			return err
		}
	}
	if err := t.narrow(ctx); err != nil {
		return err
	}
	return t.withRows(ctx, t.compare)
}

// withRows opens the source's rows for do. A source gives one table at a time, so
// other tables wait unless these rows are few enough to hold.
func (t *tableWork) withRows(ctx context.Context, do func(context.Context, row.Reader) error) error {
	rows, err := t.Open(ctx)
	if err != nil {
		return err
	}
	if !t.queue.Waits() {
		return do(ctx, rows)
	}
	ahead, err := row.ReadAhead(rows, lockstep.FewBytes)
	if err != nil {
		return err
	}
	if !ahead.IsWhole() {
		return t.queue.Apart(func() error { return do(ctx, ahead) })
	}
	t.heldRows = ahead.Len()
	return do(ctx, ahead)
}

// compare finds what the source's rows would change.
func (t *tableWork) compare(ctx context.Context, rows row.Reader) (err error) {
	var passed row.Pile
	defer passed.Close()
	if rows, err = t.sift(ctx, rows, &passed); err != nil || rows == nil {
		t.counts.Unchanged = t.sifted
		return err
	}
	if err := t.findChanges(ctx, rows); err != nil {
		return err
	}
	t.counts.Unchanged += t.sifted
	if t.Mode == dialect.Append && t.known > 0 {
		return fmt.Errorf("%w: some of their keys are already stored", dialect.ErrRejected)
	}
	return nil
}

// narrow lets the source leave out the rows that checksums find equal.
func (t *tableWork) narrow(ctx context.Context) (err error) {
	if t.Narrow != nil && len(t.Key) > 0 && t.Table.IsUnique(t.Key) && t.Mode != dialect.Append {
		t.within, t.Unchanged, err = t.Narrow(ctx)
	}
	return err
}
