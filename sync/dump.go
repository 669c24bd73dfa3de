package sync

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Dump writes the source's schema and rows, from one snapshot, as a script that
// the dumper's engine restores. It returns notes on what it left out. Of the
// options it takes Schema, Include, Exclude, Convert and Progress.
func Dump(ctx context.Context, w io.Writer, source dialect.Source, dumper dialect.Dumper, options Options) (notes schema.Notes, err error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	source, release, err := dialect.Snapshot(ctx, source)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()
	declared, err := declaredSchema(ctx, source, &options)
	if err != nil {
		return nil, err
	}
	c := newComparison(&options, dumper, &schema.Schema{Engine: dumper.Engine().Name})
	if err := c.compare(ctx, declared); err != nil {
		return nil, err
	}
	limiter, _ := dumper.(dialect.Limiter)
	feed, err := newFeed(ctx, source, declared, options.Schema == nil, c, limiter)
	if err != nil {
		return nil, err
	}
	p := &pass{feed: feed, verb: "writing", lenient: true}
	stages := c.stages(p.load(c.to))
	before, after, err := stages.plan(ctx, dumper)
	if err != nil {
		return nil, err
	}
	if err := dumper.Dump(ctx, w, before, p.load(stages.before.To), after); err != nil {
		return nil, err
	}
	return c.notes, p.problems.Err()
}
