package job_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/pipeline/job"
)

const asCommand = "SCHEMACTL_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		command.Main(job.Builtin())
	}
	os.Exit(m.Run())
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKilledLoadResumesToExactlyTheRightRows(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "t.sqlite")
		db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(30000)")
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		killAndResume(t, path, db)
	})
	if testing.Short() {
		return
	}
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		url := server.Database(t)
		killAndResume(t, url, testdb.SQL(t, url))
	})
}

// The table has no key, so nothing but the position keeps a row from being
// repeated. The steps drop rows and multiply them, so the position is not a line.
func killAndResume(t *testing.T, target string, db *sql.DB) {
	const lines, size = 750, 67
	var source strings.Builder
	source.WriteString("n,tags\n")
	for n := range lines {
		fmt.Fprintf(&source, "%d,a b\n", n)
	}
	if _, err := db.Exec("CREATE TABLE t (n bigint, tags text)"); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "t.csv"), source.String())
	file := write(t, filepath.Join(dir, "p.yaml"),
		fmt.Sprintf(`{version: 1, pipelines: {p: {stages: [{load: {source: t.csv, target: "env:TARGET",
		mode: append, commit_every: %d, tables: {t: [{filter: "n %% 3 != 0"}, {split: {column: tags, separator: " "}}]}}}]}}}`, size))
	count := func(query string) (n int) {
		if err := db.QueryRow(query).Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	random := rand.New(rand.NewPCG(1, 2))
	var kills, outrun int
	for {
		args := []string{"run", file}
		if kills > 0 {
			args = append(args, "--resume")
		}
		var output strings.Builder
		run := exec.Command(os.Args[0], args...)
		run.Env = append(os.Environ(), asCommand+"=1", "TARGET="+target)
		run.Stdout = &output
		run.Stderr = &output
		before := count("SELECT count(*) FROM t")
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		exited := make(chan error, 1)
		go func() { exited <- run.Wait() }()
		for kills < 4 && len(exited) == 0 {
			time.Sleep(2 * time.Millisecond)
			if count("SELECT count(*) FROM t") > before {
				time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
				_ = run.Process.Kill()
				break
			}
		}
		err := <-exited
		if err == nil && kills == 0 && outrun < 50 {
			// On a busy machine the load can end before the first kill, which proves nothing.
			outrun++
			if _, err := db.Exec("DELETE FROM t"); err != nil {
				t.Fatal(err)
			}
			continue
		}
		if err == nil {
			break
		}
		if output.Len() > 0 && !strings.Contains(output.String(), ": done") {
			t.Fatalf("%v\n%s", err, &output)
		}
		kills++
		if stored := count("SELECT count(*) FROM t"); stored%size != 0 && stored != 1000 {
			t.Errorf("a kill left %d rows, which is part of a part", stored)
		}
	}
	rows := count("SELECT count(*) FROM t")
	distinct := count("SELECT count(*) FROM (SELECT DISTINCT n, tags FROM t WHERE n % 3 <> 0) AS d")
	if rows != 1000 || distinct != 1000 || kills == 0 {
		t.Errorf("after %d kills there are %d rows, of which %d are distinct and wanted", kills, rows, distinct)
	}
}
