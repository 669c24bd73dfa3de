package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/command"
)

func TestCustomBinary(t *testing.T) {
	dir := t.TempDir()
	pipeline, _ := os.ReadFile("custom.yaml")
	for name, text := range map[string]string{
		"custom.yaml": string(pipeline),
		"book.yaml": `__schema:
- {type: table, name: t, properties: {pre_commit_pipeline: [{repeat: {times: 5}}]}}
- {type: column, name: t.a, properties: {type: text}}
t: [{a: x}]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	for line, want := range map[string]string{
		"run custom.yaml":   "6 rows inserted.\nRepeated 3 rows of numbers\n",
		"load book.yaml":    "5 rows inserted",
		"run --json-schema": `"times"`,
	} {
		var output strings.Builder
		if code := command.Run(t.Context(), registry(), strings.Fields(line), &output, &output); code != 0 ||
			!strings.Contains(output.String(), want) {
			t.Errorf("%s: exit %d\n%s", line, code, &output)
		}
	}
}
