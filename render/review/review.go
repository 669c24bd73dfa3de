// Package review writes a plan, or the result of a run, for people to read:
// [Plan] and [Result] for a terminal, [Markdown] for a pull request, and [JSON].
package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// group is the part of a plan that concerns one table or object.
type group struct {
	name       schema.Name
	changes    []schema.Change
	statements []numbered
}

// numbered is a statement with its place, from 1, in the order of the run.
type numbered struct {
	dialect.Statement
	number int
}

func (g *group) title() string {
	if g.name.Name == "" {
		return "(the database)"
	}
	return g.name.String()
}

func groupsOf(plan *schemasync.Plan) []*group {
	var groups []*group
	byName := map[schema.Name]*group{}
	find := func(name schema.Name) *group {
		if byName[name] == nil {
			byName[name] = &group{name: name}
			groups = append(groups, byName[name])
		}
		return byName[name]
	}
	for _, change := range plan.Changes {
		g := find(change.Subject())
		g.changes = append(g.changes, change)
	}
	for i, statement := range plan.Statements {
		g := find(statement.Table)
		g.statements = append(g.statements, numbered{statement, i + 1})
	}
	return groups
}

// The marks of what is added, changed and dropped.
const (
	added   = "+"
	changed = "~"
	dropped = "-"
)

func markOf(change schema.Change) string {
	switch change.(type) {
	case schema.AddTable, schema.AddColumn, schema.AddIndex, schema.AddForeignKey, schema.AddCheck, schema.AddObject:
		return added
	case schema.DropTable, schema.DropColumn, schema.DropIndex, schema.DropForeignKey, schema.DropCheck, schema.DropObject:
		return dropped
	default:
		return changed
	}
}

func hazardList(hazards []dialect.Hazard) string {
	texts := make([]string, len(hazards))
	for i, hazard := range hazards {
		texts[i] = string(hazard)
	}
	return strings.Join(texts, ", ")
}

// risksOf lists the hazards of a statement, with the other tables and the size that they concern.
func risksOf(statement *dialect.Statement) string {
	text := hazardList(statement.Hazards)
	for _, other := range statement.AlsoBlocks {
		text += fmt.Sprintf("; %s of %s", other.Hazard, other.Table)
	}
	if statement.Bytes >= 1e6 {
		text += fmt.Sprintf("; goes through %d MB", statement.Bytes/1e6)
	}
	return strings.TrimPrefix(text, "; ")
}

func hazardsOf(statements []dialect.Statement) (hazards []dialect.Hazard) {
	for _, statement := range statements {
		for _, hazard := range statement.Hazards {
			if !slices.Contains(hazards, hazard) {
				hazards = append(hazards, hazard)
			}
		}
	}
	return hazards
}

func summary(plan *schemasync.Plan) string {
	if len(plan.Changes) == 0 {
		if len(plan.Mismatches) > 0 {
			return "No changes to make, but the schemas are not in sync."
		}
		if !plan.InSync(false) {
			return "No changes to make, but the schemas are not in sync: the target has more than the source."
		}
		if len(plan.Extras)+len(plan.Notes) > 0 {
			return "No changes to make."
		}
		return "No changes: the schemas are in sync."
	}
	counts := map[string]int{}
	for _, change := range plan.Changes {
		counts[markOf(change)]++
	}
	total := names.Count(len(plan.Changes), "change")
	text := fmt.Sprintf("%s: %d to add, %d to alter, %d to drop.", total, counts[added], counts[changed], counts[dropped])
	if hazards := hazardsOf(plan.Statements); len(hazards) > 0 {
		text += " Hazards: " + hazardList(hazards) + "."
	}
	if !plan.Atomic() {
		text += " A failure can leave part of it applied."
	}
	return text
}

// section is a titled list that follows the changes.
type section struct {
	title string
	items []string
}

// progress is how far a plan has come when it is shown.
type progress int

const (
	planned progress = iota
	tried
	applied
)

// subjectsListed is how many subjects of one note a finished run shows.
const subjectsListed = 6

// remarks is what a plan says beside its changes.
func remarks(plan *schemasync.Plan, state progress) []section {
	drift := section{title: "Only in the target, and kept (--prune drops them)"}
	others := section{title: "Only in the target, and kept"}
	for _, extra := range plan.Extras {
		if extra.Drift {
			drift.items = append(drift.items, extra.String())
		}
	}
	// A run leaves these out, since a single sheet lacks nearly everything, every time.
	if state == planned {
		others.items = unstated(plan.Extras)
	}
	renames := section{title: "If these are renames, say so and the values move"}
	for _, rename := range plan.Suggestions {
		item := "--rename " + shellWord(rename.String())
		if state == applied {
			renames.title = "These looked like renames; none was declared, so no values were moved"
			item = rename.Old + " to " + rename.New
		}
		renames.items = append(renames.items, item)
	}
	refusals := section{title: "The stored rows would make this fail"}
	for _, violation := range plan.Violations {
		refusals.items = append(refusals.items, violation.Error())
	}
	mismatches := section{title: "Different, and not managed by schemactl"}
	for _, mismatch := range plan.Mismatches {
		mismatches.items = append(mismatches.items, mismatch.String())
	}
	notes := section{"Notes", plan.Notes.Grouped(0)}
	if state == applied {
		notes.items = plan.Notes.Grouped(subjectsListed)
	}
	all := []section{drift, others, mismatches, renames, notes, refusals}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.items) == 0 })
}

// unstated lists the extras that are no drift. Where a table has several such columns, they are only counted.
func unstated(extras []reconcile.Extra) (items []string) {
	columns := map[schema.Name]int{}
	for _, extra := range extras {
		if drop, ok := extra.Drop.(schema.DropColumn); ok && !extra.Drift {
			columns[drop.Subject()]++
		}
	}
	for _, extra := range extras {
		drop, isColumn := extra.Drop.(schema.DropColumn)
		switch {
		case extra.Drift:
		case !isColumn || columns[drop.Subject()] == 1:
			items = append(items, extra.String())
		case columns[drop.Subject()] > 1:
			items = append(items, fmt.Sprintf("%d other columns of %s", columns[drop.Subject()], drop.Subject()))
			delete(columns, drop.Subject())
		}
	}
	return items
}

// shellWord quotes text that a person may paste into a command.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.=-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
