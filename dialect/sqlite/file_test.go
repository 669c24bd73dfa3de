package sqlite_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (f file) wantNeighbours(names ...string) {
	f.t.Helper()
	if got := f.neighbours(); !slices.Equal(got, names) {
		f.t.Errorf("the folder holds %q, want %q", got, names)
	}
}

func TestMissingFileAppearsOnlyOnCommit(t *testing.T) {
	f := newFile(t)
	source := newFile(t, shelves)
	f.plan(source, prune)
	_, err := f.load(source, schemasync.Options{DryRun: true})
	must(t, err)
	f.wantNeighbours()

	tx, err := f.Begin(t.Context(), dialect.ReadWrite)
	must(t, err)
	must(t, tx.Apply(t.Context(), dialect.Statement{SQL: "CREATE TABLE t (a)"}))
	must(t, tx.Rollback())
	f.wantNeighbours()
	wantError(t, tx.Commit(t.Context()), "has ended")

	must(t, f.sync(source, prune))
	f.wantNeighbours("test.sqlite")
	f.want("PRAGMA journal_mode", "delete")
}

func TestAwkwardPaths(t *testing.T) {
	source := newFile(t, shelves)
	folder := t.TempDir()
	odd := openFile(t, filepath.Join(folder, "a b#c%20&é.db"))
	must(t, odd.sync(source, prune))
	odd.wantNeighbours("a b#c%20&é.db")

	wantError(t, openFile(t, filepath.Join(folder, "no", "such.db")).sync(source, prune), "its folder does not exist")
	wantError(t, openFile(t, folder).sync(source, prune), "it is not a file")
	text := filepath.Join(folder, "text.db")
	must(t, os.WriteFile(text, []byte("id,name\n1,fern\n"), 0o600))
	wantError(t, openFile(t, text).sync(source, prune), "text.db: the file is not a SQLite database")

	link := filepath.Join(folder, "link.db")
	if err := os.Symlink("real.db", link); err != nil {
		t.Skip("no symbolic links:", err)
	}
	must(t, openFile(t, link).sync(source, prune))
	openFile(t, filepath.Join(folder, "real.db")).wantCatalog(source)
}

func TestLogOfADeletedDatabaseIsNotReplayed(t *testing.T) {
	f := newFile(t)
	source := newFile(t, shelves)
	old := f.plain()
	_, err := old.Exec("PRAGMA journal_mode = WAL; CREATE TABLE stale (a)")
	must(t, err)
	log, err := os.ReadFile(f.path + "-wal")
	must(t, errors.Join(err, old.Close(), os.Remove(f.path), os.WriteFile(f.path+"-wal", log, 0o600)))
	must(t, f.sync(source, prune))
	f.wantCatalog(source)
}

func TestReadingLeavesAFileAlone(t *testing.T) {
	source := newFile(t, "PRAGMA journal_mode = WAL", shelves)
	before, err := os.ReadFile(source.path)
	must(t, err)
	newFile(t).wantLoad(source, upsert, 2, 0, 0, 0)
	source.wantNeighbours("test.sqlite")
	if after, err := os.ReadFile(source.path); err != nil || !slices.Equal(before, after) {
		t.Errorf("the source changed (%v)", err)
	}
	for _, access := range []dialect.Access{dialect.ReadOnly, dialect.Scratch} {
		tx, err := source.Begin(t.Context(), access)
		must(t, err)
		wantError(t, tx.Apply(t.Context(), dialect.Statement{SQL: "DROP TABLE jar"}), "may only read")
		must(t, tx.Rollback())
	}
}

func TestRunsTakeTurns(t *testing.T) {
	shape := newFile(t, shelves)
	for name, f := range map[string]file{"missing": newFile(t), "present": newFile(t, "CREATE TABLE other (a)")} {
		var runs errgroup.Group
		for id := range 6 {
			source := shape.sheets(sheet("shelf", "id,tag", fmt.Sprint(id+1, ",x")))
			runs.Go(func() error {
				_, err := f.load(source, upsert)
				return err
			})
		}
		if err := runs.Wait(); err != nil {
			t.Fatal(name, err)
		}
		f.want("SELECT count(*) FROM shelf", "6")
		f.wantNeighbours("test.sqlite")
	}
}

