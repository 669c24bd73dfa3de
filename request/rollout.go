package request

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	defaultParallel = 4
	// WaveQuestion starts the names of the questions between waves. No variable has a dot.
	WaveQuestion = "wave."
)

// ErrWaiting marks the error of a [Run] that waits for an answer.
var ErrWaiting = errors.New("the run waits for an answer")

// Wave is the size of one wave of a rollout: a number of targets, or a percentage of them all.
type Wave struct {
	Targets int
	Percent float64
}

// UnmarshalText reads 25 or 10%.
func (w *Wave) UnmarshalText(text []byte) (err error) {
	*w = Wave{}
	if number, isShare := strings.CutSuffix(string(text), "%"); isShare {
		w.Percent, err = strconv.ParseFloat(strings.TrimSpace(number), 64)
	} else {
		w.Targets, err = strconv.Atoi(number)
	}
	if valid := w.Targets > 0 || w.Percent > 0 && w.Percent <= 100; err != nil || !valid {
		return errors.New("a wave is a number of targets, such as 25, or a share of them, such as 10%")
	}
	return nil
}

// MarshalText writes what UnmarshalText reads.
func (w Wave) MarshalText() ([]byte, error) {
	if w.Percent > 0 {
		return fmt.Appendf(nil, "%g%%", w.Percent), nil
	}
	return strconv.AppendInt(nil, int64(w.Targets), 10), nil
}

// WaveSizes divides so many targets into waves, of which none is empty.
func (f Fleet) WaveSizes(targets int) []int {
	var sizes []int
	left := targets
	for _, wave := range f.Waves {
		size := min(max(wave.Targets, int(math.Ceil(wave.Percent*float64(targets)/100))), left)
		if size > 0 {
			sizes = append(sizes, size)
			left -= size
		}
	}
	if left > 0 {
		sizes = append(sizes, left)
	}
	return sizes
}

// FailureLimit is how many targets may fail before no more are started.
func (f Fleet) FailureLimit() int {
	switch {
	case f.MaxFailures != nil:
		return *f.MaxFailures
	case len(f.Waves) > 0:
		return 0
	default:
		return math.MaxInt
	}
}

// allAtOnce is for a run that changes nothing, and so has no reason to stop.
func (f Fleet) allAtOnce() Fleet { return Fleet{Parallel: f.Parallel} }

// TargetID stands for a target in a run's state, wherever the run is started from.
func (s *Session) TargetID(target location.Place) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.Shown(target.Name)+target.Tenant)))
}

// rollout is a request at work on its targets.
type rollout struct {
	Fleet
	session *Session
	targets []location.Place
	do      func(location.Place, *TargetResult) error

	outcomes []TargetResult
	failures []error

	// mutex guards the rest.
	mutex            sync.Mutex
	finished, failed int
	plans            sharedPlans
}

// each works on every target, wave by wave, until too many have failed.
func (d Destination) each(ctx context.Context, s *Session, targets []location.Place, do func(location.Place, *TargetResult) error) error {
	r := &rollout{Fleet: d.Fleet, session: s, targets: targets, do: do, failures: make([]error, len(targets))}
	for _, target := range targets {
		r.outcomes = append(r.outcomes, TargetResult{
			Target: s.Shown(target.String()), Status: NotStarted, ID: s.TargetID(target), tenant: target.Tenant, filled: target.Filled,
		})
	}
	stop := r.run(ctx)
	s.Report.Loads = append(s.Report.Loads, r.outcomes...)
	if len(targets) == 1 {
		return cmp.Or(r.failures[0], stop)
	}
	return errors.Join(append(groupFailures(r.outcomes, r.failures), stop)...)
}

// run returns why it left targets out, if it did.
func (r *rollout) run(ctx context.Context) error {
	if r.AskBetweenWaves && !r.session.inPipeline() && r.session.Ask == nil {
		return errors.New("--ask-between-waves needs a terminal; a pipeline can wait for the answer instead")
	}
	start := 0
	sizes := r.WaveSizes(len(r.targets))
	for i, size := range sizes {
		if i > 0 && r.AskBetweenWaves {
			if err := r.askForWave(ctx, i+1, len(sizes), size); err != nil {
				return err
			}
		}
		r.runWave(ctx, start, start+size)
		start += size
		if left := len(r.targets) - r.finished; left > 0 && (r.failed > r.FailureLimit() || ctx.Err() != nil) {
			stopped := fmt.Errorf("the rollout stopped with %s not started, since %s failed and --max-failures is %d",
				names.Count(left, "target"), names.Number(r.failed), r.FailureLimit())
			return cmp.Or(ctx.Err(), stopped)
		}
		if errors.Is(errors.Join(r.failures[start-size:start]...), ErrWaiting) {
			break
		}
	}
	return nil
}

func (r *rollout) runWave(ctx context.Context, from, to int) {
	var workers sync.WaitGroup
	next := from
	take := func() (int, bool) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		next++
		// A lone target is tried even if the run is interrupted, and reports that itself.
		return next - 1, next <= to && r.failed <= r.FailureLimit() && (ctx.Err() == nil || len(r.targets) == 1)
	}
	for range min(cmp.Or(r.Parallel, defaultParallel), to-from) {
		workers.Go(func() {
			for at, more := take(); more; at, more = take() {
				r.runOne(at)
			}
		})
	}
	workers.Wait()
}

func (r *rollout) runOne(at int) {
	outcome := &r.outcomes[at]
	outcome.Status = Done
	err := r.do(r.targets[at], outcome)
	r.failures[at] = err
	if errors.Is(err, ErrWaiting) {
		outcome.Status = Waiting
	} else if err != nil {
		outcome.Status = Failed
		outcome.Error = r.session.Shown(err.Error())
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.finished++
	if outcome.Status == Failed {
		r.failed++
	}
	if total := len(r.targets); total > 1 {
		r.plans.share(outcome)
		r.session.progress(schemasync.Progress{Doing: fmt.Sprintf("%s of %s", names.Number(r.finished), names.Count(total, "target"))})
	}
}

// askForWave asks once in a run, however often that is resumed.
func (r *rollout) askForWave(ctx context.Context, wave, waves, size int) error {
	s := r.session
	name := WaveQuestion + strconv.Itoa(wave)
	if s.Recall(name) != "" {
		return nil
	}
	ask := s.Ask
	if s.inPipeline() {
		ask = s.Run.Ask
	}
	prompt := fmt.Sprintf("%s done, %s failed. Go on with wave %d of %d, of %s?",
		names.Count(r.finished-r.failed, "target"), names.Number(r.failed), wave, waves, names.Count(size, "target"))
	yes, err := ask(ctx, name, prompt)
	if err != nil {
		return err
	}
	if !yes {
		return fmt.Errorf("wave %d was declined, with %s not started", wave, names.Count(len(r.targets)-r.finished, "target"))
	}
	return s.Remember(name, "yes")
}
