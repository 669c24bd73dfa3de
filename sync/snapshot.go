package sync

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// snapshot is a source that holds still, with its schemas.
type snapshot struct {
	dialect.Source
	// declared is the schema to give the target, or nil to leave the target's alone.
	declared *schema.Schema
	// own is [feed.Source.Own].
	own *schema.Schema
	// choices is nil until the rows have been surveyed.
	choices *convert.Choices
	// runner is set for a database that can be queried.
	runner query.Runner
	// closer is set for the edits of an export, which are the run's to close.
	closer io.Closer
	// usedOnce is set if nothing needs declared after it has been compared.
	usedOnce bool
	// about is the source's contents without any table, once they have been asked for.
	about *dialect.Contents
}

func newSnapshot(ctx context.Context, source dialect.Source, options *Options) (_ *snapshot, err error) {
	s := new(snapshot)
	s.runner, _ = source.(query.Runner)
	if source, err = convert.Source(ctx, source, options.Conversions); err != nil {
		return nil, err
	}
	s.Source = source
	if !options.NoSync {
		options.report(Progress{Doing: "reading the schema"})
		if s.declared, err = cmp.Or(options.Schema, source).Inspect(ctx); err != nil {
			return nil, err
		}
		if options.Schema == nil {
			s.own = s.declared
			return s, nil
		}
	}
	// Sheets find their own places in another schema, unless their names must be respelled first.
	about, err := s.aboutRows(ctx)
	switch {
	case err != nil:
	case options.NoSync && options.Names != "":
		s.own, err = source.Inspect(ctx)
	case about.Exact:
		s.own, err = compose.Declared(ctx, source)
	}
	return s, err
}

// schemaOf is like [newSnapshot] for a run that loads no rows, and so needs no snapshot.
func schemaOf(ctx context.Context, source dialect.Source, options *Options) (*snapshot, error) {
	converted, err := convert.Source(ctx, cmp.Or(options.Schema, source), options.Conversions)
	if err != nil {
		return nil, err
	}
	declared, err := converted.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	declared = withOrigins(declared, nil) // they go with the rows
	return &snapshot{Source: converted, declared: declared, own: declared}, nil
}

func (s *snapshot) aboutRows(ctx context.Context) (*dialect.Contents, error) {
	if s.about == nil {
		about, err := s.Rows(ctx, &schema.Schema{})
		if err != nil {
			return nil, err
		}
		s.about = about.Clone()
	}
	return s.about, nil
}

// compare reconciles a declared schema, with what the survey chose, if there was one.
func (s *snapshot) compare(
	ctx context.Context, declared *schema.Schema, target reconcile.Target, options reconcile.Options,
) (*reconcile.Result, error) {
	choices := cmp.Or(s.choices, new(convert.Choices))
	options.Chosen = choices.Types
	options.InPlace = s.usedOnce
	result, err := reconcile.Compare(ctx, declared, target, options)
	if err != nil {
		return nil, err
	}
	result.Notes = append(result.Notes, choices.Notes...)
	return result, nil
}

// describedBy returns the rows for a schema: the declared one, a variant of it, or the target's.
func (s *snapshot) describedBy(described *schema.Schema) feed.Source {
	if s.declared != nil && s.own == s.declared {
		return feed.Source{Source: s.Source, Described: described, Own: described}
	}
	return feed.Source{Source: s.Source, Described: described, Own: s.own}
}

// editsFor returns the source as it is or, if it was exported from the target,
// only what has been edited in it since.
func (s *snapshot) editsFor(ctx context.Context, t *target, options *Options, filter *reconcile.Filter) (*snapshot, error) {
	identifier, hasIdentity := t.Backend.(dialect.Identifier)
	stored, isSource := t.Backend.(dialect.Source)
	_, isDatabase := s.Source.(dialect.Tx)
	if !hasIdentity || !isSource || isDatabase {
		return s, nil
	}
	about, err := s.aboutRows(ctx)
	if err != nil {
		return nil, err
	}
	if len(about.Exports) == 0 {
		return s, nil
	}
	identity, err := identifier.Identity(ctx)
	if err != nil {
		return nil, err
	}
	for _, export := range about.Exports {
		source, err := export.Edits(ctx, dialect.Merge{
			Target: stored, Current: t.stored.Clone(), Identity: identity, Mode: options.modeOf, Overwrite: options.Overwrite,
			HasColumn: filter.HasColumn,
		})
		if err != nil {
			return nil, err
		}
		if source != nil && !options.Overwrite {
			return s.replacedBy(ctx, source, export)
		}
	}
	return s, nil
}

func (s *snapshot) replacedBy(ctx context.Context, source dialect.Source, export dialect.Export) (_ *snapshot, err error) {
	edits := &snapshot{Source: source, declared: s.declared, own: s.own}
	edits.closer, _ = source.(io.Closer)
	switch {
	case s.about.Mixed != "":
		err = fmt.Errorf("%s was exported from this database, and %s its edits cannot be told from the rest; "+
			"--overwrite loads it whole, over what the database has changed since", export.File, s.about.Mixed)
	case s.declared != nil && s.own == s.declared:
		edits.declared, err = source.Inspect(ctx)
		edits.own = edits.declared
	}
	if err != nil {
		edits.close()
		return nil, err
	}
	return edits, nil
}

func (s *snapshot) close() {
	if s.closer != nil {
		_ = s.closer.Close() // it only deletes temporary rows
	}
}
