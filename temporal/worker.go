package temporal

import (
	"io"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/schemactl/schemactl/pipeline/job"
)

// heartbeatInterval is also about how long a cancellation takes to arrive.
const heartbeatInterval = time.Second

// WorkerOptions adjust a worker.
type WorkerOptions struct {
	Queue string
	// Slots is how many targets it works on at once.
	Slots int
	// Registry holds what a file may name.
	Registry *job.Registry
	// Log takes what may hold rows: whole errors, reports, and the output of commands.
	Log io.Writer
}

// NewWorker returns a worker for runs of pipelines, which the caller starts.
func NewWorker(c client.Client, options WorkerOptions) worker.Worker {
	w := worker.New(c, options.Queue, worker.Options{
		MaxConcurrentActivityExecutionSize: options.Slots,
		MaxHeartbeatThrottleInterval:       heartbeatInterval,
		DisableEagerActivities:             true, // they would all go to the worker that has the workflow
		WorkerStopTimeout:                  heartbeatTimeout,
	})
	RegisterWorkflows(w)
	a := &activities{registry: options.Registry, log: options.Log}
	w.RegisterActivityWithOptions(a.check, activity.RegisterOptions{Name: checkActivity})
	w.RegisterActivityWithOptions(a.list, activity.RegisterOptions{Name: listActivity})
	w.RegisterActivityWithOptions(a.work, activity.RegisterOptions{Name: workActivity})
	w.RegisterActivityWithOptions(a.ask, activity.RegisterOptions{Name: askActivity})
	w.RegisterActivityWithOptions(a.act, activity.RegisterOptions{Name: actActivity})
	return w
}

// Workflows is a worker, or a replayer of histories.
type Workflows interface {
	RegisterWorkflowWithOptions(w any, options workflow.RegisterOptions)
}

// RegisterWorkflows adds the workflows alone.
func RegisterWorkflows(to Workflows) {
	to.RegisterWorkflowWithOptions(Pipeline, workflow.RegisterOptions{Name: pipelineWorkflow})
	to.RegisterWorkflowWithOptions(Batch, workflow.RegisterOptions{Name: batchWorkflow})
}
