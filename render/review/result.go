package review

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// listed is how many lines of each list a finished run shows.
const listed = 25

// Result writes what a run did to the target of this name. For a dry run it
// writes the whole plan, and samples of the rows.
func Result(w io.Writer, result *schemasync.Result, target string, style Style) error {
	p := printer{bufio.NewWriter(w), style}
	state, most := applied, listed
	if result.DryRun {
		state, most = tried, 0
		p.groups(result.Plan)
	} else {
		p.changes(result.Plan)
	}
	sections := remarks(result.Plan, state)
	p.counts(result)
	for _, table := range result.Tables {
		p.samples(table)
	}
	if len(result.Skipped) > 0 {
		sections = append(sections, section{"Not in the schema, and skipped", result.Skipped})
	}
	p.sections(sections, most)
	fmt.Fprintln(p, p.paint(bold, outcome(result, target)))
	return p.Flush()
}

func (p printer) changes(plan *schemasync.Plan) {
	if len(plan.Changes) == 0 {
		return
	}
	fmt.Fprintln(p, p.paint(bold, "Schema:"))
	for _, change := range plan.Changes[:min(listed, len(plan.Changes))] {
		p.change(markOf(change), schemasync.Describe(change))
	}
	if more := len(plan.Changes) - listed; more > 0 {
		fmt.Fprintf(p, "  ... and %s more, which --json lists\n", names.Number(more))
	}
	fmt.Fprintln(p)
}

func (p printer) counts(result *schemasync.Result) {
	if len(result.Tables) == 0 {
		return
	}
	lines := [][]string{{"Table", "Inserted", "Updated", "Unchanged", "Deleted", "Rejected"}}
	if result.DryRun {
		lines[0] = []string{"Table", "To insert", "To update", "Unchanged", "To delete", "To reject"}
	}
	if !slices.ContainsFunc(result.Tables, func(t schemasync.TableResult) bool { return t.Rejected > 0 }) {
		lines[0] = lines[0][:5]
	}
	widths := make([]int, len(lines[0]))
	for _, t := range result.Tables {
		lines = append(lines, []string{
			names.Printable(t.Name), names.Number(t.Inserted), names.Number(t.Updated), names.Number(t.Unchanged),
			names.Number(t.Deleted), names.Number(t.Rejected),
		})
	}
	for _, line := range lines {
		for i := range widths {
			widths[i] = max(widths[i], uniseg.StringWidth(line[i]))
		}
	}
	color := bold
	for _, line := range lines {
		text := line[0] + strings.Repeat(" ", widths[0]-uniseg.StringWidth(line[0]))
		for i := 1; i < len(widths); i++ {
			text += fmt.Sprintf("  %*s", widths[i], line[i])
		}
		fmt.Fprintln(p, p.paint(color, text))
		color = ""
	}
	fmt.Fprintln(p)
}

func (p printer) samples(table schemasync.TableResult) {
	if len(table.Samples) == 0 {
		return
	}
	fmt.Fprintln(p, p.paint(bold, "Some rows of "+table.Name+":"))
	for _, sample := range table.Samples {
		mark := map[string]string{"insert": added, "update": changed, "delete": dropped}[sample.Action]
		p.change(mark, describeSample(sample))
	}
	fmt.Fprintln(p)
}

func describeSample(sample dialect.Sample) string {
	cells := make([]string, len(sample.Cells))
	for i, cell := range sample.Cells {
		cells[i] = cell.Column + "=" + cell.New
		if cell.Old != "" {
			cells[i] = cell.Column + " " + cell.Old + " -> " + cell.New
		}
	}
	if sample.Key == "" || len(cells) == 0 {
		return sample.Key + strings.Join(cells, ", ")
	}
	return sample.Key + ": " + strings.Join(cells, ", ")
}

func outcome(result *schemasync.Result, target string) string {
	var inserted, updated, deleted, rejected int64
	for _, t := range result.Tables {
		inserted, updated, deleted, rejected = inserted+t.Inserted, updated+t.Updated, deleted+t.Deleted, rejected+t.Rejected
	}
	var parts []string
	if changes := len(result.Plan.Changes); changes > 0 {
		parts = append(parts, names.Count(changes, "schema change"))
	}
	for i, count := range []int64{inserted, updated, deleted, rejected} {
		verbs := []string{"inserted", "updated", "deleted", "rejected"}
		if result.DryRun {
			verbs = []string{"to insert", "to update", "to delete", "to reject"}
		}
		if count > 0 {
			parts = append(parts, names.Count(count, "row")+" "+verbs[i])
		}
	}
	text := target + ": " + strings.Join(parts, ", ") + "."
	switch {
	case len(parts) == 0:
		return target + " is up to date; nothing was changed."
	case result.DryRun && !result.Atomic:
		return text + " A failure can leave part of it applied. Nothing has been changed."
	case result.DryRun:
		return text + " Nothing has been changed."
	default:
		return text
	}
}
