package job_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/schemactl/schemactl/pipeline/job"
	schemasync "github.com/schemactl/schemactl/sync"
)

// The files as they are when the commit begins are those that a kill would leave.
func TestAppendKilledAtItsCommitIsNotRepeated(t *testing.T) {
	for _, test := range []struct {
		name, settings, answer string
		committed              bool
	}{
		{"committed", "", "yes", true},
		{"committed with no_sync", "no_sync: true,", "yes", true},
		{"rolled back", "", "no", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			target := filepath.Join(dir, "t.sqlite")
			state := filepath.Join(dir, "state.json")
			write(t, filepath.Join(dir, "t.csv"), "tag\nfern\nfern\n")
			query(t, target, "CREATE TABLE t (tag text); SELECT ''")
			file, err := job.ReadFile(write(t, filepath.Join(dir, "p.yaml"),
				`{version: 1, pipelines: {p: {stages: [{load: {source: t.csv, `+test.settings+
					` target: t.sqlite, mode: append}}]}}}`), job.Builtin())
			if err != nil {
				t.Fatal(err)
			}
			var atCommit []byte
			if _, err := file.Pipelines[0].Run(t.Context(), job.Options{State: state, Progress: func(p schemasync.Progress) {
				if p.Doing == "committing" {
					atCommit, _ = os.ReadFile(state)
				}
			}}); err != nil {
				t.Fatal(err)
			}
			write(t, state, string(atCommit))
			if !test.committed {
				query(t, target, "DELETE FROM t; SELECT ''")
			}

			resume := job.Options{State: state, Resume: true}
			_, err = file.Pipelines[0].Run(t.Context(), resume)
			question, waits := errors.AsType[*job.Question](err)
			if !waits {
				t.Fatalf("the run did not ask: %v", err)
			}
			resume.Set = map[string]string{question.Name: test.answer}
			if _, err := file.Pipelines[0].Run(t.Context(), resume); err != nil {
				t.Fatal(err)
			}
			if rows := query(t, target, "SELECT count(*) FROM t"); rows != "2" {
				t.Errorf("the table has %s rows", rows)
			}
		})
	}
}
