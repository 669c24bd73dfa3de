package sqlite_test

import (
	"errors"
	"os"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// during returns options that call do once, when a load has begun to move rows.
func during(do func()) schemasync.Options {
	done := false
	return schemasync.Options{Progress: func(p schemasync.Progress) {
		if p.Rows > 0 && !done {
			done = true
			do()
		}
	}}
}

func TestTargetThatIsReplacedDuringTheRun(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		f := newFile(t, "PRAGMA journal_mode = "+mode, shelves)
		other := newFile(t, shelves)
		tx, err := f.Begin(t.Context(), dialect.ReadWrite)
		must(t, err)
		must(t, tx.Apply(t.Context(), dialect.Statement{SQL: "DELETE FROM jar"}))
		must(t, os.Rename(other.path, f.path))
		wantError(t, tx.Commit(t.Context()), "replaced during the run")
		f.want("SELECT count(*) FROM jar", "1")
	}
}

func TestNewTargetThatAnotherProgramCreatesFirst(t *testing.T) {
	f := newFile(t)
	_, err := f.load(newFile(t, shelves), during(func() { f.exec("CREATE TABLE theirs (a)") }))
	wantError(t, err, "another program created the file")
	f.want("SELECT name FROM sqlite_master", "theirs")
	f.wantNeighbours("test.sqlite")
}

func TestCopyIsOneSnapshotBesideAWriter(t *testing.T) {
	const write = "BEGIN; INSERT INTO shelf VALUES (8, 'new'); INSERT INTO jar VALUES (2, 8); COMMIT"
	for mode, allowed := range map[string]bool{"WAL": true, "DELETE": false} {
		source := newFile(t, "PRAGMA journal_mode = "+mode, shelves)
		f := newFile(t)
		written := errors.New("the writer never ran")
		_, err := f.load(source, during(func() { written = source.try(write) }))
		must(t, err)
		if allowed {
			must(t, written)
			source.want("SELECT count(*) FROM jar", "2")
		} else {
			wantError(t, written, "locked")
		}
		f.want("SELECT count(*), (SELECT count(*) FROM jar) FROM shelf", "1|1")
	}
}

func TestNobodyWritesBetweenALoadsComparisonAndItsCommit(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		f := newFile(t, "PRAGMA journal_mode = "+mode, shelves)
		var written error
		_, err := f.load(f.sheets(sheet("shelf", "id,tag", "7,low")), during(func() { written = f.try("UPDATE shelf SET tag = 'theirs'") }))
		must(t, err)
		wantError(t, written, "locked")
	}
}

func TestFileInWALModeInAFolderThatCannotBeWritten(t *testing.T) {
	source := newFile(t, "PRAGMA journal_mode = WAL", shelves)
	// A link to nowhere keeps even the superuser from creating the file of locks.
	if err := os.Symlink("missing/log", source.path+"-shm"); err != nil {
		t.Skip("no symbolic links:", err)
	}
	newFile(t).wantLoad(source, upsert, 2, 0, 0, 0)
}
