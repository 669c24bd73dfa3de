package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func expect(t *testing.T, root string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && !strings.HasSuffix(path, ".tmp") {
			return err
		}
		data, _ := os.ReadFile(filepath.Join(root, path))
		got[path] = string(data)
		return nil
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func stage(t *testing.T, path string, replace bool) *File {
	t.Helper()
	file, err := Create(path, replace)
	must(t, err)
	_, err = file.Write([]byte("new"))
	must(t, err)
	return file
}

func TestNewFileNeverReplaces(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	file := stage(t, path, false)
	put(t, path, "made meanwhile")
	if err := file.Commit(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Commit: %v", err)
	}
	file.Discard()
	if _, err := Create(path, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Create: %v", err)
	}
	expect(t, dir, map[string]string{"a": "made meanwhile"})
}

func TestReplaceKeepsLinkAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links and Unix permissions")
	}
	dir := t.TempDir()
	real, link := filepath.Join(dir, "real"), filepath.Join(dir, "link")
	put(t, real, "old")
	must(t, os.Symlink(real, link))
	stage(t, link, true).Discard()
	expect(t, dir, map[string]string{"real": "old", "link": "old"})
	must(t, stage(t, link, true).Commit())
	expect(t, dir, map[string]string{"real": "new", "link": "new"})
	if info, _ := os.Stat(real); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestFolderKeepsOtherEntries(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"same", "stale", "notes", "sub/deep"} {
		put(t, filepath.Join(dir, "out", name), "old")
	}
	folder, err := CreateFolder(filepath.Join(dir, "out"), true)
	must(t, err)
	put(t, filepath.Join(folder.Staged, "same"), "new")
	must(t, folder.Commit(func(name string) bool { return name == "stale" }))
	folder.Discard()
	expect(t, dir, map[string]string{"out/same": "new", "out/notes": "old", "out/sub/deep": "old"})
}

// TestRecover stops an exchange in steps after each of them, as a kill would.
func TestRecover(t *testing.T) {
	for steps, want := range []string{"old", "old", "old", "new", "new"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out")
		for _, name := range []string{"same", "notes", "sub/deep"} {
			put(t, filepath.Join(path, name), "old")
		}
		folder, err := CreateFolder(path, true)
		must(t, err)
		put(t, filepath.Join(folder.Staged, "same"), "new")
		p := folder.place
		for _, step := range []func() error{
			func() error { return folder.keepOthers(func(string) bool { return false }) },
			func() error { return os.Rename(p.path, p.aside) },
			func() error { return os.Rename(p.staged, p.path) },
			func() error { return os.Rename(p.aside, p.staged) },
		}[:steps] {
			must(t, step())
		}
		must(t, folder.lock.file.Close())
		must(t, Recover(path))
		expect(t, dir, map[string]string{"out/same": want, "out/notes": "old", "out/sub/deep": "old"})
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	file := stage(t, path, true)
	if _, err := Create(path, true); !errors.Is(err, errBusy) {
		t.Errorf("Create: %v", err)
	}
	must(t, Recover(path))
	must(t, file.Commit())
	next := stage(t, path, true)
	file.Discard()
	must(t, next.Commit())
	expect(t, dir, map[string]string{"a": "new"})
}
