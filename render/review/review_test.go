package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/render/review"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestNotesAreGroupedWithTheGravestFirst(t *testing.T) {
	plan := &schemasync.Plan{Notes: schema.Notes{schema.Remark.Note("by the way")}}
	for i := range 9 {
		plan.Notes.Add(schema.Altered.OnColumn(schema.Name{Name: "t"}, fmt.Sprint("c", i), "inet becomes text"))
	}
	plan.Notes.Add(schema.NotCarried.OnTable(schema.Name{Name: "u"}, "its partitioning is not carried"))
	var whole, finished strings.Builder
	if err := review.Plan(&whole, plan, review.Style{}); err != nil {
		t.Fatal(err)
	}
	if err := review.Result(&finished, &schemasync.Result{Plan: plan}, "db", review.Style{}); err != nil {
		t.Fatal(err)
	}
	const want = "Notes:\n  u: its partitioning is not carried\n  t.c0, t.c1, t.c2, t.c3, t.c4, t.c5%s: inet becomes text\n  by the way\n"
	if !strings.HasPrefix(whole.String(), fmt.Sprintf(want, ", t.c6, t.c7, t.c8")) {
		t.Errorf("the plan is\n%s", &whole)
	}
	if !strings.HasPrefix(finished.String(), fmt.Sprintf(want, " and 3 more")) {
		t.Errorf("the result is\n%s", &finished)
	}
}

func TestAnUnmanagedDifferenceIsNeverInSync(t *testing.T) {
	plan := &schemasync.Plan{Mismatches: []schemasync.Mismatch{{Unmanaged: schema.Unmanaged{What: "server far"}, InSource: true}}}
	var text, data strings.Builder
	if err := review.Plan(&text, plan, review.Style{}); err != nil {
		t.Fatal(err)
	}
	if err := review.JSON(&data, plan); err != nil {
		t.Fatal(err)
	}
	const listed = "server far (only in the source)"
	if !strings.Contains(text.String(), listed) || !strings.Contains(text.String(), "not in sync") ||
		!strings.Contains(data.String(), listed) {
		t.Errorf("got\n%s\n%s", &text, &data)
	}
}

func TestRowsThatStepsDroppedAreCounted(t *testing.T) {
	table := schemasync.TableResult{Name: "t", Counts: dialect.Counts{Inserted: 1200}, Dropped: 3}
	var text strings.Builder
	result := &schemasync.Result{Plan: &schemasync.Plan{}, Tables: []schemasync.TableResult{table}}
	if err := review.Result(&text, result, "db", review.Style{}); err != nil {
		t.Fatal(err)
	}
	want := "Table  Inserted  Updated  Unchanged  Deleted  Dropped by steps\n" +
		"t         1,200        0          0        0                 3\n\ndb: 1,200 rows inserted.\n"
	if text.String() != want {
		t.Errorf("got\n%s", &text)
	}
}
