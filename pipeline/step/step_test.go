package step_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// book opens a folder of CSV files, given as a table's name and then its text.
func book(t *testing.T, sheets ...string) dialect.Source {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(sheets); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, sheets[i]+".csv"), []byte(sheets[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	workbook, err := spreadsheetdb.Open(".", spreadsheetdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = workbook.Close() })
	return workbook
}

// dump gives a table after the steps: its columns and keys, then its rows.
func dump(ctx context.Context, source dialect.Source, options step.Options, name string) ([]string, error) {
	wrapped, err := step.Wrap(ctx, source, options)
	if err != nil {
		return nil, err
	}
	defer wrapped.Close()
	after, _ := wrapped.Inspect(ctx)
	table := after.Table(schema.Name{Name: name})
	var heading []string
	for _, column := range table.Columns {
		heading = append(heading, column.Name+" "+column.Type.String())
	}
	for _, key := range table.UniqueKeys() {
		heading = append(heading, "key("+strings.Join(key, " ")+")")
	}
	contents, err := schemasync.Typed(wrapped).Rows(ctx, after)
	if err != nil {
		return nil, err
	}
	rows := contents.Tables[table.ID()]
	reader, err := rows.Open(ctx)
	if err != nil {
		return nil, err
	}
	lines := []string{strings.Join(heading, ", ")}
	err = row.Each(reader, func(batch *row.Batch) error {
		for i := range batch.Len() {
			cells := map[string]string{}
			for at, v := range batch.Row(i) {
				cells[rows.Columns[at]] = v.String()
				if v.IsNull() {
					cells[rows.Columns[at]] = "NULL"
				}
			}
			var line []string
			for _, column := range table.ColumnNames() {
				line = append(line, cells[column])
			}
			lines = append(lines, strings.Join(line, "|"))
		}
		return nil
	})
	return lines, err
}

func on(steps ...step.Step) step.Options {
	return step.Options{Steps: map[string][]step.Step{"t": steps}}
}

func check(t *testing.T, source dialect.Source, options step.Options, want ...string) {
	t.Helper()
	got, err := dump(t.Context(), source, options, "t")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func checkError(t *testing.T, source dialect.Source, options step.Options, want ...string) {
	t.Helper()
	_, err := dump(t.Context(), source, options, "t")
	for _, part := range want {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v\nwant %s", err, part)
		}
	}
}
