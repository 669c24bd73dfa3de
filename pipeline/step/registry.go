package step

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/schema"
)

// Registry holds the steps that a file may name. Each use gets a copy of the
// value, whose exported fields are its settings, in snake case.
type Registry map[string]Step

// Builtin returns a new registry of the built-in steps.
func Builtin() Registry {
	return Registry{
		"rename": Rename{}, "select": Select{}, "trim": Trim{}, "case": Case{}, "replace": Replace{}, "map": Map{},
		"cast": Cast{}, "convert": Convert{}, "compute": Compute{}, "filter": Filter{},
		"assert": Assert{}, "split": Split{}, "unpivot": Unpivot{},
		"dedupe": Dedupe{}, "group": Group{}, "lookup": Lookup{}, "http": HTTP{}, "mask": Mask{}, "upsert": Upsert{},
	}
}

// declared returns the steps that a table's schema names. A schema is data, so
// they must be pure.
func (r Registry) declared(table *schema.Table) ([]Step, error) {
	var steps []Step
	var problems []error
	for i, entry := range table.Steps {
		place := fmt.Sprintf("%s: pre_commit_pipeline, step %d", table.ID(), i+1)
		s, err := r.decode(entry)
		if err == nil && !isPure(s) {
			err = fmt.Errorf("this %s step reaches outside the workbook, so only a pipeline file may have it", entry.Name)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", place, err))
		}
		steps = append(steps, Labelled(place+": "+entry.Name, s))
	}
	return steps, errors.Join(problems...)
}

func (r Registry) decode(entry schema.Step) (Step, error) {
	if r[entry.Name] == nil {
		return nil, fmt.Errorf("there is no step %q%s", entry.Name, names.Hint(entry.Name, slices.Sorted(maps.Keys(r))))
	}
	node, err := settings.FromJSON(entry.Settings)
	if err != nil {
		return nil, err
	}
	var decoder settings.Decoder
	s := decoder.Fill(node, entry.Name, r[entry.Name]).(Step)
	var problems []error
	for _, problem := range decoder.Problems {
		problems = append(problems, errors.New(problem.Message))
	}
	return s, errors.Join(problems...)
}

// Labelled returns the step with a label that starts its errors, such as its
// place in a file.
func Labelled(label string, s Step) Step { return labelled{s, label} }

type labelled struct {
	step  Step
	label string
}

func (l labelled) Plan(ctx context.Context, t *Table) (Transform, error) { return l.step.Plan(ctx, t) }
func (l labelled) Validate() error                                       { return validate(l.step) }
func (l labelled) Pure() bool                                            { return isPure(l.step) }

func labelOf(s Step, table string, position int) string {
	if l, ok := s.(labelled); ok {
		return l.label
	}
	label := fmt.Sprintf("%s: step %d", table, position+1)
	if s != nil {
		label += ": " + settings.NameOf(s)
	}
	return label
}
