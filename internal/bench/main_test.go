//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runSmall(t *testing.T, args ...string) (report, progress string, err error) {
	t.Helper()
	if testing.Short() {
		t.Skip("builds the command")
	}
	var stdout, stderr strings.Builder
	err = run(t.Context(), append([]string{"-rows", "200", "-tables", "11", "-runs", "1"}, args...), &stdout, &stderr)
	return stdout.String(), stderr.String(), err
}

func TestRowsAreTimedAndChecked(t *testing.T) {
	rows := []string{
		"shop-csv-sqlite", "shop-xlsx-sqlite", "wide-diff-sqlite", "change-mirror-sqlite", "format-ods-sqlite",
		"shop-sqlite-xlsx", "wide-docs", "pipeline-steps", "pipeline-command", "api-tiny",
		"growth-keyless-sqlite", "growth-rejects-chain", "growth-rebuild", "growth-files",
		"growth-parents-sqlite", "growth-subset-sqlite", "growth-edits-sqlite",
	}
	report, progress, err := runSmall(t, rows...)
	if err != nil {
		t.Fatalf("%v\n%s", err, progress)
	}
	for _, name := range rows {
		_, line, _ := strings.Cut(report, "| `"+name+"` |")
		if line, _, _ = strings.Cut(line, "\n"); !strings.Contains(line, " MB |") || strings.Contains(line, "failed") {
			t.Errorf("%s has no figures in\n%s\n%s", name, report, progress)
		}
	}
}

func TestAProgramThatDoesNothingGetsNoFigure(t *testing.T) {
	idle := filepath.Join(t.TempDir(), "idle")
	if err := os.WriteFile(idle, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	report, progress, err := runSmall(t, "-ours", "-schemactl", idle, "shop-csv-sqlite", "wide-diff-sqlite", "wide-docs")
	if err == nil || strings.Contains(report, " MB") {
		t.Errorf("got %v and\n%s\n%s", err, report, progress)
	}
}

func TestBaselineIsTimedAndCheckedToo(t *testing.T) {
	idle := filepath.Join(t.TempDir(), "idle")
	if err := os.WriteFile(idle, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	report, progress, err := runSmall(t, "-baseline", idle, "shop-csv-sqlite")
	if err == nil || !strings.Contains(report, " MB | the baseline: failed |") {
		t.Errorf("got %v and\n%s\n%s", err, report, progress)
	}
}

func TestUnknownRowIsRefused(t *testing.T) {
	err := run(t.Context(), []string{"shop-*", "shpo-*"}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "shpo-*") {
		t.Errorf("got %v", err)
	}
}
