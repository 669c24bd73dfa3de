package review

import (
	"bufio"
	"fmt"
	"io"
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
	state := applied
	most := listed
	if result.DryRun {
		state = tried
		most = 0
		p.groups(result.Plan)
	} else {
		p.changes(result.Plan)
	}
	sections := remarks(result.Plan, state)
	p.counts(result)
	for _, table := range result.Tables {
		p.samples("Some rows of "+table.Name+":", table)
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

// tally is one count of what became of a table's rows.
type tally struct {
	done, planned string
	of            func(schemasync.TableResult) int64
	// optional is set for a count that is shown only if it is not 0.
	optional bool
}

var (
	inserted  = tally{"Inserted", "To insert", func(t schemasync.TableResult) int64 { return t.Inserted }, false}
	updated   = tally{"Updated", "To update", func(t schemasync.TableResult) int64 { return t.Updated }, false}
	unchanged = tally{"Unchanged", "Unchanged", func(t schemasync.TableResult) int64 { return t.Unchanged }, false}
	deleted   = tally{"Deleted", "To delete", func(t schemasync.TableResult) int64 { return t.Deleted }, false}
	rejected  = tally{"Rejected", "To reject", func(t schemasync.TableResult) int64 { return t.Rejected }, true}
	// Steps that add rows are not shown.
	filtered = tally{"Dropped by steps", "Dropped by steps", func(t schemasync.TableResult) int64 { return max(t.Dropped, 0) }, true}
)

func (t tally) title(result *schemasync.Result) string {
	if result.DryRun {
		return t.planned
	}
	return t.done
}

func (t tally) total(result *schemasync.Result) (sum int64) {
	for _, table := range result.Tables {
		sum += t.of(table)
	}
	return sum
}

func (p printer) counts(result *schemasync.Result) {
	if len(result.Tables) == 0 {
		return
	}
	lines := [][]string{{"Table"}}
	for _, table := range result.Tables {
		lines = append(lines, []string{names.Printable(table.Name)})
	}
	for _, count := range []tally{inserted, updated, unchanged, deleted, rejected, filtered} {
		if count.optional && count.total(result) == 0 {
			continue
		}
		lines[0] = append(lines[0], count.title(result))
		for i, table := range result.Tables {
			lines[i+1] = append(lines[i+1], names.Number(count.of(table)))
		}
	}
	p.table(lines)
}

// table sets the first column to the left, and the others to the right.
func (p printer) table(lines [][]string) {
	p.columns(lines)
}

// columns prints a table with as many columns as its first line, and numbers to the right.
func (p printer) columns(lines [][]string) {
	widths := make([]int, len(lines[0]))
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

func (p printer) samples(title string, table schemasync.TableResult) {
	if len(table.Samples) == 0 {
		return
	}
	fmt.Fprintln(p, p.paint(bold, title))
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
	var parts []string
	if changes := len(result.Plan.Changes); changes > 0 {
		parts = append(parts, names.Count(changes, "schema change"))
	}
	for _, count := range []tally{inserted, updated, deleted, rejected} {
		if total := count.total(result); total > 0 {
			parts = append(parts, names.Count(total, "row")+" "+strings.ToLower(count.title(result)))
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
