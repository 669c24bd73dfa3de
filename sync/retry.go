package sync

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/schemactl/schemactl/dialect"
)

const (
	// mostTries is how often a run starts before it gives way to other writers.
	mostTries  = 5
	firstPause = 20 * time.Millisecond
)

// suspectedConflict is a refusal by the engine that no row explains. Another writer
// may have been in the way, but so may a trigger that will refuse every time.
type suspectedConflict struct{ error }

func (s suspectedConflict) Unwrap() error { return s.error }

// retries counts the tries of a run that have failed.
type retries struct{ failed, suspected int }

// after returns nil, after a pause, if a run that failed should start again.
// Otherwise it returns the error to report.
func (r *retries) after(ctx context.Context, failure error, repeatable bool) error {
	_, suspected := errors.AsType[suspectedConflict](failure)
	_, partial := errors.AsType[*PartialError](failure)
	r.failed++
	if suspected {
		r.suspected++
	}
	exhausted := r.failed == mostTries || !repeatable
	switch {
	case partial, !suspected && !errors.Is(failure, dialect.ErrConflict), suspected && (exhausted || r.suspected > 1):
		return failure
	case exhausted:
		return fmt.Errorf("%w; run it again, or when fewer others are writing to those rows", failure)
	}
	pause := firstPause << r.failed
	select {
	case <-time.After(pause/2 + rand.N(pause/2)): //nolint:gosec // it only keeps two runs out of step
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
