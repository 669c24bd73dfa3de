package faults

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/internal/testdb"
)

// TestTwoRuns holds one run at a step while another starts. They take turns, so
// both succeed, and each row is inserted once.
func TestTwoRuns(t *testing.T) {
	each(t, sampled(everyKind, sqliteFile, sqliteFile.missing(), csvFolder, postgres, mariaDB), func(l *lab) {
		l.flags = []string{"--json"}
		for _, at := range l.moments(step.changes, 1) {
			var other ending
			ended := make(chan struct{})
			end, where := l.loadWith(at, func(*process) {
				p := l.load()
				must(l.T, p.Start())
				go func() {
					other = p.wait()
					close(ended)
				}()
				select {
				case <-ended:
				case <-time.After(300 * time.Millisecond): // it is waiting, or slow
				}
			})
			<-ended
			if !end.succeeded() || !other.succeeded() {
				l.Fatalf("%s: %s\n%s\nthe other run: %s\n%s", where, end, end.stdout, other, other.stdout)
			}
			if items := insertedItems(l.T, end) + insertedItems(l.T, other); items != *rows {
				l.Errorf("%s: the runs inserted %d items, want %d", where, items, *rows)
			}
			l.judge(end, where)
		}
	})
}

func insertedItems(t *testing.T, end ending) (items int) {
	var result struct {
		Tables []struct {
			Name     string
			Inserted int
		}
	}
	must(t, json.Unmarshal([]byte(end.stdout), &result))
	for _, table := range result.Tables {
		if table.Name == "items" {
			items += table.Inserted
		}
	}
	return items
}

// TestSourceFileChanges saves the third edition over the second while it is read.
func TestSourceFileChanges(t *testing.T) {
	for _, k := range []kind{csvFolder, xlsxFile} {
		for _, way := range []string{"rewritten", "replaced"} {
			t.Run(k.name+"-"+way, func(t *testing.T) {
				l := newLab(t, sqliteFile, nil)
				editions := map[int]string{}
				for _, edition := range []int{second, third} {
					folder := t.TempDir()
					writeEdition(t, folder, edition)
					if k.name == xlsxFile.name {
						book := filepath.Join(t.TempDir(), k.file)
						prepare(t, "load", folder, book)
						folder = filepath.Dir(book)
					}
					editions[edition] = folder
				}
				folder := filepath.Join(l.root, "source")
				l.source = folder
				if k.name == xlsxFile.name {
					l.source = filepath.Join(folder, k.file)
				}
				reads := func(s step) bool { return s.reads() && strings.HasPrefix(s.file, folder) }
				l.changeSource(reads, func(edition int) { copyOver(t, editions[edition], folder, way == "replaced") })
			})
		}
	}
}

func copyOver(t *testing.T, from, to string, replace bool) {
	for _, name := range list(t, from) {
		data, err := os.ReadFile(filepath.Join(from, name))
		must(t, err)
		path := filepath.Join(to, name)
		if replace {
			put(t, path+".saving", string(data))
			must(t, os.Rename(path+".saving", path))
		} else {
			put(t, path, string(data))
		}
	}
}

// TestSourceDatabaseChanges commits the third edition while the second is read.
func TestSourceDatabaseChanges(t *testing.T) {
	each(t, append([]kind{sqliteFile}, sampled(servers, postgres, mariaDB)...), func(source *lab) {
		t := source.T
		prepare(t, "load", source.source, source.target)
		l := newLab(t, csvFolder.missing(), nil)
		l.source = source.target
		reads := step.sends
		var db *sql.DB
		if source.server == nil {
			// In any other mode a reader keeps writers out.
			var err error
			db, err = sql.Open("sqlite", source.target+"?_pragma=journal_mode(WAL)")
			must(t, err)
			defer db.Close()
			reads = func(s step) bool { return s.reads() && s.file == source.target }
		} else {
			db = testdb.SQL(t, source.target)
		}
		l.changeSource(reads, func(edition int) {
			change := `BEGIN;
				UPDATE customers SET name = replace(name, 'name <', 'name >');
				UPDATE orders SET note = replace(note, 'note <', 'note >');
				UPDATE items SET label = replace(label, 'label <', 'label >');
				COMMIT`
			marks := map[int][]string{second: {"<", "3", ">", "2"}, third: {"<", "2", ">", "3"}}
			_, err := db.Exec(strings.NewReplacer(marks[edition]...).Replace(change))
			must(t, err)
		})
	})
}

// changeSource expects a load to take one edition whole, or to refuse.
func (l *lab) changeSource(reads func(step) bool, save func(edition int)) {
	save(second)
	for _, at := range l.moments(reads, 2) {
		save(second)
		end, where := l.loadWith(at, func(*process) { save(third) })
		l.expectCause(end, where, "changed while it was being read")
		now := l.state()
		edition := slices.IndexFunc([]int{second, third}, func(edition int) bool { return cmp.Equal(now.tables(), tablesOf(edition)) })
		switch {
		case end.succeeded() && edition >= 0:
			l.note(end, []string{"second", "third"}[edition]+" edition")
		case end.ExitStatus() == 2 && cmp.Equal(now, l.before):
			l.note(end, whollyOld)
		default:
			l.Errorf("%s: %s\n%s\nthe target holds a mixture:\n%s", where, end, end.stderr, cmp.Diff(tablesOf(second), now.tables()))
		}
	}
}
