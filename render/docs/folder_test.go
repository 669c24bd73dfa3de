package docs_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

const manifest = ".schemactl-docs.json"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir string, s *schema.Schema, format docs.Format) *docs.Result {
	t.Helper()
	result, err := docs.Write(t.Context(), dir, s, docs.Options{Format: format})
	must(t, err)
	return result
}

func generated(t *testing.T, s *schema.Schema, format docs.Format) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "docs")
	write(t, dir, s, format)
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
}

func expectProblems(t *testing.T, dir string, s *schema.Schema, want ...string) {
	t.Helper()
	before := contents(t, dir)
	problems, err := docs.Check(t.Context(), dir, s, docs.Options{})
	must(t, err)
	var got []string
	for _, problem := range problems {
		got = append(got, problem.String())
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func expectRefusal(t *testing.T, dir string, s *schema.Schema, want string) {
	t.Helper()
	before := contents(t, dir)
	if _, err := docs.Write(t.Context(), dir, s, docs.Options{}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestOutputIgnoresTheSchemasNameAndOrder(t *testing.T) {
	for _, format := range []docs.Format{docs.Markdown, docs.HTML} {
		for _, s := range []*schema.Schema{rendertest.Library(), rendertest.Tree(90)} {
			s.Name = "production"
			first := contents(t, generated(t, s, format))
			s.Name = "staging"
			slices.Reverse(s.Tables)
			slices.Reverse(s.Objects)
			if diff := cmp.Diff(first, contents(t, generated(t, s, format))); diff != "" {
				t.Error(diff)
			}
		}
	}
}

func TestCheckNamesEachProblemAndWriteMendsThem(t *testing.T) {
	s := rendertest.Library()
	dir := generated(t, s, docs.Markdown)
	expectProblems(t, dir, s)
	files := contents(t, dir)
	must(t, os.Remove(filepath.Join(dir, "tables/authors.svg")))
	put(t, dir, "tables/books.svg", "<svg/>")
	put(t, dir, "tables/cards.md", files["tables/cards.md"]+"A note.\n")
	s.Tables = s.Tables[:len(s.Tables)-1]
	expectProblems(t, dir, s, "stale: README.md", "stale: README.svg", "missing: tables/authors.svg", "edited: tables/books.svg",
		"edited: tables/cards.md", "obsolete: tables/settings.md", "obsolete: tables/settings.svg")

	want := &docs.Result{
		Written: []string{"README.md", "README.svg", "tables/authors.svg", "tables/books.svg", "tables/cards.md"},
		Removed: []string{"tables/settings.md", "tables/settings.svg"}, Unchanged: 13,
	}
	diff := cmp.Diff(want, write(t, dir, s, docs.Markdown))
	diff += cmp.Diff(contents(t, generated(t, s, docs.Markdown)), contents(t, dir))
	if diff != "" {
		t.Error(diff)
	}
}

func TestCheckAcceptsWindowsLineEnds(t *testing.T) {
	dir := generated(t, rendertest.Library(), docs.Markdown)
	for name, content := range contents(t, dir) {
		put(t, dir, name, strings.ReplaceAll(content, "\n", "\r\n"))
	}
	expectProblems(t, dir, rendertest.Library())
}

func TestHandWrittenFilesAreNeverTouched(t *testing.T) {
	dir := generated(t, rendertest.Library(), docs.Markdown)
	mine := map[string]string{
		"guide.md": "mine", "tables/notes.md": "mine", "tables/sketch.svg": "<svg/>",
		"tables/copied.md":   contents(t, dir)["tables/books.md"],
		"tables/settings.md": "# A page that was taken over\n",
	}
	for name, content := range mine {
		put(t, dir, name, content)
	}
	write(t, dir, &schema.Schema{}, docs.HTML)
	write(t, dir, &schema.Schema{}, docs.Markdown)
	after := contents(t, dir)
	delete(after, "README.md")
	delete(after, manifest)
	if diff := cmp.Diff(mine, after); diff != "" {
		t.Error(diff)
	}
}

func TestAFileInTheWayIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	fresh := t.TempDir()
	put(t, fresh, "README.md", "# Mine\n")
	expectRefusal(t, fresh, rendertest.Library(), "README.md is in the way")
	expectProblems(t, fresh, &schema.Schema{}, "missing: "+manifest, "not generated: README.md")

	for _, name := range []string{"README.md", "tables/fines.md", "tables/fines.svg"} {
		dir := generated(t, rendertest.Library(), docs.Markdown)
		put(t, dir, name, "mine")
		expectRefusal(t, dir, rendertest.NextLibrary(), filepath.FromSlash(name)+" is in the way")
	}
}

func TestLinksAreNotWrittenThrough(t *testing.T) {
	for _, name := range []string{"README.svg", "tables"} {
		elsewhere := generated(t, rendertest.Library(), docs.Markdown)
		dir := generated(t, rendertest.Library(), docs.Markdown)
		must(t, os.RemoveAll(filepath.Join(dir, name)))
		if err := os.Symlink(filepath.Join(elsewhere, name), filepath.Join(dir, name)); err != nil {
			t.Skip("cannot make a symbolic link here:", err)
		}
		expectRefusal(t, dir, rendertest.NextLibrary(), "is in the way")
		expectProblems(t, elsewhere, rendertest.Library())
	}
}

func TestABadManifestDeletesNothing(t *testing.T) {
	for content, want := range map[string]string{
		"<<<<<<< HEAD":   "is damaged",
		`{"version": 2}`: "has version 2",
		`{"version": 1, "files": {"../keep.svg": ""}}`: "not within the folder",
	} {
		dir := generated(t, rendertest.Library(), docs.Markdown)
		put(t, dir, manifest, content)
		expectRefusal(t, dir, rendertest.NextLibrary(), want)

		must(t, os.Remove(filepath.Join(dir, manifest)))
		write(t, dir, rendertest.NextLibrary(), docs.Markdown)
		expectProblems(t, dir, rendertest.NextLibrary())
	}
	dir := t.TempDir()
	put(t, dir, "logo.svg", "mine")
	put(t, dir, manifest, `{"version": 1, "files": {"logo.svg": ""}}`)
	if result := write(t, dir, &schema.Schema{}, docs.Markdown); len(result.Removed) > 0 {
		t.Errorf("removed %s", result.Removed)
	}
}

func TestACancelledRunWritesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	_, err := docs.Write(ctx, dir, rendertest.Library(), docs.Options{})
	if !errors.Is(err, context.Canceled) || len(contents(t, dir)) > 0 {
		t.Errorf("got %v and %d files", err, len(contents(t, dir)))
	}
}
