package request

import (
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	schemasync "github.com/schemactl/schemactl/sync"
)

// leastInGroup is how many targets must have the same outcome to be shown as one, and how many are then named.
const leastInGroup = 3

type outcomeKey [sha256.Size]byte

// plan returns the plan in the outcome, if it has one.
func (t *TargetResult) plan() *schemasync.Plan {
	if t.Result != nil {
		return t.Result.Plan
	}
	if planned, ok := t.Output.(*Planned); ok {
		return planned.Plan
	}
	return nil
}

// key is equal for targets whose outcomes differ only in their own names.
func (t *TargetResult) key() outcomeKey {
	if t.known != (outcomeKey{}) {
		return t.known
	}
	var text strings.Builder
	fmt.Fprintln(&text, t.Status, withoutWord(strings.ReplaceAll(t.Error, t.Target, ""), t.filled))
	if t.Result != nil {
		for _, table := range t.Result.Tables {
			fmt.Fprintln(&text, table.Name, table.Inserted, table.Updated, table.Unchanged, table.Deleted, table.Rejected)
		}
	}
	if plan := t.plan(); plan != nil {
		writePlan(&text, plan)
	} else if t.Output != nil {
		_ = t.Output.Print(Console{Out: &text, Err: &text}) // a builder takes all
	}
	plain := withoutWord(strings.ReplaceAll(text.String(), t.Target, ""), t.tenant)
	t.known = sha256.Sum256([]byte(strings.ReplaceAll(plain, `"".`, ".")))
	return t.known
}

func withoutWord(text, word string) string {
	if word == "" || !strings.Contains(text, word) {
		return text
	}
	return regexp.MustCompile(`(\b|_)`+regexp.QuoteMeta(word)+`(\b|_)`).ReplaceAllString(text, "") // as in shop_{}
}

// writePlan leaves out what differs between any two databases, such as the sizes of tables.
func writePlan(to io.Writer, plan *schemasync.Plan) {
	for _, change := range plan.Changes {
		fmt.Fprintln(to, schemasync.Describe(change))
	}
	for _, statement := range plan.Statements {
		fmt.Fprintln(to, statement.SQL)
	}
	for _, violation := range plan.Violations {
		fmt.Fprintln(to, violation)
	}
	fmt.Fprintln(to, plan.Extras, plan.Mismatches, plan.Notes.Lines())
}

// sharedPlans holds the first plan of each outcome.
type sharedPlans map[outcomeKey]*schemasync.Plan

// share has outcomes that are alike keep one copy of their schemas, so that thousands fit in memory.
func (s *sharedPlans) share(outcome *TargetResult) {
	plan := outcome.plan()
	if plan == nil {
		return
	}
	if *s == nil {
		*s = sharedPlans{}
	}
	first, known := (*s)[outcome.key()]
	if !known {
		(*s)[outcome.key()] = plan
		return
	}
	slim := *first
	slim.Statements = plan.Statements
	slim.Notes = plan.Notes
	slim.Violations = plan.Violations
	if outcome.tenant != "" { // these may name its schema
		slim.Changes = plan.Changes
		slim.Extras = plan.Extras
	}
	*plan = slim
}

// group is the targets that have the same outcome. Each is a position in a list of outcomes.
type group []int

// groupOutcomes keeps the order of first appearance. Fewer targets than [leastInGroup] each stay by themselves.
func groupOutcomes(outcomes []TargetResult) []group {
	if len(outcomes) == 1 {
		return []group{{0}}
	}
	members := map[outcomeKey]group{}
	for i := range outcomes {
		key := outcomes[i].key()
		members[key] = append(members[key], i)
	}
	var groups []group
	for i := range outcomes {
		if alike := members[outcomes[i].key()]; len(alike) < leastInGroup {
			groups = append(groups, group{i})
		} else if alike[0] == i {
			groups = append(groups, alike)
		}
	}
	return groups
}

// label names a lone target, or counts several and names the first few.
func (g group) label(outcomes []TargetResult) string {
	if len(g) == 1 {
		return outcomes[g[0]].Target
	}
	// The tenants of one database name it once.
	database := outcomes[g[0]].database()
	if slices.ContainsFunc(g, func(at int) bool { return outcomes[at].database() != database }) {
		database = ""
	}
	var named []string
	for _, at := range g[:leastInGroup] {
		named = append(named, strings.TrimSuffix(outcomes[at].Target, database))
	}
	list := strings.Join(named, ", ")
	if more := len(g) - len(named); more > 0 {
		list += " and " + names.Number(more) + " more"
	}
	return names.Count(len(g), "target") + " (" + list + database + ")"
}

// database is what follows a tenant's own name in its label, and is empty for any other target.
func (t *TargetResult) database() string {
	if t.tenant == "" {
		return ""
	}
	return strings.TrimPrefix(t.Target, t.tenant)
}

// groupFailures returns one error for the targets that failed alike.
func groupFailures(outcomes []TargetResult, failures []error) []error {
	var grouped []error
	for _, g := range groupOutcomes(outcomes) {
		if failure := failures[g[0]]; failure != nil {
			grouped = append(grouped, fmt.Errorf("%s: %w", g.label(outcomes), failure))
		}
	}
	return grouped
}
