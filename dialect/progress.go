package dialect

import "context"

type progressKey struct{}

// WithProgress returns a context under which a long statement tells report how much of it is done, from 0 to 1.
func WithProgress(ctx context.Context, report func(done float64)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// ReportProgress is how a backend tells the function of [WithProgress], if there is one.
func ReportProgress(ctx context.Context, done float64) {
	if report, ok := ctx.Value(progressKey{}).(func(float64)); ok {
		report(done)
	}
}
