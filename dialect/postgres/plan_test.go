package postgres_test

import (
	"os"
	"path/filepath"
	"strconv"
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
//	then:   SQL for both sides, after their own
//	rename: old=new, one a line
//	plan:   lines that the SQL must hold or, after !, must not
//	want:   a query, then its rows after the sync
//	error:  lines that the refusal must hold
//	needs:  the oldest server
//
// Unless it has `oneway:` or a rename, the case is also run backwards, in one of
// the other ways. Which one depends on the case and the server.
func TestMigrations(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server)
		target := newDatabase(t, server)
		turn, err := strconv.Atoi(source.query("SELECT current_setting('server_version_num')::int / 20000")[0])
		must(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			for i, c := range strings.Split("\n"+string(text), "\n== ")[1:] {
				name, body, _ := strings.Cut(c, "\n")
				t.Run(name, func(t *testing.T) {
					source.t = t
					target.t = t
					runCase(t, source, target, sections(body), ways[(i+turn)%len(ways)])
				})
			}
		}
	})
}

func sections(body string) map[string]string {
	found := map[string]string{}
	label := ""
	for line := range strings.Lines(body) {
		if word, rest, ok := strings.Cut(line, ":"); ok && word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
			label = word
			line = rest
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

func runCase(t *testing.T, source, target database, c map[string]string, back func(target, source database)) {
	const isOlder = "SELECT current_setting('server_version_num')::int / 10000 < "
	if needs := linesOf(c["needs"]); needs != nil && source.query(isOlder + needs[0])[0] == "t" {
		return
	}
	source.empty()
	target.empty()
	source.exec(c["both"] + c["to"] + c["then"])
	target.exec(c["both"] + c["from"] + c["then"] + c["rows"])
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
		source.exec(c["both"] + c["from"] + c["then"])
		back(target, source)
		target.wantCatalog(before)
	}
}

// ways lead to the same schema as a plain sync.
var ways = []func(target, source database){
	func(target, source database) {
		target.load(source, schemasync.Options{Prune: true, AllowEmpty: true, DryRun: true})
		target.load(source, prune)
	},
	func(target, source database) { target.sync(source, online) },
	func(target, source database) {
		plan := target.plan(source, schemasync.Options{Prune: true, AllowEmpty: true, Reversible: true})
		if out, err := target.psql(sqlOf(plan) + sqlOf(plan.Down) + sqlOf(plan)); err != nil {
			target.t.Fatal(out)
		}
	},
}

func TestAnotherKindOfRelationIsKept(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE MATERIALIZED VIEW v AS SELECT 1; CREATE VIEW t AS SELECT 1")
		target := newDatabase(t, server, "CREATE VIEW v AS SELECT 1; CREATE TABLE t (a int)")
		_, err := schemasync.Diff(t.Context(), source, target.DB, keep)
		wantError(t, err, "v: the target has another kind", "t: the target has another kind", "--prune")
	})
}

func TestChildThatOnlyTheTargetHasFollowsItsParent(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE p (a numeric(6,2) NOT NULL, b int DEFAULT 7)")
		target := newDatabase(t, server, `CREATE TABLE p (a numeric(6,3)); CREATE TABLE c () INHERITS (p); CREATE TABLE b () INHERITS (c);
			INSERT INTO b VALUES (1.255)`)
		_, err := schemasync.Sync(t.Context(), source, target.DB, keep)
		wantError(t, err, "b has 1 row whose a does not fit")
		target.exec("UPDATE b SET a = 1.25")
		target.sync(source, keep)
		target.want("TABLE b", "1.25|7")
	})
}
