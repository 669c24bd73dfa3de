package job_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/job"
	schemasync "github.com/schemactl/schemactl/sync"
)

func query(t *testing.T, file, statement string) (text string) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.QueryRow(statement).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

// Runs on two machines share no state file, and so no lock on it.
func TestTwoRunsOfALoadInPartsRepeatNoRow(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "t.csv"), "n\n1\n2\n3\n4\n5\n")
	p := job.Pipeline{Name: "p", Dir: dir, Stages: []job.Entry{{Stage: job.Load{
		Extraction: job.Extraction{Source: job.Files{Path: []string{"t.csv"}}}, Target: "t.sqlite",
		Options: schemasync.Options{Mode: dialect.Append}, CommitEvery: 2,
	}}}}
	_, err := p.Run(t.Context(), job.Options{Progress: func(progress schemasync.Progress) {
		if progress.Doing == "committing" && progress.Rows == 2 {
			if _, err := p.Run(t.Context(), job.Options{}); err != nil {
				t.Error(err)
			}
		}
	}})
	if err == nil || !strings.Contains(err.Error(), "another run of this load") {
		t.Errorf("got %v", err)
	}
	if got := query(t, filepath.Join(dir, "t.sqlite"), "SELECT group_concat(n) FROM t"); got != "1,2,3,4,5" {
		t.Errorf("the table has %s", got)
	}
}
