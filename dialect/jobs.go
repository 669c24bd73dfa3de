package dialect

import "context"

// DefaultJobs is how many connections to one server may carry rows at once, unless [WithJobs] says otherwise.
const DefaultJobs = 3

type jobsKey struct{}

// WithJobs returns a context under which so many connections to one server may carry rows at once. Zero changes nothing.
func WithJobs(ctx context.Context, jobs int) context.Context {
	if jobs <= 0 {
		return ctx
	}
	return context.WithValue(ctx, jobsKey{}, jobs)
}

// Jobs is how a source or a backend learns the number of [WithJobs].
func Jobs(ctx context.Context) int {
	if jobs, ok := ctx.Value(jobsKey{}).(int); ok {
		return jobs
	}
	return DefaultJobs
}
