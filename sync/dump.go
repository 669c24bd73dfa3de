package sync

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Dump writes the source's schema and rows, from one snapshot, as a script that
// the dumper's engine restores. It returns notes on what it left out. Of the
// options it takes Schema, Include, Exclude, Names, Types, TimeZone, Convert and Progress.
func Dump(ctx context.Context, w io.Writer, live dialect.Source, dumper dialect.Dumper, options Options) (_ schema.Notes, err error) {
	filter, err := options.validFilter()
	if err != nil {
		return nil, err
	}
	view, release, err := dialect.Snapshot(ctx, live)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()
	options.NoSync = false
	source, err := newSnapshot(ctx, view, &options)
	if err != nil {
		return nil, err
	}
	if source.maySurvey(dumper.Engine().Name) { // a script cannot be started again
		if _, err := source.survey(ctx, filter, &options); err != nil {
			return nil, err
		}
	}
	wanted, err := source.marked(ctx, source.declared, filter)
	if err != nil {
		return nil, err
	}
	reconciled, err := source.compare(ctx, wanted, emptyDatabase(dumper), options.forReconciling(filter))
	if err != nil {
		return nil, err
	}
	into := feed.Target{Result: reconciled}
	into.Limiter, _ = dumper.(dialect.Limiter)
	rows, err := feed.New(ctx, source.describedBy(source.declared), into, options.forFeeding(filter))
	if err != nil {
		return nil, err
	}
	plan, err := outline(reconciled, dumper, filter, &options)
	if err != nil {
		return nil, err
	}
	first, second := around(reconciled, rows, &options)
	before, err := statementsFor(ctx, dumper, first)
	if err != nil {
		return nil, err
	}
	after, err := statementsFor(ctx, dumper, second)
	if err != nil {
		return nil, err
	}
	pass := rows.NewPass(feed.PassOptions{Lenient: true, Progress: options.rowProgress("writing")})
	if err := dumper.Dump(ctx, w, before, pass.Load(first.To), after); err != nil {
		return nil, err
	}
	return slices.Concat(plan.Notes, rows.Notes), pass.Problems.Err()
}

func emptyDatabase(planner dialect.Planner) reconcile.Target {
	return reconcile.Target{Stored: &schema.Schema{Engine: planner.Engine().Name}, Planner: planner}
}
