package temporal

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// ask waits until the stage has an answer that will do.
func (r *runner) ask(ctx workflow.Context, position int) error {
	for {
		var question *Question
		if err := workflow.ExecuteActivity(ctx, askActivity, r.task(position)).Get(ctx, &question); err != nil || question == nil {
			return err
		}
		delete(r.Run.Set, question.Name)
		answer := r.await(ctx, *question)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.Run.Set[question.Name] = answer
	}
}

// approve shows what a later stage would do to each target, and holds it to that.
func (r *runner) approve(ctx workflow.Context, position int) error {
	s := r.stages[position]
	question := Question{Name: s.Variable}
	if !s.Answered {
		trial := r.task(s.Approves)
		trial.DryRun = true
		result, err := r.rollOut(ctx, trial)
		if err != nil {
			return err
		}
		r.approved[s.Approves] = result.Digests
	}
	if err := workflow.ExecuteActivity(ctx, askActivity, r.task(position)).Get(ctx, &question); err != nil {
		return err
	}
	if !r.confirm(ctx, question, r.Run.Set[s.Variable]) {
		return job.ErrDeclined
	}
	return nil
}

// confirm gets a yes or a no, unless one was given ahead.
func (r *runner) confirm(ctx workflow.Context, question Question, answer string) bool {
	question.Options = []string{"yes", "no"}
	for ctx.Err() == nil {
		value, err := row.To(schema.Type{Kind: schema.Boolean})(row.NewText(answer))
		if err == nil {
			return value.Bool()
		}
		if answer != "" {
			question.Problem = "the answer is yes or no"
		}
		answer = r.await(ctx, question)
	}
	return false
}

// await returns the answer to a question, or nothing if the run is cancelled. Answers that were sent before it was put do not count.
func (r *runner) await(ctx workflow.Context, question Question) string {
	answers := workflow.GetSignalChannel(ctx, answerSignal)
	for answers.Len() > 0 {
		answers.ReceiveAsync(new(Answer))
	}
	r.Question = &question
	defer func() { r.Question = nil }()
	var answer Answer
	next := workflow.NewSelector(ctx).
		AddReceive(answers, func(workflow.ReceiveChannel, bool) { answers.Receive(ctx, &answer) }).
		AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	for answer.Name != question.Name && ctx.Err() == nil {
		next.Select(ctx)
	}
	r.Answers++
	return strings.TrimSpace(answer.Value)
}
