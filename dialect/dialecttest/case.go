package dialecttest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (c *testCase) run(t *testing.T, h Harness) {
	db := h.create(t, c.from, c.stored)
	db.expectRows(t, c.stored)
	db.expectNoChanges(t, c.from, schemasync.Options{Prune: true})
	if len(c.steps) == 0 {
		must(t, c.cycle(t, h, db))
	}
	for i, s := range c.steps {
		t.Logf("step %d", i+1)
		s.run(t, db, c)
	}
}

// cycle goes up and down. It returns the error of a sync that is refused.
func (c *testCase) cycle(t *testing.T, h Harness, db *Database) error {
	t.Helper()
	original := db.Catalog(t)
	if err := db.sync(t, c.to); err != nil {
		return err
	}
	db.expectSchema(t, c.to, h.create(t, c.to, nil).Catalog(t))
	kept := carried(c.stored, c.to)
	db.expectRows(t, kept)

	back := reversed(c.from, c.to)
	if err := db.sync(t, back); err != nil {
		return err
	}
	db.expectSchema(t, back, original)
	db.expectRows(t, carried(kept, back))
	return nil
}

// sync prunes the database to a schema. A failure must leave it as it was.
func (db *Database) sync(t *testing.T, s *schema.Schema) error {
	t.Helper()
	before := db.state(t)
	result, err := schemasync.Sync(t.Context(), dialect.Static{Schema: s}, db.Backend, schemasync.Options{Prune: true})
	if err != nil {
		t.Log(err)
		same(t, "a failed sync changed the database", before, db.state(t))
		return err
	}
	for _, statement := range result.Plan.Statements {
		t.Log(statement.SQL)
	}
	return nil
}

// carried is the part of the rows that a schema keeps, under its names.
func carried(sheets []dialect.Sheet, s *schema.Schema) (kept []dialect.Sheet) {
	for _, sheet := range sheets {
		at := slices.IndexFunc(s.Tables, func(t schema.Table) bool { return t.ID() == sheet.Table || t.RenamedFrom == sheet.Table.Name })
		if at < 0 {
			continue
		}
		next := dialect.Sheet{Table: s.Tables[at].ID(), Rows: make([][]row.Value, len(sheet.Rows))}
		for _, column := range s.Tables[at].Columns {
			position := slices.IndexFunc(sheet.Columns, func(name string) bool { return name == column.Name || name == column.RenamedFrom })
			if position < 0 {
				continue
			}
			next.Columns = append(next.Columns, column.Name)
			for i, values := range sheet.Rows {
				next.Rows[i] = append(next.Rows[i], values[position])
			}
		}
		kept = append(kept, next)
	}
	return kept
}

// reversed is the old schema, declaring the renames that lead back to it.
func reversed(from, to *schema.Schema) *schema.Schema {
	back := from.Clone()
	for _, table := range to.Tables {
		old := back.Table(table.ID())
		if table.RenamedFrom != "" {
			old = back.Table(schema.Name{Name: table.RenamedFrom})
			old.RenamedFrom = table.Name
		}
		for _, column := range table.Columns {
			if column.RenamedFrom != "" {
				old.Column(column.RenamedFrom).RenamedFrom = column.Name
			}
		}
	}
	return back
}

func (s *step) source(c *testCase) trickle {
	declared := c.to.Clone()
	if s.old {
		declared = c.from.Clone()
	}
	if s.inferred {
		declared.Unstated = schema.Everything
		for i := range declared.Tables {
			declared.Tables[i].Unstated = schema.Everything
			for n := range declared.Tables[i].Columns {
				declared.Tables[i].Columns[n].Unstated = schema.Everything
			}
		}
	}
	return trickle{dialect.Static{Schema: declared, Sheets: s.rows}}
}

func (s *step) do(ctx context.Context, db *Database, c *testCase, options schemasync.Options) (*schemasync.Result, error) {
	if s.load {
		return schemasync.Load(ctx, s.source(c), db.Backend, options)
	}
	return schemasync.Sync(ctx, s.source(c), db.Backend, options)
}

func (s *step) run(t *testing.T, db *Database, c *testCase) {
	t.Helper()
	before, options := db.state(t), s.options
	for _, options.DryRun = range []bool{true, false} {
		result, err := s.do(t.Context(), db, c, options)
		if len(s.errors) == 0 && err != nil || len(s.errors) > 0 && err == nil {
			t.Fatalf("dry run %v: got error %v, want %q", options.DryRun, err, s.errors)
		}
		for _, text := range s.errors {
			if !strings.Contains(err.Error(), text) {
				t.Fatalf("dry run %v: the error lacks %q:\n%v", options.DryRun, text, err)
			}
		}
		if options.DryRun || err != nil {
			same(t, "the database changed", before, db.state(t))
		}
		if err != nil {
			continue
		}
		got := map[string]dialect.Counts{}
		for _, table := range result.Tables {
			if _, wanted := s.counts[table.Name]; wanted {
				table.Samples = nil
				got[table.Name] = table.Counts
			}
		}
		same(t, map[bool]string{true: "counts of the dry run", false: "counts"}[options.DryRun], s.counts, got)
	}
	db.expectRows(t, s.expect)
	if len(s.errors) == 0 {
		db.expectNoChanges(t, s.source(c).Schema, schemasync.Options{Prune: s.options.Prune})
	}
}
