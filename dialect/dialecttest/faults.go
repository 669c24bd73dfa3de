package dialecttest

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// runInterrupted fails a load at each point where it reports progress, which is
// between every two statements and after every batch.
func runInterrupted(t *testing.T, h Harness, c *testCase) {
	load := c.steps[0]
	db := h.create(t, c.from, c.stored)
	before, catalog := db.state(t), h.create(t, c.to, nil).Catalog(t)
	for point := 1; ; point++ {
		ctx, cancel := context.WithCancel(t.Context())
		options, passed := load.options, 0
		options.Progress = func(schemasync.Progress) {
			if passed++; passed == point {
				cancel()
			}
		}
		_, err := load.do(ctx, db, c, options)
		cancel()
		var partial *schemasync.PartialError
		if err != nil && !errors.As(err, &partial) {
			if passed < point {
				t.Fatalf("the load failed by itself: %v", err)
			}
			same(t, "an interrupted load changed the database", before, db.state(t))
			continue
		}
		if partial != nil {
			if atomic(t, db) {
				t.Fatalf("an atomic plan was partly applied: %v", err)
			}
			_, err = load.do(t.Context(), db, c, load.options)
			must(t, err)
		}
		db.expectSchema(t, c.to, catalog)
		db.expectRows(t, load.expect)
		if partial == nil {
			if point < 5 {
				t.Fatalf("the load could be interrupted at only %d points", point-1)
			}
			return
		}
		db = h.create(t, c.from, c.stored)
	}
}

// atomic reports whether the backend promises to create a table atomically.
func atomic(t *testing.T, db *Database) bool {
	more := &schema.Schema{Tables: []schema.Table{{Name: "one_more",
		Columns: []schema.Column{{Name: "n", Type: schema.Type{Kind: schema.Integer}}}}}}
	result, err := schemasync.Sync(t.Context(), dialect.Static{Schema: more}, db.Backend, schemasync.Options{DryRun: true})
	must(t, err)
	return result.Atomic
}

// runSavedPlan needs a case that makes the column tag of shelf NOT NULL.
func runSavedPlan(t *testing.T, h Harness, c *testCase) {
	db := h.create(t, c.from, c.stored)
	plan, err := schemasync.Diff(t.Context(), dialect.Static{Schema: c.to}, db.Backend, schemasync.Options{})
	must(t, err)
	var file bytes.Buffer
	must(t, plan.Save(&file))
	saved, err := schemasync.ReadPlan(&file)
	must(t, err)
	setTag := func(tag row.Value) {
		sheet := dialect.Sheet{Table: schema.Name{Name: "shelf"}, Columns: []string{"id", "tag"}, Rows: [][]row.Value{{row.NewInt(7), tag}}}
		_, err := schemasync.Load(t.Context(), dialect.Static{Schema: c.from, Sheets: []dialect.Sheet{sheet}},
			db.Backend, schemasync.Options{})
		must(t, err)
	}

	setTag(row.Value{})
	before := db.state(t)
	var violation *dialect.Violation
	if _, err := schemasync.Apply(t.Context(), saved, db.Backend, schemasync.Options{}); !errors.As(err, &violation) {
		t.Fatalf("a row that went bad after the plan was made gave %v", err)
	}
	same(t, "a refused plan changed the database", before, db.state(t))

	setTag(row.NewText("top"))
	_, err = schemasync.Apply(t.Context(), saved, db.Backend, schemasync.Options{})
	must(t, err)
	db.expectSchema(t, c.to, h.create(t, c.to, nil).Catalog(t))
	db.expectRows(t, c.stored)
	if _, err := schemasync.Apply(t.Context(), saved, db.Backend, schemasync.Options{}); !errors.Is(err, schemasync.ErrTargetChanged) {
		t.Fatalf("a plan for an older schema gave %v", err)
	}
}

func runConcurrently(t *testing.T, h Harness, c *testCase) {
	db, load := h.create(t, c.from, c.stored), c.steps[0]
	if _, ok := db.Backend.(dialect.Transactor); !ok {
		t.Skip("the backend has no transactions")
	}
	var runs errgroup.Group
	var results [2]*schemasync.Result
	for i := range results {
		runs.Go(func() (err error) {
			results[i], err = load.do(t.Context(), db, c, load.options)
			return err
		})
	}
	must(t, runs.Wait())
	if results[0].Changed() == results[1].Changed() {
		t.Errorf("exactly one run should have done the work; they changed: %v, %v", results[0].Changed(), results[1].Changed())
	}
	db.expectSchema(t, c.to, h.create(t, c.to, nil).Catalog(t))
	db.expectRows(t, load.expect)
}

// runCopy loads one database into another, twice.
func runCopy(t *testing.T, h Harness, c *testCase) {
	original, copied := h.create(t, c.from, c.stored), h.New(t)
	source, ok := original.Backend.(dialect.Source)
	if !ok {
		t.Skip("the backend is not a source")
	}
	for _, changes := range []bool{true, false} {
		result, err := schemasync.Load(t.Context(), source, copied.Backend, schemasync.Options{})
		must(t, err)
		same(t, "whether the load changed anything", changes, result.Changed())
		same(t, "the copy", original.state(t), copied.state(t))
	}
}
