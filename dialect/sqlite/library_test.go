package sqlite_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
)

const libraryRows = `
	INSERT INTO branch (id, name, opened, parent_id) VALUES
		(1, 'North', '2020-01-01', 2), (2, 'South', NULL, NULL), (9, 'Closed', NULL, NULL);
	DELETE FROM branch WHERE id = 9;
	INSERT INTO author (id, given, family, born) VALUES (4, NULL, 'Unknown', 1500);
	INSERT INTO book (id, author_id, title, blurb, details) VALUES
		(10, 4, 'Ferns', 'green and quiet', '{"k":1}'), (20, 4, 'Mosses', 'damp', NULL);
	INSERT INTO copy VALUES (1, 100, 10, 'out'), (2, 100, 20, 'in');
	INSERT INTO loan (at_branch, at_serial, due) VALUES (1, 100, '2031-05-06');
	INSERT INTO review (rowid, body, stars) VALUES (6, 'worth reading', 5);
	INSERT INTO area VALUES (1, 0.5, 1.5);`

// readLibrary returns the schema of testdata/library.txtar after each edit.
func readLibrary(t *testing.T) []string {
	archive, err := txtar.ParseFile("testdata/library.txtar")
	must(t, err)
	versions := []string{string(archive.Files[0].Data)}
	for _, edit := range archive.Files[1:] {
		lines := slices.Collect(strings.Lines(versions[len(versions)-1]))
		at := 0
		for line := range strings.Lines(string(edit.Data)) {
			if line[0] == '+' {
				lines = slices.Insert(lines, at, line[1:])
				at++
			} else if at = slices.Index(lines, line[1:]); at >= 0 {
				lines = slices.Delete(lines, at, at+1)
			} else {
				t.Fatalf("%s: no line %s", edit.Name, line)
			}
		}
		versions = append(versions, strings.Join(lines, ""))
	}
	return versions
}

func TestLargeSchemaThroughEdits(t *testing.T) {
	for name, migrate := range map[string]func(f, fresh file){
		"applied": func(f, fresh file) { must(f.t, f.sync(fresh, prune)) },
		"loaded": func(f, fresh file) {
			_, err := f.load(fresh, prune)
			must(f.t, err)
		},
		"printed": func(f, fresh file) { f.mustShell(sqlite.Offline().Script(f.plan(fresh, prune).Statements)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFile(t)
			versions := readLibrary(t)
			back := slices.Clone(versions[:len(versions)-1])
			slices.Reverse(back)
			for step, version := range slices.Concat(versions, back) {
				fresh := newFile(t, version)
				migrate(f, fresh)
				if step == 0 {
					f.exec(libraryRows)
				}
				f.wantCatalog(fresh)
				f.wantInSync(fresh, prune)
				f.want("SELECT title, family FROM shelf_list ORDER BY 1", "Ferns|Unknown", "Mosses|Unknown")
				f.want("SELECT rowid FROM book_search('damp') UNION ALL SELECT rowid FROM review('worth')", "20", "6")
				f.want("SELECT (SELECT count(*) FROM copy), (SELECT count(*) FROM open_loans), (SELECT count(*) FROM history)", "2|1|1")
				f.want("SELECT seq FROM sqlite_sequence WHERE name = 'branch'", "9")
				f.want("PRAGMA foreign_key_check")
				if t.Failed() {
					t.Fatal("at step", step)
				}
			}
		})
	}
}

func TestCopyFiresNoTrigger(t *testing.T) {
	source := newFile(t, readLibrary(t)[0], libraryRows)
	f := newFile(t)
	f.wantLoad(source, upsert, 11, 0, 0, 0)
	f.wantCatalog(source)
	f.wantValues(source)
	f.want("SELECT rowid FROM book_search('damp')", "20")
	f.wantLoad(source, mirror, 0, 0, 11, 0)
}

func TestChinook(t *testing.T) {
	source := openFile(t, filepath.Join(testdb.Corpus(t), "chinook", "chinook.sqlite"))
	f := newFile(t)
	f.wantLoad(source, upsert, 15607, 0, 0, 0)
	f.wantCatalog(source)
	f.wantValues(source)
	f.wantInSync(source, prune)
	f.wantLoad(source, mirror, 0, 0, 15607, 0)
}
