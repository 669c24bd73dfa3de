// Package temporal runs a pipeline file on Temporal, on the code of a local run. Only
// the program schemactl-temporal imports it.
//
// A run is the workflow [Pipeline]. It hands each stage's targets, some hundreds at a
// time, to child workflows, in which every target is an activity. All that passes
// through Temporal is declared in this file, and none of it may hold a row or a secret.
package temporal

import (
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
)

// The names that Temporal knows things by. Stored histories depend on them.
const (
	// DefaultQueue is the task queue, unless another is given.
	DefaultQueue = "schemactl"

	pipelineWorkflow = "schemactl.pipeline"
	batchWorkflow    = "schemactl.batch"
	checkActivity    = "schemactl.check"
	listActivity     = "schemactl.list"
	workActivity     = "schemactl.work"
	askActivity      = "schemactl.ask"
	actActivity      = "schemactl.act"
	answerSignal     = "answer"
	statusQuery      = "status"
)

// version is that of the types in this file.
const version = 1

// These keep a run within Temporal's limits: 2 MB a payload, 2,000 pending activities, and 51,200 events or 50 MB a history.
const (
	longestFile = 32 << 10
	// batchSize is the targets of one child workflow, and so the most that are worked on at once.
	batchSize = 500
	// A stage's targets are listed in one payload, and a run's all pass through its own history.
	mostTargets      = 50_000
	mostTargetsInRun = 100_000
	mostEvents       = 2000
	// A report has so many groups, each with a text of this length and so many names.
	mostGroups  = 30
	longestText = 2000
	mostNames   = 5
)

// Run is what a run is started with.
type Run struct {
	Version int `json:"version"`
	// File is the name of the pipeline file, and Text all that is in it.
	File     string `json:"file"`
	Text     string `json:"text"`
	Pipeline string `json:"pipeline"`
	// Shared is the folder that every worker has, or is empty. Dir is where relative paths start.
	Shared string `json:"shared,omitempty"`
	Dir    string `json:"dir,omitempty"`
	job.Hosted
	// Resumed is set for a run that goes on after a failure, from the stage at From.
	Resumed bool `json:"resumed,omitempty"`
	From    int  `json:"from,omitempty"`
}

// stage is what the workflow needs to know of one.
type stage struct {
	Name string `json:"name"`
	// Variable is set for an ask. For an approval, Approves is the position of its subject, which is never 0.
	Variable string `json:"variable,omitempty"`
	Approves int    `json:"approves,omitempty"`
	// Answered is set for an approval that was given ahead, with no plan shown.
	Answered  bool `json:"answered,omitempty"`
	OnFailure bool `json:"on_failure,omitempty"`
}

// task is a stage of a run.
type task struct {
	Run   Run `json:"run"`
	Stage int `json:"stage"`
	// Inputs is a digest of the files that the stage reads, which every worker must find the same.
	Inputs string `json:"inputs,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// fleet is the targets of a stage, and how they are worked through.
type fleet struct {
	// Targets holds their ids. A stage with no choice of targets has the one id "".
	Targets         []string `json:"targets"`
	Inputs          string   `json:"inputs"`
	Waves           []int    `json:"waves"`
	AskBetweenWaves bool     `json:"ask_between_waves,omitempty"`
	Parallel        int      `json:"parallel"`
	MaxFailures     int      `json:"max_failures"`
}

// target is one of a fleet, with the digest of the plan that was approved for it, if one had to be.
type target struct {
	ID       string `json:"id"`
	Approved string `json:"approved,omitempty"`
}

// batch is the input of a child workflow.
type batch struct {
	Task     task     `json:"task"`
	Targets  []target `json:"targets"`
	Parallel int      `json:"parallel"`
	// MaxFailures is what is left of the fleet's.
	MaxFailures int `json:"max_failures"`
}

// outcome is what became of one target. That of a failure is in its error.
type outcome struct {
	Target string `json:"target,omitempty"`
	// Text is the same for targets with the same plan, or the same failure.
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	Rows
	Digest string       `json:"digest,omitempty"`
	Events []step.Event `json:"events,omitempty"`
}

// Rows counts what a load did.
type Rows struct {
	Inserted int64 `json:"inserted,omitempty"`
	Updated  int64 `json:"updated,omitempty"`
	Deleted  int64 `json:"deleted,omitempty"`
}

// Group is targets that had one outcome.
type Group struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	Count  int    `json:"count"`
	// Names has the first few.
	Names []string `json:"names,omitempty"`
	Rows
}

// Report is how far a stage has come.
type Report struct {
	Name    string  `json:"name,omitempty"`
	Targets int     `json:"targets"`
	Done    int     `json:"done"`
	Failed  int     `json:"failed"`
	Groups  []Group `json:"groups,omitempty"`
	// Ended is set once nothing more will happen in the stage.
	Ended bool `json:"ended,omitempty"`
}

// batchResult is the result of a child workflow.
type batchResult struct {
	Report Report `json:"report"`
	// Digests has that of each target's plan, after a dry run.
	Digests map[string]string `json:"digests,omitempty"`
	Events  []step.Event      `json:"events,omitempty"`
}

// actions is the input of the activity that handles a stage's events, or its failure.
type actions struct {
	Task    task         `json:"task"`
	Events  []step.Event `json:"events,omitempty"`
	Failure string       `json:"failure,omitempty"`
}

// Question is what a run waits for.
type Question struct {
	Name    string   `json:"name"`
	Prompt  string   `json:"prompt"`
	Options []string `json:"options,omitempty"`
	// Problem says why the last answer would not do.
	Problem string `json:"problem,omitempty"`
}

// Answer is the signal that answers a [Question].
type Answer struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Status is the answer to a query, and a run's result.
type Status struct {
	// Run has the answers so far, and in From the stage that is under way.
	Run      Run       `json:"run"`
	Stages   []Report  `json:"stages"`
	Question *Question `json:"question,omitempty"`
	// Answers counts those that have been taken.
	Answers int `json:"answers"`
	// Batch is the child workflow at work, whose targets the last stage does not count yet.
	Batch string `json:"batch,omitempty"`
}
