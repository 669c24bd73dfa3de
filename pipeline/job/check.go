package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// checkOrder calls report for each entry that does not fit with the others.
func checkOrder(entries []Entry, report func(position int, problem error)) {
	for i, entry := range entries {
		for _, earlier := range entries[:i] {
			if earlier.Name == entry.Name {
				report(i, fmt.Errorf("two stages are named %q", entry.Name))
			}
		}
		if ask, ok := entry.Stage.(Ask); ok && ask.Approve != "" {
			if _, err := ask.subject(entries[i:]); err != nil {
				report(i, err)
			}
		}
	}
}

// checkTargets is for the stages that write to their targets. One that reports may be given SQL.
func checkTargets(stage Stage, dir string) error {
	if !changesTarget(stage) {
		return nil
	}
	return request.CheckTargets(destinationsOf(stage), dir)
}

func destinationsOf(stage Stage) []string {
	if targeted, ok := stage.(request.Targeted); ok {
		return append([]string{targeted.Where().Target}, targeted.Where().Targets...)
	}
	return nil
}

// checkEnvironment refuses the locations that are held in a variable that is not set.
func (r *run) checkEnvironment(stage Stage) error {
	locations := destinationsOf(stage)
	if reads, ok := stage.(interface{ Locations() []string }); ok {
		locations = append(locations, reads.Locations()...)
	}
	var problems []error
	for _, place := range locations {
		r.variables.noteLocation(place)
		if location.InEnvironment(place) {
			_, err := location.Parse(place, "", location.Options{})
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// check finds the problems that need the pipeline's other stages.
func (p *Pipeline) check() (problems []settings.Problem) {
	report := func(position int, err error) {
		problems = append(problems, settings.Problem{Line: p.origin.nodes[position].Line, Message: err.Error()})
	}
	known := &variables{declared: slices.Collect(maps.Keys(p.origin.variables))}
	for i, entry := range p.Stages {
		_, found := p.origin.decode(i, known.checking)
		problems = append(problems, found...)
		if err := checkTargets(entry.Stage, p.Dir); err != nil {
			report(i, err)
		}
		if ask, ok := entry.Stage.(Ask); ok {
			known.declared = append(known.declared, ask.variable())
		}
		for _, event := range slices.Sorted(maps.Keys(entry.On)) {
			if events := p.origin.registry.Events; !slices.Contains(events, event) {
				hint := cmp.Or(names.Hint(event, events), "; there are "+strings.Join(events, ", "))
				report(i, fmt.Errorf("there is no event %q%s", event, hint))
			}
		}
	}
	checkOrder(p.Stages, report)
	return problems
}

func (r *run) checkOptions() error {
	o := &r.options
	problems := []error{(&schemasync.Options{Mode: o.Mode, Keys: o.Keys}).Validate()}
	if o.Resume && o.Restart {
		problems = append(problems, errors.New("--resume and --restart cannot go together"))
	}
	if o.DryRun && (o.Resume || o.State != "") {
		problems = append(problems, errors.New("--dry-run keeps no state, so it cannot go with --resume or --state"))
	}
	if _, err := location.LocalPath(o.State, ""); err != nil && o.State != "" {
		problems = append(problems, fmt.Errorf("--state: %w", err))
	}
	known := slices.Collect(maps.Keys(r.declared()))
	var stages []string
	for _, entry := range r.pipeline.Stages {
		if ask, ok := entry.Stage.(Ask); ok {
			known = append(known, ask.variable())
		}
		stages = append(stages, entry.Name)
	}
	slices.Sort(known)
	for _, name := range slices.Sorted(maps.Keys(o.Set)) {
		isOfStage := o.Resume && strings.HasPrefix(name, request.AppendedQuestion) || strings.HasPrefix(name, request.WaveQuestion)
		if !slices.Contains(known, name) && r.pipeline.origin != nil && !isOfStage {
			hint := names.Hint(name, known)
			problems = append(problems, fmt.Errorf("--set %s: the pipeline has no such variable or question%s", name, hint))
		}
	}
	if o.Only != "" && !slices.Contains(stages, o.Only) {
		problems = append(problems, fmt.Errorf("there is no stage %q; there are %s", o.Only, strings.Join(stages, ", ")))
	}
	checkOrder(r.pipeline.Stages, func(_ int, err error) { problems = append(problems, err) })
	return errors.Join(problems...)
}

// checkStage checks a stage with the values that are known before anything runs.
func (r *run) checkStage(position int) error {
	entry, err := r.entry(position, false)
	if err != nil {
		return err
	}
	if err := errors.Join(checkTargets(entry.Stage, r.pipeline.Dir), r.checkEnvironment(entry.Stage)); err != nil {
		return fmt.Errorf("stage %s: %w", entry.Name, err)
	}
	switch stage := entry.Stage.(type) {
	case Load:
		if err := stage.CheckMode(r.state.Mode); err != nil {
			return fmt.Errorf("stage %s: %w", entry.Name, err)
		}
	case Ask:
		// An empty option is one that waits for an earlier answer.
		if answer, given := r.state.Answers[stage.variable()]; given && !slices.Contains(stage.Options, "") {
			if _, err := stage.parse(answer); err != nil {
				return fmt.Errorf("--set %s: %w", stage.variable(), err)
			}
		}
	}
	return nil
}
