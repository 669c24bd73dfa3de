package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/request"
)

// An approval remembers the plan that it showed: a hash of all that was shown, and
// for each target the digest of every change, to which the later stage is held.
const (
	planKey      = "plan"
	digestPrefix = "digest "
)

func changesTarget(stage Stage) bool {
	operation, ok := stage.(request.Operation)
	return ok && operation.Describe().Effect == request.ChangesTarget
}

// subject returns the position among the entries of the stage to approve.
func (a Ask) subject(entries []Entry) (int, error) {
	var candidates []string
	for i, entry := range entries {
		if !changesTarget(entry.Stage) {
			continue
		}
		if entry.Name == a.Approve {
			return i, nil
		}
		candidates = append(candidates, entry.Name)
	}
	return 0, fmt.Errorf("no later load, sync or apply stage is named %q%s", a.Approve, names.Hint(a.Approve, candidates))
}

func (a Ask) subjectAttempt(r *run) (*attempt, error) {
	position, err := a.subject(r.pipeline.Stages)
	if err != nil {
		return nil, err
	}
	return r.attempt(position), nil
}

// Inputs implements [Inputter]: a plan holds only for the files that it was made from.
func (a Ask) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	if a.Approve == "" {
		return nil, nil
	}
	subject, err := a.subjectAttempt(attemptOf(s).run)
	if err != nil {
		return nil, err
	}
	return subject.inputs(ctx)
}

// showPlan puts a dry run in the question and remembers it. It reports whether that is the plan that was shown before.
func (a Ask) showPlan(ctx context.Context, asking *attempt, q *Question) (same bool, err error) {
	r := asking.run
	subject, err := a.subjectAttempt(r)
	if err != nil {
		return false, err
	}
	entry, err := r.entry(subject.position, true)
	if err != nil {
		return false, err
	}
	subject.session.DryRun = true
	if err := entry.Stage.Run(ctx, subject.session); err != nil {
		return false, r.present(entry.Stage, err)
	}
	q.Plans = r.variables.hideInReport(subject.session.Report).Loads
	q.Prompt = asking.Shown(cmp.Or(a.Prompt, "Go ahead with "+a.Approve+"?"))
	q.Default = "no"
	memory := map[string]string{}
	hash := sha256.New()
	for _, plan := range q.Plans {
		// The target's name is left out, as it depends on where the command is run from.
		if err := json.NewEncoder(hash).Encode(plan.Result); err != nil {
			return false, err
		}
		if plan.Result != nil {
			memory[digestPrefix+plan.ID] = plan.Result.Digest
		}
	}
	memory[planKey] = fmt.Sprintf("%x", hash.Sum(nil))
	err = r.change(func() {
		before := asking.saved.Memory
		same = maps.Equal(before, memory) || len(before) == 1 && before[planKey] == memory[planKey] // an older state has no digests
		asking.saved.Memory = memory
	})
	return same, err
}

// shownDigests returns nil if the approval was given ahead, with no plan shown.
func shownDigests(memory map[string]string) map[string]string {
	if memory[planKey] == "" {
		return nil
	}
	digests := map[string]string{}
	for key, digest := range memory {
		if target, ok := strings.CutPrefix(key, digestPrefix); ok {
			digests[target] = digest
		}
	}
	if len(digests) == 0 && len(memory) == 1 { // an older state, or a source with nothing to read
		return nil
	}
	return digests
}

// approvalOf returns the position of the ask that has had a stage's plan approved, or -1.
func (r *run) approvalOf(stage string) int {
	for i, entry := range slices.Backward(r.pipeline.Stages) {
		if ask, ok := entry.Stage.(Ask); ok && ask.Approve == stage && r.state.Values[ask.variable()] == "true" {
			return i
		}
	}
	return -1
}

// withdrawApproval has a resumed run show the stage's plan, as it is now, and ask again.
func (r *run) withdrawApproval(stage string) {
	if position := r.approvalOf(stage); position >= 0 {
		r.state.Stages[position].Done = false
		delete(r.state.Values, r.pipeline.Stages[position].Stage.(Ask).variable())
	}
}
