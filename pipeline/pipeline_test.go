package pipeline_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func csv(t *testing.T, text string) *spreadsheetdb.Workbook {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	workbook, err := spreadsheetdb.Open(path, spreadsheetdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = workbook.Close() })
	return workbook
}

type database struct {
	*sqlite.DB
	t     *testing.T
	judge *sql.DB
}

func newDatabase(t *testing.T, script string) database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.sqlite")
	judge, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = judge.Exec("PRAGMA user_version = 1;" + script)
	}
	db, openErr := sqlite.Open(path)
	if err = errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(db.Close(), judge.Close()) })
	return database{db, t, judge}
}

func (d database) has(expression, want string) {
	d.t.Helper()
	var got string
	if err := d.judge.QueryRow("SELECT coalesce(group_concat(" + expression + ", ' '), '') FROM t").Scan(&got); err != nil || got != want {
		d.t.Errorf("%s is %q, %v; want %q", expression, got, err, want)
	}
}

func execute(t *testing.T, p *pipeline.Pipeline) dialect.Counts {
	t.Helper()
	result, err := p.Execute(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result.Tables[0].Counts
}

func TestValidateListsEverything(t *testing.T) {
	_, err := pipeline.Extract(nil).Transform("t", step.Filter{Where: "a >"}, nil).Load(nil,
		schemasync.Options{Mode: "upsret"}).Execute(t.Context())
	for _, want := range []string{"no source", "no target", "t: step 1: filter: unexpected token",
		"t: step 2: the step is nil", `unknown mode "upsret"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestSourceWithoutStepsIsNotWrapped(t *testing.T) {
	source := csv(t, "id\n1\n")
	prepared, err := pipeline.Extract(source).Prepare(t.Context(), schemasync.Options{})
	if err != nil || prepared.Source != dialect.Source(source) {
		t.Errorf("got %v, %v", prepared, err)
	}
}

func TestDiffSeesTheSchemaAfterTheSteps(t *testing.T) {
	db := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, price INTEGER)")
	diff := func(from string) (*schemasync.Plan, error) {
		return pipeline.Extract(csv(t, "id,cost\n1,2\n")).Transform("t",
			step.Rename{Columns: map[string]string{from: "price"}}).Diff(t.Context(), db, schemasync.Options{})
	}
	if plan, err := diff("cost"); err != nil || len(plan.Changes) > 0 {
		t.Errorf("got %v, %v", plan, err)
	}
	if _, err := diff("cast"); err == nil || !strings.Contains(err.Error(), `no column "cast"`) {
		t.Errorf("got %v", err)
	}
}

func TestNewKeyIsStableAcrossLoads(t *testing.T) {
	db := newDatabase(t, "")
	rename := step.Rename{Columns: map[string]string{"_id": "ext_id"}, NewKey: "id"}
	execute(t, pipeline.Extract(csv(t, "_id,v\nb,1\na,2\n")).Transform("t", rename).Load(db, schemasync.Options{}))
	counts := execute(t, pipeline.Extract(csv(t, "_id,v\nc,3\na,9\nb,1\n")).Transform("t", rename).Load(db, schemasync.Options{}))
	if counts.Inserted != 1 || counts.Updated != 1 || counts.Unchanged != 1 {
		t.Errorf("got %+v", counts)
	}
	db.has("id || ext_id || v", "1b1 2a9 3c3")
}

func TestOptionsOverrideTheClosingUpsert(t *testing.T) {
	closing := step.Upsert{Key: []string{"sku"}, Mode: dialect.Skip}
	for want, options := range map[string]schemasync.Options{
		"A1old":       {},
		"A2new":       {Mode: dialect.Upsert},
		"A1old A2new": {Keys: map[string][]string{"T": {"ean"}}},
	} {
		db := newDatabase(t, "CREATE TABLE t (sku TEXT, ean INTEGER, v TEXT); INSERT INTO t VALUES ('A', 1, 'old')")
		execute(t, pipeline.Extract(csv(t, "sku,ean,v\nA,2,new\n")).Transform("t", closing).Load(db, options))
		db.has("sku || ean || v", want)
	}
}

func TestUntouchedColumnsTakeTheTargetsTypes(t *testing.T) {
	for _, options := range []schemasync.Options{{}, {NoSync: true}} {
		db := newDatabase(t, "CREATE TABLE t (ID INTEGER PRIMARY KEY, Price TEXT, kept TEXT); INSERT INTO t VALUES (1, '', 'k')")
		execute(t, pipeline.Extract(csv(t, "id,cost\n1,1.50\n2,2\n")).
			Transform("t", step.Rename{Columns: map[string]string{"cost": "price"}}, step.Filter{Where: "id == 1"}).Load(db, options))
		db.has("Price || kept", "1.50k")
	}
}

func TestSchemaFromElsewhere(t *testing.T) {
	declared := dialect.Static{Schema: &schema.Schema{Tables: []schema.Table{{
		Name: "t", Columns: []schema.Column{{Name: "total", Type: schema.Type{Kind: schema.Integer}}},
		Steps: []schema.Step{{Name: "compute", Settings: []byte(`{"total": "a + b"}`)}},
	}}}}
	db := newDatabase(t, "")
	execute(t, pipeline.Extract(csv(t, "a,b\n1,2\n")).Load(db, schemasync.Options{Schema: declared}))
	db.has("total", "3")
}

func TestDatabaseSourceHasWrittenValuesChecked(t *testing.T) {
	source := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, code VARCHAR(3)); INSERT INTO t VALUES (1, 'ab')")
	db := newDatabase(t, "")
	suffixed := func(suffix string) *pipeline.Pipeline {
		return pipeline.Extract(source).Transform("t", step.Compute{{Column: "code", Expression: `code + "` + suffix + `"`}}).Load(db,
			schemasync.Options{})
	}
	execute(t, suffixed("c"))
	if _, err := suffixed("cd").Execute(t.Context()); err == nil || !strings.Contains(err.Error(), "4 characters long") {
		t.Errorf("got %v", err)
	}
	db.has("code", "abc")
}

func TestBadRowsOfStepsAndOfTheLoadComeTogether(t *testing.T) {
	db := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, code VARCHAR(1)); INSERT INTO t VALUES (1, 1, 'a')")
	_, err := pipeline.Extract(csv(t, "id,n,code\n1,5,b\n2,0,b\n3,5,long\n")).Transform("t", step.Assert{That: "n > 0"}).
		Load(db, schemasync.Options{}).Execute(t.Context())
	problems, _ := errors.AsType[*row.Problems](err)
	if problems == nil || problems.Total != 2 || problems.List[0].Cell != "B3" || problems.List[1].Cell != "C4" {
		t.Errorf("got %v", err)
	}
	db.has("n || code", "1a")
}

func TestFunctionRunsOnceThoughTheLoadReadsTwice(t *testing.T) {
	db := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE)")
	var calls atomic.Int64
	same := step.Each(func(_ context.Context, r *step.Record) error {
		calls.Add(1)
		r.Set("code", row.NewText("same"))
		return nil
	})
	_, err := pipeline.Extract(csv(t, "id,code\n1,a\n2,b\n")).Transform("t", same).Load(db, schemasync.Options{}).Execute(t.Context())
	if _, placed := errors.AsType[*row.Problems](err); !placed || calls.Load() != 2 {
		t.Errorf("%d calls, and %v", calls.Load(), err)
	}
}

// tally sends an event for each row, and adds a closing row with their count.
type tally struct{ failAtEnd bool }

func (tally) Pure() bool { return true }

func (s tally) Plan(_ context.Context, table *step.Table) (step.Transform, error) {
	if _, err := table.Read("id"); err != nil {
		return nil, err
	}
	id, err := table.Write("id", schema.Type{})
	return func(_ context.Context, rows iter.Seq[*step.Row], out *step.Output) error {
		count := int64(0)
		for r := range rows {
			count++
			out.Event(step.Event{Name: "seen", Data: map[string]string{"id": r.Get(id).String()}})
			if !out.Emit(r) {
				return nil
			}
		}
		if s.failAtEnd {
			return errors.New("the flush failed")
		}
		closing := out.New()
		closing.Set(id, row.NewInt(100+count))
		out.Emit(closing)
		return nil
	}, err
}

func TestEventsFollowTheCommit(t *testing.T) {
	db := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY)")
	source := csv(t, "id\n1\n2\n")
	var seen []string
	note := func(ctx context.Context, event step.Event) error {
		db.has("id", "1 2 102")
		seen = append(seen, event.Name+" "+event.Data["id"]+event.File)
		return ctx.Err()
	}
	load := func(s step.Step, options schemasync.Options) *pipeline.Pipeline {
		return pipeline.Extract(source).Transform("t", s).On("seen", note).On(pipeline.FileRead, note).Load(db, options)
	}
	if _, err := load(tally{failAtEnd: true}, schemasync.Options{}).Execute(t.Context()); err == nil ||
		err.Error() != "t: step 1: tally: the flush failed" {
		t.Errorf("got %v", err)
	}
	execute(t, load(tally{}, schemasync.Options{DryRun: true}))
	db.has("id", "")
	// The confirmation makes a second pass, whose events must not be sent again.
	execute(t, load(tally{}, schemasync.Options{Confirm: func(*schemasync.Result) error { return nil }}))
	if got, want := fmt.Sprint(seen), "[seen 1 seen 2 file_read "+source.String()+"]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	_, err := load(tally{}, schemasync.Options{}).On("seen",
		func(context.Context, step.Event) error { return os.ErrPermission }).Execute(t.Context())
	if _, partial := errors.AsType[*schemasync.PartialError](err); !partial || !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
