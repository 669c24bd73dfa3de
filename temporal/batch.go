package temporal

import (
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Batch is the workflow that works on some targets, each in an activity. If it is cancelled, it still returns what was done.
func Batch(ctx workflow.Context, b batch) (*batchResult, error) {
	ctx = withActivityOptions(ctx)
	result := &batchResult{Digests: map[string]string{}}
	if err := workflow.SetQueryHandler(ctx, statusQuery, func() (Report, error) { return result.Report, nil }); err != nil {
		return nil, err
	}
	pending := 0
	running := workflow.NewSelector(ctx)
	for _, t := range b.Targets {
		for ; pending >= b.Parallel; pending-- {
			running.Select(ctx)
		}
		if result.Report.Failed > b.MaxFailures || ctx.Err() != nil {
			break
		}
		pending++
		running.AddFuture(workflow.ExecuteActivity(ctx, workActivity, b.Task, t), func(done workflow.Future) {
			var o outcome
			err := done.Get(ctx, &o)
			if sdk.IsCanceledError(err) {
				return
			}
			if err != nil {
				o = outcomeOf(err)
			}
			result.record(t, o)
		})
	}
	for ; pending > 0; pending-- {
		running.Select(ctx)
	}
	return result, nil
}
