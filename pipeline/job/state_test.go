package job_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/pipeline/job"
)

// The files of testdata/version1 are never written again: they stand for those that users have.
func resumeStored(t *testing.T, editState func(string) string) (string, *job.Result, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/version1/runs/question")); err != nil {
		t.Fatal(err)
	}
	state, err := os.ReadFile(filepath.Join(dir, "state.json"))
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "plants.csv"), "id,name\n1,fern\n2,moss\n") // whatever git does to line ends
	file, err := job.ReadFile(filepath.Join(dir, "pipelines.yaml"), job.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	options := job.Options{Resume: true, State: write(t, filepath.Join(dir, "state.json"), editState(string(state))),
		Set: map[string]string{"least": "2"}}
	result, err := file.Pipelines[0].Run(t.Context(), options)
	return dir, result, err
}

func TestRunOfVersion1IsResumed(t *testing.T) {
	dir, result, err := resumeStored(t, strings.Clone)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "first.sqlite")); err == nil || result.Stages[0].Status != job.DoneBefore {
		t.Error("the first stage was run again")
	}
	if got := query(t, filepath.Join(dir, "second.sqlite"), "SELECT group_concat(name || ' ' || region) FROM plants"); got != "moss north" {
		t.Errorf("the table has %s", got)
	}
}

func TestStateOfALaterVersionIsRefused(t *testing.T) {
	_, _, err := resumeStored(t, strings.NewReplacer(`"schemactl_run": 1`, `"schemactl_run": 2`).Replace)
	if err == nil || !strings.Contains(err.Error(), "has version 2, and this schemactl reads version 1") {
		t.Errorf("got %v", err)
	}
}
