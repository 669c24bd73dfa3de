package postgres_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// TestMigrations runs the cases of testdata/*.txt. A case starts with `== name`,
// and has these sections, each after its label at the start of a line:
//
//	both:   SQL for both sides
//	from:   SQL for the target, and rows: for its rows
//	to:     SQL for the source
//	rename: old=new, one a line
//	plan:   lines that the SQL must hold or, after !, must not
//	want:   a query, then its rows after the sync
//	error:  lines that the refusal must hold
//	needs:  the oldest server
//
// Unless it has `oneway:` or a rename, the case is also run backwards.
func TestMigrations(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source, target := newDatabase(t, server), newDatabase(t, server)
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			for _, c := range strings.Split("\n"+string(text), "\n== ")[1:] {
				name, body, _ := strings.Cut(c, "\n")
				t.Run(name, func(t *testing.T) {
					source.t, target.t = t, t
					runCase(t, source, target, sections(body))
				})
			}
		}
	})
}

func sections(body string) map[string]string {
	found, label := map[string]string{}, ""
	for line := range strings.Lines(body) {
		if word, rest, ok := strings.Cut(line, ":"); ok && word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
			label, line = word, rest
		}
		found[label] += line
	}
	return found
}

func linesOf(section string) (lines []string) {
	for line := range strings.Lines(section) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func runCase(t *testing.T, source, target database, c map[string]string) {
	if needs := linesOf(c["needs"]); needs != nil && source.query("SELECT current_setting('server_version_num')::int / 10000 < " + needs[0])[0] == "t" {
		return
	}
	source.empty()
	target.empty()
	source.exec(c["both"] + c["to"])
	target.exec(c["both"] + c["from"] + c["rows"])
	options := prune
	for _, line := range linesOf(c["rename"]) {
		rename, err := schemasync.ParseRename(line)
		must(t, err)
		options.Renames = append(options.Renames, rename)
	}
	before := target.catalog()
	if refusal := linesOf(c["error"]); refusal != nil {
		_, err := schemasync.Sync(t.Context(), source, target.DB, options)
		wantError(t, err, refusal...)
		target.wantCatalog(before)
		return
	}
	if mode := os.Getenv("ZZ"); mode != "" {
		switch mode {
		case "load":
			o := options
			o.DryRun = true
			target.load(source, o)
			target.load(source, options)
		case "online":
			options.Online = true
			target.sync(source, options)
		case "down":
			options.Reversible = true
			p := target.plan(source, options)
			if out, err := target.psql(sqlOf(p)); err != nil {
				t.Fatal(out)
			}
			target.wantCatalog(source.catalog())
			if out, err := target.psql(sqlOf(p.Down)); err != nil {
				t.Fatal(out)
			}
			target.wantCatalog(before)
			return
		}
		target.wantCatalog(source.catalog())
		if c["oneway"] == "" && c["rename"] == "" {
			source.empty()
			source.exec(c["both"] + c["from"])
			if mode == "load" {
				target.load(source, options)
			} else {
				target.sync(source, options)
			}
			target.wantCatalog(before)
		}
		return
	}
	script := sqlOf(target.sync(source, options))
	for _, line := range linesOf(c["plan"]) {
		if part, absent := strings.CutPrefix(line, "!"); strings.Contains(script, part) == absent {
			t.Errorf("the plan should have %s:\n%s", line, script)
		}
	}
	target.wantCatalog(source.catalog())
	if want := linesOf(c["want"]); want != nil {
		target.want(want[0], want[1:]...)
	}
	if c["oneway"] == "" && c["rename"] == "" && !t.Failed() {
		source.empty()
		source.exec(c["both"] + c["from"])
		target.sync(source, prune)
		target.wantCatalog(before)
	}
}
