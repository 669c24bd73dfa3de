package sync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Load gives the target the source's schema and rows, as one operation.
func Load(ctx context.Context, source dialect.Source, target dialect.Backend, options Options) (*Result, error) {
	return (&loader{options: &options, backend: target}).run(ctx, source)
}

// Validate returns every problem of the source's schema and rows. It has no
// target: it checks the constraints in scratch, an empty database that stays so.
func Validate(ctx context.Context, source dialect.Source, scratch dialect.Backend, options Options) (*Result, error) {
	options.DryRun, options.Overwrite = true, true
	return (&loader{options: &options, backend: scratch, validating: true}).run(ctx, source)
}

type loader struct {
	options    *Options
	backend    dialect.Backend
	validating bool
	// source is a snapshot, and declared its schema, or nil to use the target's.
	source   dialect.Source
	declared *schema.Schema
	// confirmed is the schema that the target had when a person agreed to the run.
	confirmed *schema.Schema
}

func (l *loader) run(ctx context.Context, source dialect.Source) (_ *Result, err error) {
	if err := l.options.Validate(); err != nil {
		return nil, err
	}
	var release func() error
	if l.source, release, err = dialect.Snapshot(ctx, source); err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read, and the outcome is settled
	if !l.options.NoSync {
		l.options.report(Progress{Doing: "reading the schema"})
		if l.declared, err = declaredSchema(ctx, l.source, l.options); err != nil {
			return nil, err
		}
	}
	if l.options.DryRun {
		return l.attempt(ctx, dialect.Scratch, (*job).dryRun)
	}
	if l.options.Confirm != nil {
		preview, err := l.attempt(ctx, dialect.Scratch, (*job).foresee)
		if err != nil {
			return nil, err
		}
		preview.DryRun = false
		if !preview.Changed() && preview.Tables != nil && l.options.Reject == nil {
			return preview, nil
		}
		preview.DryRun = true
		if preview.alters() {
			l.confirmed = preview.Plan.stored
		}
		if err := confirm(l.options, preview); err != nil {
			return nil, err
		}
	}
	result, err := l.attempt(ctx, dialect.ReadWrite, (*job).write)
	if err != nil {
		return nil, l.explain(ctx, err)
	}
	return result, nil
}

// unexplained is a failure that bad rows may be behind.
type unexplained struct {
	error
	// cells holds the bad cell that the load stopped at, if it did.
	cells *row.Problems
}

func (u unexplained) Unwrap() error { return u.error }

// explain finds the rows behind a failure. A load does not look for them
// beforehand, so that good rows are read only once.
func (l *loader) explain(ctx context.Context, failure error) error {
	var cause unexplained
	if !errors.As(failure, &cause) || ctx.Err() != nil {
		return failure
	}
	explained := cause.error
	var problems *row.Problems
	if _, err := l.attempt(ctx, dialect.Scratch, (*job).dryRun); errors.As(err, &problems) {
		explained = err
	} else if cause.cells.Total > 0 {
		explained = errors.Join(cause.cells, err)
	}
	var partial *PartialError
	if errors.As(failure, &partial) {
		partial.Err = explained
		return partial
	}
	return explained
}

func (l *loader) attempt(ctx context.Context, access dialect.Access, do func(*job, context.Context) (*Result, error)) (result *Result, err error) {
	err = within(ctx, l.backend, access, l.options, func(t *target) error {
		if l.confirmed != nil && l.confirmed.Hash() != t.stored.Hash() {
			return ErrTargetChanged
		}
		source, declared, err := l.merged(ctx, t)
		if closer, ok := source.(io.Closer); ok && source != l.source {
			defer closer.Close()
		}
		if err != nil {
			return err
		}
		j, err := l.prepare(ctx, t, source, declared)
		if err != nil {
			return err
		}
		result, err = do(j, ctx)
		return err
	})
	return result, err
}

// merged is the source as it is or, for an export of this target, its edits.
func (l *loader) merged(ctx context.Context, t *target) (dialect.Source, *schema.Schema, error) {
	merger, isExport := l.source.(dialect.Merger)
	identifier, hasIdentity := t.Backend.(dialect.Identifier)
	stored, isSource := t.Backend.(dialect.Source)
	if !hasIdentity || !isSource || l.options.Overwrite {
		return l.source, l.declared, nil
	}
	var exports []dialect.Export
	var mixed string
	if _, isDatabase := l.source.(dialect.Tx); !isDatabase {
		contents, err := l.source.Rows(ctx, &schema.Schema{})
		if err != nil {
			return nil, nil, err
		}
		exports, mixed = contents.Exports, contents.Mixed
	}
	if !isExport && exports == nil {
		return l.source, l.declared, nil
	}
	identity, err := identifier.Identity(ctx)
	if err != nil {
		return nil, nil, err
	}
	merge := dialect.Merge{Target: stored, Current: t.stored.Clone(), Identity: identity, Mode: l.options.modeOf}
	source := l.source
	if isExport {
		source, err = merger.MergeWith(ctx, merge)
		exports = exports[:len(exports)*map[bool]int{true: 1}[source == l.source]]
	}
	for _, export := range exports {
		edits, err := export.Edits(ctx, merge)
		if err != nil {
			return nil, nil, err
		}
		if edits != nil && mixed != "" {
			return edits, nil, fmt.Errorf("%s was exported from this database, and %s its edits cannot be told from the rest; "+
				"--overwrite loads it whole, over what the database has changed since", export.File, mixed)
		}
		if edits != nil {
			source = edits
		}
	}
	if err != nil || source == l.source || l.declared == nil || l.options.Schema != nil {
		return source, l.declared, err
	}
	declared, err := source.Inspect(ctx)
	return source, declared, err
}

func (l *loader) prepare(ctx context.Context, t *target, source dialect.Source, declared *schema.Schema) (*job, error) {
	limiter, _ := t.Backend.(dialect.Limiter)
	if l.validating {
		limiter = l.options.ownValues(declared)
	}
	build := func(widened map[child]schema.Type) (_ *job, err error) {
		j := &job{comparison: newComparison(l.options, t.planner, t.stored), target: t}
		j.lenient, j.widened = l.validating, widened
		wanted := declared
		if declared == nil {
			wanted = t.stored
		} else if err := j.compare(ctx, declared); err != nil {
			return nil, err
		}
		j.feed, err = newFeed(ctx, source, wanted, declared != nil && l.options.Schema == nil, j.comparison, limiter)
		return j, err
	}
	j, err := build(nil)
	if err != nil {
		return nil, err
	}
	if ownSchema := declared != nil && l.options.Schema == nil; !ownSchema && len(j.feed.tables) == 0 && len(j.feed.skipped) > 0 {
		return nil, fmt.Errorf("the schema has no table for any of the source's rows: %s", strings.Join(j.feed.skipped, ", "))
	}
	if l.validating {
		known, notes := j.withoutAbsentParents(declared)
		declared = known
		if notes != nil {
			if j, err = build(nil); err != nil {
				return nil, err
			}
			j.notes = append(j.notes, notes...)
		}
	}
	if !l.options.Widen {
		return j, nil
	}
	widened, err := j.widenings(ctx, declared)
	if err != nil || len(widened) == 0 {
		return j, err
	}
	return build(widened)
}