func TestWaitingForALockCanBeCancelled(t *testing.T) {
	for _, f := range []file{newFile(t), newFile(t, shelves)} {
		holder, err := f.Begin(t.Context(), dialect.ReadWrite)
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := f.Begin(ctx, dialect.ReadWrite); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
		cancel()
		must(t, holder.Rollback())
	}
}

// writeUntilKilled is the child process of TestKill. It writes more than the
// cache holds, so that the file itself has changed.
func writeUntilKilled(t *testing.T, path string) {
	tx, err := openFile(t, path).Begin(t.Context(), dialect.ReadWrite)
	must(t, err)
	for _, sql := range []string{"DROP TABLE IF EXISTS jar", "CREATE TABLE big AS SELECT zeroblob(40000000)"} {
		must(t, tx.Apply(t.Context(), dialect.Statement{SQL: sql}))
	}
	fmt.Println("written")
	_, _ = io.ReadAll(os.Stdin)
}

func TestKill(t *testing.T) {
	const variable = "SCHEMACTL_TEST_VICTIM"
	if path := os.Getenv(variable); path != "" {
		writeUntilKilled(t, path)
		return
	}
	kill := func(f file) {
		child := exec.Command(os.Args[0], "-test.run=^TestKill$")
		child.Env = append(os.Environ(), variable+"="+f.path)
		_, inErr := child.StdinPipe()
		output, outErr := child.StdoutPipe()
		must(t, errors.Join(inErr, outErr, child.Start()))
		line, _ := bufio.NewReader(output).ReadString('\n')
		must(t, child.Process.Kill())
		_ = child.Wait()
		if line != "written\n" {
			t.Fatalf("the child said %q", line)
		}
	}
	source := newFile(t, shelves)
	stored := newFile(t, shelves)
	missing := newFile(t)
	stored.unchangedBy(func() {
		kill(stored)
		stored.wantInSync(source, prune)
	})
	kill(missing)
	if _, err := os.Stat(missing.path); err == nil {
		t.Error("the kill left the file behind")
	}
	must(t, missing.sync(source, prune))
	missing.wantCatalog(source)
	missing.wantNeighbours("test.sqlite")
}

func TestMemoryKeepsWhatIsCommitted(t *testing.T) {
	db, err := sqlite.Memory()
	must(t, err)
	source := newFile(t, shelves)
	_, err = schemasync.Load(t.Context(), source.sheets(sheet("jar", "id,shelf_id", "1,9")), db, upsert)
	wantError(t, err, "no row in shelf has id 9")
	_, err = schemasync.Load(t.Context(), source, db, upsert)
	must(t, err)
	f := newFile(t)
	f.wantLoad(db, upsert, 2, 0, 0, 0)
	f.wantValues(source)
	must(t, errors.Join(db.Close(), db.Close()))
	_, err = db.Inspect(t.Context())
	wantError(t, err, "closed")
}

func TestIdentity(t *testing.T) {
	marks := func(f file) []string {
		tx, err := f.Begin(t.Context(), dialect.ReadOnly)
		must(t, err)
		found, err := tx.(dialect.Identifier).Identity(t.Context())
		must(t, errors.Join(err, tx.Rollback()))
		return found
	}
	same := func(a, b file) bool {
		return slices.ContainsFunc(marks(a), func(mark string) bool { return slices.Contains(marks(b), mark) })
	}
	f := newFile(t, shelves)
	missing := newFile(t)
	t.Chdir(filepath.Dir(f.path))
	if !same(f, openFile(t, "test.sqlite")) || same(f, newFile(t, shelves)) || same(missing, missing) {
		t.Errorf("the marks %q do not tell the file from others", marks(f))
	}
}
