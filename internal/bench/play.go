package main

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
)

// scenario is one row of the benchmark: a job and who does it.
type scenario struct {
	name, title string
	goal        goal
	contenders  job
}

// A job prepares the inputs of a row, and returns its contenders.
type job func(*lab) []contender

// role says what a contender's time is for.
type role int

const (
	// subject is judged against the fastest of the others.
	subject role = iota
	// peer is another program.
	peer
	// baseline is our own program on a simpler job, or another build of it on the same job.
	baseline
)

type contender struct {
	name string
	role role
	// rival, if set, names the one subject that is compared with this contender.
	rival string
	// needs are the programs that must be on PATH.
	needs []string
	// trial sets up one run, with a target of its own.
	trial func() trial
}

// trial is commands that are timed one after another, and a check of the
// result, which is given the last command's output.
type trial struct {
	commands []*exec.Cmd
	check    func(output string)
	// proxies count what the commands exchange with distant servers.
	proxies []*testdb.Proxy
	// served, if set, stops the clients that use the target meanwhile, and says what they met.
	served func() served
}

// outcome is what happened in a scenario.
type outcome struct {
	scenario
	err     error // nobody could start
	results []result
}

type result struct {
	contender
	times []time.Duration
	peak  int64
	// cpu, trips and bytes are those of the last run.
	cpu          time.Duration
	trips, bytes int64
	served       served
	err          error
}

func (r result) measured() bool { return r.err == nil && len(r.times) > 0 }

func (r result) median() time.Duration {
	sorted := slices.Sorted(slices.Values(r.times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// failed ignores what is not installed, and a peer's faults.
func (o outcome) failed() bool {
	broken := func(err error) bool { return err != nil && !errors.Is(err, errMissing) }
	return broken(o.err) || slices.ContainsFunc(o.results, func(r result) bool { return r.role != peer && broken(r.err) })
}

// play runs the contenders in turn, round after round, so that a slow spell of
// the machine falls on all of them.
func (l *lab) play(s scenario) outcome {
	l.logf("%s: %s", s.name, s.title)
	if l.baseline != "" {
		s = againstOtherBuild(s)
	}
	o := outcome{scenario: s}
	defer l.scope()()
	o.err = attempt(func() {
		for _, c := range s.contenders(l) {
			if c.role != peer || !l.ours {
				o.results = append(o.results, result{contender: c})
			}
		}
	})
	if o.err != nil {
		l.logf("  %v", o.err)
	}
	for round := range l.runs {
		for i := range o.results {
			if r := &o.results[i]; r.err == nil {
				if r.err = attempt(func() { l.runTrial(r, round == 0) }); r.err != nil {
					l.logf("  %s: %v", r.name, r.err)
				}
			}
		}
		if l.prepare {
			break
		}
	}
	return o
}

func (l *lab) runTrial(r *result, check bool) {
	must(l.ctx.Err())
	for _, program := range r.needs {
		if _, err := exec.LookPath(program); err != nil {
			must(fmt.Errorf("%s is %w", program, errMissing))
		}
	}
	defer l.scope()()
	t := r.trial()
	if l.prepare {
		return
	}
	var total, last sample
	for _, cmd := range t.commands {
		last = l.time(cmd)
		total.wall += last.wall
		total.cpu += last.cpu
		total.peak = max(total.peak, last.peak)
	}
	l.logf("  %-44s %9s %8s", r.name, seconds(total.wall), megabytes(total.peak))
	r.times = append(r.times, total.wall)
	r.peak = max(r.peak, total.peak)
	r.cpu = total.cpu
	r.trips, r.bytes = 0, 0
	for _, proxy := range t.proxies {
		r.trips += proxy.RoundTrips()
		r.bytes += proxy.Bytes()
	}
	if t.served != nil {
		met := t.served()
		l.logf("  %s", met)
		r.served = r.served.worst(met)
	}
	if check {
		t.check(last.output)
	}
}

var errMissing = errors.New("not installed")

// failure ends a trial from any depth, as testing.T.Fatal ends a test.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

// attempt returns the error that work gave to must.
func attempt(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}
