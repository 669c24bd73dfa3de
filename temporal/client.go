package temporal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
)

// NewRun reads a pipeline file, and refuses one that cannot run on many machines. The name and the shared folder may be empty.
func NewRun(path, name, shared string, set map[string]string, registry *job.Registry) (run Run, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return run, err
	}
	if len(text) > longestFile {
		return run, fmt.Errorf("%s is longer than the %d KB that go with every activity; list many targets with targets_from",
			path, longestFile>>10)
	}
	run = Run{Version: version, File: filepath.Base(path), Text: string(text), Pipeline: name}
	run.Hosted = job.Hosted{ID: strings.ToLower(rand.Text()[:12]), Started: time.Now().UTC().Truncate(time.Microsecond), Set: set}
	if shared != "" {
		if run.Shared, err = filepath.Abs(shared); err != nil {
			return run, err
		}
		if run.Dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
			return run, err
		}
		if within, err := filepath.Rel(run.Shared, run.Dir); err != nil || !filepath.IsLocal(within) {
			return run, fmt.Errorf("paths start in the folder of %s, so it must be within the shared folder", path)
		}
	}
	p, err := run.pipeline(registry)
	if err != nil {
		return run, err
	}
	run.Pipeline = p.Name
	return run, errors.Join(run.checkSecrets(p), run.checkFiles(p.Stages))
}

// WorkflowID is the usual id of the run's workflow. While one run has it, no other starts.
func (r Run) WorkflowID() string { return r.File + "/" + r.Pipeline }

// Execution is the latest run with a workflow id.
type Execution struct {
	Client client.Client
	ID     string
}

// Start starts a run.
func (e Execution) Start(ctx context.Context, queue string, run Run) error {
	options := client.StartWorkflowOptions{ID: e.ID, TaskQueue: queue, WorkflowExecutionErrorWhenAlreadyStarted: true}
	_, err := e.Client.ExecuteWorkflow(ctx, options, pipelineWorkflow, run)
	if _, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); running {
		return fmt.Errorf("%s is running already; see it with status, or end it with cancel", e.ID)
	}
	return err
}

// Resumed returns the run that goes on from where this one failed or was cancelled. It keeps its id, so no append is repeated.
func (e Execution) Resumed(ctx context.Context, next Run) (Run, error) {
	status, ended, err := e.Status(ctx)
	switch {
	case status == nil:
		return next, fmt.Errorf("cannot resume: %w", err)
	case !ended || err == nil:
		return next, fmt.Errorf("cannot resume: %s has not failed", e.ID)
	case status.Run.Text != next.Text:
		return next, errors.New("cannot resume: the file has changed since the run began; run without --resume to start from the beginning")
	}
	run := status.Run
	run.Resumed = true
	run.Set = map[string]string{}
	maps.Copy(run.Set, status.Run.Set)
	for name, value := range next.Set {
		if earlier, decided := run.Set[name]; decided && earlier != value {
			return next, fmt.Errorf("cannot resume: %s is %q in this run", name, earlier)
		}
		run.Set[name] = value
	}
	return run, nil
}

// Status returns how far the run has come. With a status, an error is that with which the run ended.
func (e Execution) Status(ctx context.Context) (status *Status, ended bool, err error) {
	described, err := e.Client.DescribeWorkflow(ctx, e.ID, "")
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return nil, true, fmt.Errorf("there is no run %s", e.ID)
	} else if err != nil {
		return nil, false, err
	}
	if described.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return e.result(ctx)
	}
	if err := e.query(ctx, e.ID, &status); err != nil {
		return nil, false, fmt.Errorf("no worker has answered for %s: %w", e.ID, err)
	}
	var more Report
	// A batch that has just begun or ended is counted by the next query.
	if status.Batch != "" && e.query(ctx, status.Batch, &more) == nil {
		status.Stages[len(status.Stages)-1].add(more)
	}
	return status, false, nil
}

func (e Execution) query(ctx context.Context, id string, into any) error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	value, err := e.Client.QueryWorkflow(ctx, id, "", statusQuery)
	if err != nil {
		return err
	}
	return value.Get(into)
}

func (e Execution) result(ctx context.Context) (status *Status, ended bool, err error) {
	err = e.Client.GetWorkflow(ctx, e.ID, "").Get(ctx, &status)
	if failure, ok := errors.AsType[*sdk.ApplicationError](err); ok {
		_ = failure.Details(&status) // a run that could not begin has none
		return status, true, errors.New(failure.Message())
	}
	if cancelled, ok := errors.AsType[*sdk.CanceledError](err); ok {
		_ = cancelled.Details(&status)
		return status, true, errors.New("the run was cancelled")
	}
	_, ended = errors.AsType[*sdk.WorkflowExecutionError](err)
	return status, ended || err == nil, err
}

// Answer answers the question that the run waits for. It returns how many answers the run had taken before.
func (e Execution) Answer(ctx context.Context, answer Answer) (int, error) {
	status, _, err := e.Status(ctx)
	switch {
	case status == nil:
		return 0, err
	case status.Question == nil:
		return 0, fmt.Errorf("%s waits for no answer", e.ID)
	case status.Question.Name != answer.Name:
		return 0, fmt.Errorf("%s waits for %s, not for %s", e.ID, status.Question.Name, answer.Name)
	case location.HasPassword(answer.Value):
		return 0, errors.New("the answer holds a password, and " + useEnvironment)
	}
	return status.Answers, e.Client.SignalWorkflow(ctx, e.ID, "", answerSignal, answer)
}
