package sqlite_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/sqlite"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestPrintedRebuildInSomeonesTransaction(t *testing.T) {
	f := newFile(t, shelves)
	next := newFile(t, tighterShelves)
	script := sqlite.Offline().Script(f.plan(next, prune).Statements)
	f.unchangedBy(func() {
		output, _ := f.shell("PRAGMA foreign_keys = ON; BEGIN;\n" + script + "COMMIT;\n")
		if !strings.Contains(output, "foreign keys are on, so rebuilding shelf") {
			t.Errorf("the shell said %q", output)
		}
	})
	f.unchangedBy(func() { f.mustShell("BEGIN;\n" + script + "ROLLBACK;\n") })
	f.mustShell("BEGIN;\n" + script + "COMMIT;\n")
	f.wantCatalog(next)
	f.want("SELECT * FROM jar", "1|7")
}

func TestPrintedRebuildOfATableThatHasMoved(t *testing.T) {
	for _, since := range []string{
		"ALTER TABLE shelf ADD COLUMN colour",
		"ALTER TABLE shelf RENAME COLUMN tag TO label",
		"CREATE INDEX by_tag ON shelf (tag)",
		"CREATE TRIGGER note AFTER INSERT ON SHELF BEGIN SELECT 1; END",
		"CREATE TABLE new_shelf (id, tag)",
		"INSERT INTO shelf VALUES (8, NULL)",
	} {
		f := newFile(t, shelves)
		script := sqlite.Offline().Script(f.plan(newFile(t, tighterShelves), prune).Statements)
		f.exec(since)
		f.unchangedBy(func() {
			if _, err := f.shell(script); err == nil || f.try(script) == nil {
				t.Errorf("the script ran after %s", since)
			}
		})
	}
}

const awkwardValues = `CREATE TABLE odd (id INTEGER PRIMARY KEY AUTOINCREMENT, anything, real REAL, price DECIMAL(9,2), at DATETIME);
	INSERT INTO odd (anything, real, price, at) VALUES
		('it''s; -- no comment' || char(10) || '.quit' || char(13, 10) || 'go', 0.1, 19.9, '2031-03-04T10:00:00Z'),
		('a' || char(0) || 'b', 9e999, 0.125, 'soon'), (CAST(X'ff' AS TEXT), -9e999, 'free', 1700000000),
		(X'', 1e300, 1e20, 2460000.5), (2.0, 5e-324, -9223372036854775808, NULL), (-9223372036854775808, 3, 7, ''), ('', 0, 0, 0);
	DELETE FROM odd WHERE id = 7;`

func TestDumpRestoresEveryValue(t *testing.T) {
	source := newFile(t, awkwardValues, readLibrary(t)[0], libraryRows)
	var dump bytes.Buffer
	_, err := schemasync.Dump(t.Context(), &dump, source, sqlite.Offline(), upsert)
	must(t, err)

	read, err := sqlite.ReadScript(t.Context(), "dump.sql", bytes.NewReader(dump.Bytes()))
	must(t, err)
	defer read.Close()
	loaded := newFile(t)
	_, err = loaded.load(read, upsert)
	must(t, err)
	loaded.wantCatalog(source)
	loaded.wantValues(source)

	restored := newFile(t)
	restored.mustShell(dump.String())
	restored.wantCatalog(source)
	restored.wantValues(source)
}

func TestReadWhatTheShellPrints(t *testing.T) {
	source := newFile(t, readLibrary(t)[0], libraryRows, "ANALYZE")
	for _, command := range []string{".schema", ".dump"} {
		read, err := sqlite.ReadScript(t.Context(), "shell.sql", strings.NewReader(source.mustShell(command)))
		must(t, err)
		source.wantInSync(read, prune)
		f := newFile(t)
		_, err = f.load(read, upsert)
		must(t, err)
		f.wantCatalog(source)
		if command == ".dump" {
			f.wantValues(source)
		}
		must(t, read.Close())
	}
}

func TestScriptTouchesNoFile(t *testing.T) {
	other := newFile(t, shelves)
	t.Chdir(filepath.Dir(other.path))
	script := "\ufeff.headers on\r\nPRAGMA journal_mode = WAL; PRAGMA query_only = ON; PRAGMA temp_store_directory = '.';\n" +
		"ATTACH DATABASE 'test' || '.sqlite' AS other; attach 'new.db' as more;\n" +
		"DROP TABLE IF EXISTS other.jar; CREATE TABLE other.lid (a); CREATE TABLE t (a DEFAULT ';\n.quit');\n" +
		"VACUUM INTO 'copy.db'; CREATE TRIGGER r AFTER INSERT ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END;\n" +
		"END; CREATE TABLE u (a) -- no semicolon"
	other.unchangedBy(func() {
		read, err := sqlite.ReadScript(t.Context(), "hand.sql", strings.NewReader(script))
		must(t, err)
		defer read.Close()
		f := newFile(t)
		must(t, f.sync(read, prune))
		f.want("SELECT name FROM sqlite_master ORDER BY 1", "r", "t", "u")
		notes := strings.Join(f.plan(read, prune).Notes.Lines(), "\n")
		if !strings.Contains(notes, "table lid of the attached database other") {
			t.Errorf("the notes are %q", notes)
		}
	})
	other.wantNeighbours("test.sqlite")
}

func TestBadScriptsNameTheLine(t *testing.T) {
	for script, message := range map[string]string{
		"CREATE TABLE a (x);\n\n-- note\nCREATE TABEL b (x);":                    `bad.sql: line 4: near "TABEL": syntax error`,
		"CREATE TABLE a (x NOT NULL);\nSELECT '\n'; INSERT INTO a VALUES (NULL)": "line 3: NOT NULL constraint failed: a.x",
		"SELECT 1;\n.read " + os.DevNull + "\n":                                  "line 2: .read is a command of the sqlite3 shell",
		"SELECT 1;\nSELECT 'open;\n":                                             "line 2: a quote or a comment is not closed",
		"BEGIN;\nCREATE TABLE a (x);\n":                                          "ends inside a transaction",
		"BEGIN;\nROLLBACK; -- due to errors\n":                                   "could not finish this dump",
		"SQLite format 3\x00":                                                    "NUL",
	} {
		_, err := sqlite.ReadScript(t.Context(), "bad.sql", strings.NewReader(script))
		wantError(t, err, message)
	}
}
