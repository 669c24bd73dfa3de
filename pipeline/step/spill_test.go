package step_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/pipeline/step"
)

// A budget of a few rows makes thousands of runs, and so several levels of merge.
func TestResultsDoNotDependOnMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sheet, other strings.Builder
	sheet.WriteString("n,k\n")
	other.WriteString("k,label\n")
	var keys, all []int
	first := map[int]int{}
	last := map[int]int{}
	sums := map[int]int{}
	for n := range 6000 {
		k := random.IntN(2500)
		fmt.Fprintf(&sheet, "%d,%d\n", n, k)
		if _, seen := first[k]; !seen {
			first[k] = n
			keys = append(keys, k)
		}
		last[k] = n
		sums[k] += n
		all = append(all, k)
	}
	for k := 0; k < 2500; k += 2 {
		fmt.Fprintf(&other, "%d,x%[1]d\n%[1]d,x%[1]d\n", k)
	}
	firsts := []string{"n bigint, k bigint"}
	lasts := []string{"n bigint, k bigint"}
	groups := []string{"k bigint, s bigint, key(k)"}
	joined := []string{"n bigint, k bigint, label text"}
	for n, k := range all {
		if first[k] == n {
			firsts = append(firsts, fmt.Sprintf("%d|%d", n, k))
		}
		if last[k] == n {
			lasts = append(lasts, fmt.Sprintf("%d|%d", n, k))
		}
		if k%2 == 0 {
			joined = append(joined, fmt.Sprintf("%d|%d|x%[2]d", n, k))
		}
	}
	for _, k := range keys {
		groups = append(groups, fmt.Sprintf("%d|%d", k, sums[k]))
	}
	source := book(t, "t", sheet.String(), "other", other.String())
	for _, memory := range []int{0, 400} {
		within := func(s step.Step) step.Options {
			options := on(s)
			options.Memory = memory
			return options
		}
		check(t, source, within(step.Dedupe{Key: []string{"k"}}), firsts...)
		check(t, source, within(step.Dedupe{Key: []string{"k"}, Keep: "last"}), lasts...)
		check(t, source, within(step.Group{By: []string{"k"}, Columns: []step.Aggregate{{Column: "s", Value: "sum(n)"}}}), groups...)
		check(t, source, within(step.Lookup{Table: "other", Match: []step.Pair{{Column: "k", Other: "k"}},
			Columns: []step.Pair{{Column: "label", Other: "label"}}, Missing: "drop"}), joined...)
	}
}
