package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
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

// checkTargets refuses the targets of a load that are plainly none. A name with no
// extension may be a folder that an earlier stage makes.
func (p *Pipeline) checkTargets(stage Stage) (problems error) {
	load, _ := stage.(Load)
	for _, target := range append([]string{load.Target}, load.Targets...) {
		if extension := filepath.Ext(target); strings.Contains(target, "://") || extension != "" && !strings.ContainsAny(extension, "*?]") {
			problems = errors.Join(problems, location.CheckTarget(p.path(target)))
		}
	}
	return problems
}

// checkEnvironment refuses the locations that are held in a variable that is not set.
func checkEnvironment(stage Stage) (problems error) {
	var locations []string
	if reads, ok := stage.(interface{ locations() []string }); ok {
		locations = reads.locations()
	}
	for _, place := range locations {
		if name, ok := strings.CutPrefix(place, "env:"); ok && resolved(place) == "" {
			problems = errors.Join(problems, fmt.Errorf("the environment variable %s is not set", name))
		}
	}
	return problems
}

func (e Extraction) locations() []string {
	files, _ := e.Source.(Files)
	command, _ := e.Source.(CommandSource)
	return slices.Concat(files.Path, command.File, []string{e.Schema})
}

func (l Load) locations() []string {
	return slices.Concat(l.Extraction.locations(), l.Targets, []string{l.Target})
}

func (f Fetch) locations() []string { return f.From }

// check finds the problems that need the pipeline's other stages.
func (p *Pipeline) check() (problems []settings.Problem) {
	report := func(position int, err error) {
		problems = append(problems, settings.Problem{Line: p.origin.nodes[position].Line, Message: err.Error()})
	}
	known := &variables{declared: slices.Collect(maps.Keys(p.origin.variables))}
	for i, entry := range p.Stages {
		_, found := p.origin.decode(i, known.checking)
		problems = append(problems, found...)
		if err := p.checkTargets(entry.Stage); err != nil {
			report(i, err)
		}
		if ask, ok := entry.Stage.(Ask); ok {
			known.declared = append(known.declared, ask.variable())
		}
		for _, event := range slices.Sorted(maps.Keys(entry.On)) {
			if events := p.origin.registry.Events; !slices.Contains(events, event) {
				report(i, fmt.Errorf("there is no event %q%s", event, cmp.Or(names.Hint(event, events), "; there are "+strings.Join(events, ", "))))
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
	known, stages := slices.Collect(maps.Keys(r.declared())), []string(nil)
	for _, entry := range r.pipeline.Stages {
		if ask, ok := entry.Stage.(Ask); ok {
			known = append(known, ask.variable())
		}
		stages = append(stages, entry.Name)
	}
	slices.Sort(known)
	for _, name := range slices.Sorted(maps.Keys(o.Set)) {
		if !slices.Contains(known, name) && r.pipeline.origin != nil && (!o.Resume || !strings.HasPrefix(name, appendedQuestion)) {
			problems = append(problems, fmt.Errorf("--set %s: the pipeline has no such variable or question%s", name, names.Hint(name, known)))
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
	if err := errors.Join(r.pipeline.checkTargets(entry.Stage), checkEnvironment(entry.Stage)); err != nil {
		return fmt.Errorf("stage %s: %w", entry.Name, err)
	}
	switch stage := entry.Stage.(type) {
	case Load:
		if stage.CommitEvery > 0 && r.state.Mode == dialect.Mirror {
			return fmt.Errorf("stage %s: %w", entry.Name, errMirrorInParts)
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
