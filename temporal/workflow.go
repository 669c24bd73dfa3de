package temporal

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/request"
)

// heartbeatTimeout is how soon the work of a worker that has died goes to another.
const heartbeatTimeout = 15 * time.Second

func withActivityOptions(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 7 * 24 * time.Hour,
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &sdk.RetryPolicy{InitialInterval: time.Second, MaximumInterval: time.Minute, MaximumAttempts: 10},
	})
}

// runner is the state of a [Pipeline] workflow.
type runner struct {
	Status
	stages []stage
	// approved has, for a stage whose plan was shown, the digest for each target.
	approved map[int]map[string]string
	// batches and targets count those that have been started.
	batches, targets int
}

// Pipeline is the workflow that runs the stages of a pipeline in order.
func Pipeline(ctx workflow.Context, run Run) (*Status, error) {
	if run.Version != version {
		return nil, refusal(fmt.Sprintf("the run has version %d, and this worker reads version %d", run.Version, version))
	}
	ctx = withActivityOptions(ctx)
	r := &runner{Status: Status{Run: run}, approved: map[int]map[string]string{}}
	r.Run.Set = map[string]string{}
	maps.Copy(r.Run.Set, run.Set)
	if err := workflow.SetQueryHandler(ctx, statusQuery, func() (*Status, error) { return &r.Status, nil }); err != nil {
		return nil, err
	}
	if err := workflow.ExecuteActivity(ctx, checkActivity, r.Run).Get(ctx, &r.stages); err != nil {
		return nil, r.stop(ctx, "", err)
	}
	for position, s := range r.stages {
		// A resumed run shows again the plan of a stage that is not done.
		if position < run.From && s.Approves < run.From {
			continue
		}
		r.Run.From = max(r.Run.From, position)
		r.Stages = append(r.Stages, Report{Name: s.Name})
		err := r.runStage(ctx, position)
		if err != nil && s.OnFailure && ctx.Err() == nil {
			failure := actions{Task: r.task(position), Failure: messageOf(err)}
			err = errors.Join(err, workflow.ExecuteActivity(ctx, actActivity, failure).Get(ctx, nil))
		}
		r.report().Ended = true
		if err != nil {
			return nil, r.stop(ctx, "stage "+s.Name+": ", err)
		}
	}
	return &r.Status, nil
}

// stop returns the error that ends the run, with the status that it can be resumed from.
func (r *runner) stop(ctx workflow.Context, prefix string, err error) error {
	r.Question = nil
	r.Batch = ""
	if ctx.Err() != nil {
		return sdk.NewCanceledError(&r.Status)
	}
	return sdk.NewNonRetryableApplicationError(prefix+messageOf(err), refused, nil, &r.Status)
}

func (r *runner) report() *Report { return &r.Stages[len(r.Stages)-1] }

func (r *runner) task(position int) task { return task{Run: r.Run, Stage: position} }

func (r *runner) runStage(ctx workflow.Context, position int) error {
	switch s := r.stages[position]; {
	case s.Approves > 0:
		return r.approve(ctx, position)
	case s.Variable != "":
		return r.ask(ctx, position)
	}
	result, err := r.rollOut(ctx, r.task(position))
	if err != nil || len(result.Events) == 0 {
		return err
	}
	return workflow.ExecuteActivity(ctx, actActivity, actions{Task: r.task(position), Events: result.Events}).Get(ctx, nil)
}

// rollOut works on every target of a stage, wave by wave, until too many have failed.
func (r *runner) rollOut(ctx workflow.Context, work task) (*batchResult, error) {
	var f fleet
	if err := workflow.ExecuteActivity(ctx, listActivity, work).Get(ctx, &f); err != nil {
		return nil, err
	}
	r.targets += len(f.Targets)
	if r.targets > mostTargetsInRun {
		return nil, fmt.Errorf("the stages have over %s targets between them; divide them among several runs",
			names.Number(mostTargetsInRun))
	}
	work.Inputs = f.Inputs
	report := r.report()
	report.Targets = len(f.Targets)
	all := &batchResult{Digests: map[string]string{}}
	left := f.Targets
	for wave, size := range f.Waves {
		if wave > 0 && f.AskBetweenWaves {
			prompt := fmt.Sprintf("%s done, %s failed. Go on with wave %d of %d, of %s?",
				names.Count(report.Done, "target"), names.Number(report.Failed), wave+1, len(f.Waves), names.Count(size, "target"))
			name := request.WaveQuestion + strconv.Itoa(wave+1)
			if !r.confirm(ctx, Question{Name: name, Prompt: prompt}, r.Run.Set[name]) {
				return nil, fmt.Errorf("wave %d was declined, with %s not started", wave+1, names.Count(len(left), "target"))
			}
		}
		for ids := range slices.Chunk(left[:size], batchSize) {
			next := batch{Task: work, Parallel: f.Parallel, MaxFailures: f.MaxFailures - report.Failed}
			if err := r.runBatch(ctx, next, ids, all); err != nil {
				return nil, err
			}
			if report.Failed > f.MaxFailures {
				return nil, report.failure()
			}
		}
		left = left[size:]
	}
	return all, report.failure()
}

// runBatch adds what a child workflow did to the stage's report, and to all.
func (r *runner) runBatch(ctx workflow.Context, next batch, ids []string, all *batchResult) error {
	for _, id := range ids {
		t := target{ID: id}
		// There are no digests if no plan was shown, or if the source had nothing to read.
		if digests := r.approved[next.Task.Stage]; len(digests) > 0 && !next.Task.DryRun {
			t.Approved = digests[id]
			if t.Approved == "" {
				return errors.New("a target was not in the plan that was approved; resume the run to see the plan again")
			}
		}
		next.Targets = append(next.Targets, t)
	}
	r.batches++
	r.Batch = fmt.Sprint(workflow.GetInfo(ctx).WorkflowExecution.ID, "/batch-", r.batches)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: r.Batch, WaitForCancellation: true})
	var result batchResult
	err := workflow.ExecuteChildWorkflow(ctx, batchWorkflow, next).Get(ctx, &result)
	r.Batch = ""
	r.report().add(result.Report)
	maps.Copy(all.Digests, result.Digests)
	all.addEvents(result.Events)
	if len(all.Events) > mostEvents {
		return errTooManyEvents
	}
	return errors.Join(err, ctx.Err())
}
