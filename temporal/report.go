package temporal

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/pipeline/step"
)

var errTooManyEvents = fmt.Errorf("the stage has actions for over %s files, which is too many for one run", names.Number(mostEvents))

func (b *batchResult) record(t target, o outcome) {
	group := Group{Text: o.Text, Failed: o.Failed, Count: 1, Rows: o.Rows}
	if o.Target != "" {
		group.Names = []string{o.Target}
	}
	b.Report.add(Report{Groups: []Group{group}})
	if o.Digest != "" {
		b.Digests[t.ID] = o.Digest
	}
	b.addEvents(o.Events)
}

// addEvents leaves out those that are there already, as every target reads the same files.
func (b *batchResult) addEvents(events []step.Event) {
	for _, event := range events {
		if !slices.ContainsFunc(b.Events, func(known step.Event) bool { return known.Name == event.Name && known.File == event.File }) {
			b.Events = append(b.Events, event)
		}
	}
}

// add counts the targets of another report.
func (r *Report) add(other Report) {
	for _, group := range other.Groups {
		if group.Failed {
			r.Failed += group.Count
		} else {
			r.Done += group.Count
		}
		isAlike := func(known Group) bool { return known.Text == group.Text && known.Failed == group.Failed }
		if len(r.Groups) >= mostGroups && !slices.ContainsFunc(r.Groups, isAlike) {
			group.Text = "other outcomes than those above, which the workers' logs show"
		}
		at := slices.IndexFunc(r.Groups, isAlike)
		if at < 0 {
			at = len(r.Groups)
			r.Groups = append(r.Groups, Group{Text: group.Text, Failed: group.Failed})
		}
		sum := &r.Groups[at]
		sum.Count += group.Count
		sum.Names = append(sum.Names, group.Names[:min(len(group.Names), mostNames-len(sum.Names))]...)
		sum.Inserted += group.Inserted
		sum.Updated += group.Updated
		sum.Deleted += group.Deleted
	}
}

// failure is the error of a stage whose work has ended, or nil.
func (r *Report) failure() error {
	switch left := r.Targets - r.Done - r.Failed; {
	case r.Failed == 0:
		return nil
	case r.Targets == 1:
		return errors.New(r.Groups[0].Text)
	case left > 0:
		return fmt.Errorf("the rollout stopped with %s not started, since %s failed", names.Count(left, "target"), names.Number(r.Failed))
	default:
		return fmt.Errorf("%s of %s failed", names.Number(r.Failed), names.Count(r.Targets, "target"))
	}
}

func (r *Report) headline() string {
	if r.Targets < 2 {
		return "== " + names.Printable(r.Name)
	}
	return fmt.Sprintf("== %s: %s of %s done, %s failed", names.Printable(r.Name), names.Number(r.Done),
		names.Count(r.Targets, "target"), names.Number(r.Failed))
}

func (r *Report) print(to io.Writer) {
	fmt.Fprintln(to, r.headline())
	for _, group := range r.Groups {
		label := strings.Join(group.Names, ", ")
		if more := group.Count - len(group.Names); more > 0 && label != "" {
			label += " and " + names.Number(more) + " more"
		}
		if group.Failed {
			label = strings.TrimSpace(label + " failed")
		}
		text := group.Text
		if group.Rows != (Rows{}) {
			text += fmt.Sprintf("\n%s inserted, %s updated, %s deleted", names.Count(group.Inserted, "row"),
				names.Number(group.Updated), names.Number(group.Deleted))
		}
		if label != "" {
			fmt.Fprintln(to, names.Printable(label)+":")
		}
		for line := range strings.Lines(text) {
			fmt.Fprintln(to, "  "+names.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
}
