package request

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// AppendedQuestion starts the names of the questions about appends. No variable has a dot.
const AppendedQuestion = "appended."

// loadOnce loads one target in one commit. That commit and the saving of a run's state
// are two steps, so an append notes in the state that it is about to commit.
func loadOnce(ctx context.Context, s *Session, source dialect.Source, target dialect.Backend, outcome TargetResult,
	options schemasync.Options) (*schemasync.Result, error) {
	if s.Stage.Unattended {
		return loadUnattended(ctx, s, source, target, options)
	}
	if options.DryRun || !s.inPipeline() {
		return schemasync.Load(ctx, source, target, options)
	}
	key := "appending " + outcome.ID
	if s.Recall(key) != "" {
		// Only a person can tell: rows that may repeat look like older ones.
		prompt := "The last run stopped while it committed an append. Are its rows in " + outcome.Target + "?"
		appended, err := s.Run.Ask(ctx, AppendedQuestion+outcome.ID[:6], prompt)
		if err != nil {
			return nil, err
		}
		if appended {
			s.Notef("the rows were appended to %s before", outcome.Target)
			return completeSchema(ctx, source, target, options)
		}
	}
	options.Appending = func() error { return s.Remember(key, "yes") }
	result, err := schemasync.Load(ctx, source, target, options)
	if partial, _ := errors.AsType[*schemasync.PartialError](err); err != nil && (partial == nil || !partial.Appended) {
		err = errors.Join(err, s.Remember(key, ""))
	}
	return result, err
}

// onePart is more rows than any load has.
const onePart = 1 << 60

// loadUnattended can be repeated at any time. A load that appends commits its position with
// its rows, as one in parts does. Any other comes to the same when it is made again.
func loadUnattended(ctx context.Context, s *Session, source dialect.Source, target dialect.Backend,
	options schemasync.Options) (*schemasync.Result, error) {
	if database, ok := target.(dialect.Transactor); ok && s.Stage.Retried {
		earlier := newParts(s, target, options)
		if err := earlier.readTarget(ctx, database); err != nil {
			return nil, err
		}
		if earlier.committed.Run == s.Stage.RunID {
			return completeSchema(ctx, source, target, options)
		}
	}
	modes := append(slices.Collect(maps.Values(options.Modes)), options.Mode)
	if options.DryRun || !slices.Contains(modes, dialect.Append) {
		return schemasync.Load(ctx, source, target, options)
	}
	if options.Reject != nil || slices.Contains(modes, dialect.Mirror) {
		return nil, errors.New("an append that may be retried cannot go with --rejects or a mirror; give those a stage of their own")
	}
	return loadInParts(ctx, s, source, target, options, onePart)
}

// completeSchema does what is left of a load whose rows are in the target.
func completeSchema(ctx context.Context, source dialect.Source, target dialect.Backend,
	options schemasync.Options) (*schemasync.Result, error) {
	if options.NoSync {
		return &schemasync.Result{Plan: &schemasync.Plan{}}, nil
	}
	options.Approved = "" // that was of the whole load, of which this is the rest
	return schemasync.Sync(ctx, source, target, options)
}
