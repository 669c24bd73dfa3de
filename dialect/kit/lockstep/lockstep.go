// Package lockstep lets jobs that use one connection share their round trips.
//
// Each job is ordinary code that sends a statement and waits for its result. The
// jobs run one at a time, each until it has a statement to send, and then all those
// statements go to the server together. So a thousand small tables take about as
// many round trips as one, and no job needs a lock.
package lockstep

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/schemactl/schemactl/row"
)

// These two bound the memory of the jobs that are under way.
const (
	// MostJobs is how many run in step.
	MostJobs = 256
	// FewBytes is the [row.Footprint] of the rows that a job may hold while it waits.
	FewBytes = 256 << 10
)

// Request is a statement that waits for its turn.
type Request struct {
	SQL string
	// Parameters are in text form. A nil one is NULL.
	Parameters [][]byte
	// Each takes the rows of a query. It is nil for any other statement.
	Each func([]row.Value) error
	// Alone does the same with round trips of its own, and returns how many rows were written.
	Alone func() (int64, error)
	// RetryAlone is set if Alone can mend a failure of SQL, or explain it better.
	RetryAlone bool
	// OnlyValues is set if SQL has no text of the user's but for quoted names and values.
	OnlyValues bool

	// Done is set once Written and Err hold the outcome.
	Done    bool
	Written int64
	Err     error
}

// Queue gathers the requests of jobs. A nil queue runs each job and request by itself.
type Queue struct {
	// Send runs requests in order, in few round trips, and gives them their outcomes.
	// It may stop at any point. Unless one has failed, the rest are then run alone.
	Send func(ctx context.Context, requests []*Request)
	// running is the job whose requests wait, or nil if they do not.
	running *job
}

type job struct {
	resume func() (*Request, bool)
	stop   func()
	wait   func(*Request) bool
	// request is what the job waits for. It is nil before its start and after its end.
	request *Request
	err     error
}

var errStopped = errors.New("another job has failed")

// Do returns the outcome of a request. In a job, the other jobs run meanwhile.
func (q *Queue) Do(request *Request) (int64, error) {
	if !q.Waits() {
		return request.Alone()
	}
	if !q.running.wait(request) {
		return 0, errStopped
	}
	return request.Written, request.Err
}

// Waits reports whether [Queue.Do] would let other jobs run.
func (q *Queue) Waits() bool { return q != nil && q.running != nil }

// Apart runs a part of a job during which no other may run, such as one that has a source open.
func (q *Queue) Apart(part func() error) error {
	if !q.Waits() {
		return part()
	}
	paused := q.running
	q.running = nil
	defer func() { q.running = paused }()
	return part()
}

// Run runs jobs whose order is of no account, and stops them all at the first error.
func (q *Queue) Run(ctx context.Context, jobs []func() error) error {
	size := MostJobs
	if q == nil {
		size = 1
	}
	for some := range slices.Chunk(jobs, size) {
		run := some[0]
		if len(some) > 1 {
			run = func() error { return q.runInStep(ctx, some) }
		}
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) runInStep(ctx context.Context, work []func() error) error {
	jobs := make([]*job, len(work))
	for i := range work {
		jobs[i] = start(work[i])
	}
	defer func() {
		for _, j := range jobs {
			q.running = j
			j.stop()
		}
		q.running = nil
	}()
	for {
		var waiting []*Request
		for _, j := range jobs {
			if j.request == nil || j.request.Done {
				q.resume(j)
			}
			if j.err != nil {
				return j.err
			}
			if j.request != nil {
				waiting = append(waiting, j.request)
			}
		}
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.request == nil })
		if len(jobs) == 0 {
			return nil
		}
		q.send(ctx, waiting)
		for _, j := range jobs {
			if !hasFailed(j.request) {
				continue
			}
			// The server may now refuse everything, so this job's error is the one to report.
			if err := q.finish(j); err != nil {
				return err
			}
		}
	}
}

func start(work func() error) *job {
	j := &job{}
	j.resume, j.stop = iter.Pull(func(wait func(*Request) bool) {
		j.wait = wait
		j.err = work()
	})
	return j
}

// resume runs a job until it has another request, or ends.
func (q *Queue) resume(j *job) {
	q.running = j
	j.request, _ = j.resume()
	q.running = nil
}

// finish runs the rest of a job with no other.
func (q *Queue) finish(j *job) error {
	for q.resume(j); j.request != nil; q.resume(j) {
		j.request.runAlone()
	}
	return j.err
}

func (q *Queue) send(ctx context.Context, requests []*Request) {
	if len(requests) > 1 {
		q.Send(ctx, requests)
	}
	if slices.ContainsFunc(requests, hasFailed) {
		return
	}
	for _, request := range requests {
		if !request.Done {
			request.runAlone()
		}
		if hasFailed(request) {
			return
		}
	}
}

// Succeed marks the request as done.
func (r *Request) Succeed(written int64) {
	r.Written = written
	r.Done = true
}

// Fail marks the request as done, with an error.
func (r *Request) Fail(err error) {
	r.Err = err
	r.Done = true
}

func (r *Request) runAlone() {
	r.Written, r.Err = r.Alone()
	r.Done = true
}

func hasFailed(r *Request) bool { return r.Err != nil }
