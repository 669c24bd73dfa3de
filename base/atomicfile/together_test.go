package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFilesChangeTogetherWhereverARunIsKilled(t *testing.T) {
	for steps, want := range []string{"old", "new", "new", "new"} {
		root := t.TempDir()
		var files []*File
		for _, name := range []string{"rows", "schema", "record"} {
			put(t, filepath.Join(root, name), "old")
			files = append(files, stage(t, filepath.Join(root, name), true))
		}
		_, err := writeJournal(files[0], files[1:])
		must(t, err)
		for i, file := range files {
			if i < steps {
				must(t, file.rename())
			}
			must(t, file.lock.file.Close()) // as the system does after a kill
		}
		must(t, Finish(files[0].path))
		must(t, Recover(files[1].path))
		must(t, Recover(files[2].path))
		expect(t, root, map[string]string{"rows": want, "schema": want, "record": want})
	}
}

func TestCommitTogetherLeavesNothingElse(t *testing.T) {
	root := t.TempDir()
	put(t, filepath.Join(root, "rows"), "old")
	companion := stage(t, filepath.Join(root, "schema"), true)
	must(t, companion.Resemble(filepath.Join(root, "rows")))
	must(t, CommitTogether(stage(t, filepath.Join(root, "rows"), true), []*File{companion}))
	expect(t, root, map[string]string{"rows": "new", "schema": "new"})
	rows, _ := os.Stat(filepath.Join(root, "rows"))
	schema, _ := os.Stat(filepath.Join(root, "schema"))
	if rows.Mode() != schema.Mode() {
		t.Errorf("the companion has the mode %s beside %s", schema.Mode(), rows.Mode())
	}
}
