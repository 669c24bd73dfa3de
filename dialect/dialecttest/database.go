package dialecttest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
	schemasync "github.com/schemactl/schemactl/sync"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Fatalf("%s (-want +got):\n%s", what, difference)
	}
}

// create returns a new database with the schema and rows.
func (h Harness) create(t *testing.T, s *schema.Schema, sheets []dialect.Sheet) *Database {
	t.Helper()
	db := h.New(t)
	_, err := schemasync.Load(t.Context(), dialect.Static{Schema: s, Sheets: sheets}, db.Backend, schemasync.Options{})
	if err != nil {
		t.Fatalf("create: %v", err)
	}
	return db
}

// expectSchema checks that a second plan is empty, and the catalog that of a fresh create.
func (db *Database) expectSchema(t *testing.T, s *schema.Schema, catalog string) {
	t.Helper()
	db.expectNoChanges(t, s, schemasync.Options{Prune: true})
	same(t, "the catalog is not that of a fresh create", catalog, db.Catalog(t))
}

func (db *Database) expectNoChanges(t *testing.T, s *schema.Schema, options schemasync.Options) {
	t.Helper()
	plan, err := schemasync.Diff(t.Context(), dialect.Static{Schema: s}, db.Backend, options)
	must(t, err)
	for _, change := range plan.Changes {
		t.Errorf("the second plan is not empty: %s", schemasync.Describe(change))
	}
}

func (db *Database) inspect(t *testing.T) *schema.Schema {
	t.Helper()
	s, err := db.Backend.Inspect(t.Context())
	must(t, err)
	return s
}

// state is the catalog and every row, to show that nothing has changed.
func (db *Database) state(t *testing.T) []string {
	t.Helper()
	state, s := []string{db.Catalog(t)}, db.inspect(t)
	s.Sort()
	for i := range s.Tables {
		columns := slices.Sorted(slices.Values(s.Tables[i].ColumnNames()))
		state = append(state, canonical(&s.Tables[i], columns, db.read(t, &s.Tables[i], columns))...)
	}
	return state
}

func (db *Database) expectRows(t *testing.T, sheets []dialect.Sheet) {
	t.Helper()
	s := db.inspect(t)
	for _, sheet := range sheets {
		table := s.Table(sheet.Table)
		if table == nil {
			t.Fatalf("there is no table %s", sheet.Table)
		}
		same(t, "rows of "+table.Name, canonical(table, sheet.Columns, sheet.Rows),
			canonical(table, sheet.Columns, db.read(t, table, sheet.Columns)))
	}
}

// canonical gives rows one spelling and one order, whichever way an engine prints them.
func canonical(table *schema.Table, columns []string, rows [][]row.Value) []string {
	lines := []string{}
	for _, values := range rows {
		cells := make([]string, len(values))
		for i, value := range values {
			columnType := table.Column(columns[i]).Type
			if converted, err := row.To(columnType).Convert(value); err == nil {
				value = converted
			}
			cells[i] = fmt.Sprintf("%q", value)
			if value.IsNull() {
				cells[i] = "NULL"
			} else if text := value.String(); value.Kind() == row.Decimal && strings.Contains(text, ".") {
				cells[i] = fmt.Sprintf("%q", strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
			} else if columnType.Kind == schema.JSON || columnType.Kind == schema.JSONB {
				cells[i] = strings.ReplaceAll(cells[i], " ", "")
			}
		}
		lines = append(lines, table.Name+": "+strings.Join(cells, ", "))
	}
	slices.Sort(lines)
	return lines
}

func (db *Database) read(t *testing.T, table *schema.Table, columns []string) (rows [][]row.Value) {
	t.Helper()
	if db.SQL == nil {
		return db.readAsSource(t, table, columns)
	}
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = sqltext.For(db.Engine).Quote(name)
	}
	result, err := db.SQL.QueryContext(t.Context(), "SELECT "+strings.Join(quoted, ", ")+" FROM "+sqltext.For(db.Engine).Quote(table.Name))
	must(t, err)
	defer result.Close()
	for result.Next() {
		values, cells := make([]row.Value, len(columns)), make([]any, len(columns))
		for i := range cells {
			cells[i] = scanned{&values[i]}
		}
		must(t, result.Scan(cells...))
		rows = append(rows, values)
	}
	must(t, result.Err())
	return rows
}

type scanned struct{ into *row.Value }

func (s scanned) Scan(cell any) error {
	switch value := cell.(type) {
	case nil:
	case []byte:
		*s.into = row.NewText(string(value))
	case time.Time:
		*s.into = row.NewInstant(value)
	default:
		*s.into = row.NewText(fmt.Sprint(value))
	}
	return nil
}

func (db *Database) readAsSource(t *testing.T, table *schema.Table, columns []string) (rows [][]row.Value) {
	t.Helper()
	contents, err := db.Backend.(dialect.Source).Rows(t.Context(), &schema.Schema{Tables: []schema.Table{*table}})
	must(t, err)
	found := contents.Tables[table.ID()]
	if found == nil {
		return nil
	}
	reader, err := found.Open(t.Context())
	must(t, err)
	must(t, row.Each(reader, func(batch *row.Batch) error {
		for i := range batch.Len() {
			values := make([]row.Value, len(columns))
			for c, name := range columns {
				if at := slices.Index(found.Columns, name); at >= 0 {
					values[c] = batch.Row(i)[at]
				}
			}
			rows = append(rows, values)
		}
		return nil
	}))
	return rows
}

// trickle gives each row in a batch of its own, so that a few rows cross as many
// boundaries as a large file does.
type trickle struct{ dialect.Static }

func (s trickle) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents, err := s.Static.Rows(ctx, want)
	for _, sheet := range s.Sheets {
		if rows := contents.Tables[sheet.Table]; rows != nil {
			origin := &row.Origin{Sheet: sheet.Table.Name}
			rows.Open = func(context.Context) (row.Reader, error) {
				return &trickleReader{origin: origin, rows: sheet.Rows}, nil
			}
		}
	}
	return contents, err
}

type trickleReader struct {
	origin *row.Origin
	rows   [][]row.Value
	read   int
}

func (r *trickleReader) Read(batch *row.Batch) error {
	if r.read == len(r.rows) {
		return io.EOF
	}
	batch.Reset(len(r.rows[r.read]), r.origin)
	copy(batch.Add(int64(r.read+1)), r.rows[r.read])
	r.read++
	return nil
}

func (*trickleReader) Close() error { return nil }
