package sqlite_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// migration is a case of testdata/migrations.txtar.
type migration struct {
	from, to   string
	directives [][2]string
}

func parseMigration(text string) (m migration) {
	m.from, text, _ = strings.Cut(text, "\nto\n")
	for line := range strings.Lines(text) {
		if word, rest, ok := strings.Cut(line, ": "); ok && !strings.Contains(word, " ") {
			m.directives = append(m.directives, [2]string{word, strings.TrimSpace(rest)})
		} else {
			m.to += line
		}
	}
	return m
}

func (m migration) all(word string) (found []string) {
	for _, directive := range m.directives {
		if directive[0] == word {
			found = append(found, directive[1])
		}
	}
	return found
}

func (m migration) source(t *testing.T, fresh file) dialect.Source {
	s, err := fresh.Inspect(t.Context())
	must(t, err)
	for _, using := range m.all("using") {
		name, sql, _ := strings.Cut(using, "=")
		table, column, _ := strings.Cut(name, ".")
		s.Table(schema.Name{Name: table}).Column(column).Using = sql
	}
	for _, rename := range m.all("rename") {
		old, name, _ := strings.Cut(rename, "=")
		if table, column, ok := strings.Cut(old, "."); ok {
			s.Table(schema.Name{Name: table}).Column(name).RenamedFrom = column
		} else {
			s.Table(schema.Name{Name: name}).RenamedFrom = old
		}
	}
	return dialect.Static{Schema: s}
}

func (m migration) judge(t *testing.T, target, fresh file, script string) {
	if script != "" {
		target.wantCatalog(fresh)
	}
	for _, directive := range m.directives {
		text := directive[1]
		switch word := directive[0]; word {
		case "plan", "not":
			if strings.Contains(script, text) != (word == "plan") {
				t.Errorf("%s: %s\n%s", word, text, script)
			}
		case "then":
			target.exec(text)
		case "fails":
			if target.try(text) == nil {
				t.Errorf("did not fail: %s", text)
			}
		case "rows":
			query, rows, _ := strings.Cut(text, " => ")
			target.want(query, strings.Split(rows, ";")...)
		}
	}
}

func eachMigration(t *testing.T, test func(t *testing.T, m migration, source dialect.Source, target, fresh file)) {
	archive, err := txtar.ParseFile("testdata/migrations.txtar")
	must(t, err)
	for _, entry := range archive.Files {
		t.Run(entry.Name, func(t *testing.T) {
			m := parseMigration(string(entry.Data))
			fresh := newFile(t, m.to)
			test(t, m, m.source(t, fresh), newFile(t, m.from), fresh)
		})
	}
}

func TestMigrations(t *testing.T) {
	eachMigration(t, func(t *testing.T, m migration, source dialect.Source, target, fresh file) {
		if refusals := m.all("refused"); refusals != nil {
			target.unchangedBy(func() { wantError(t, target.sync(source, prune), refusals...) })
			return
		}
		script := sqlite.Offline().Script(target.plan(source, prune).Statements)
		must(t, target.sync(source, prune))
		m.judge(t, target, fresh, script)
	})
}

// A plan that alters many tables rebuilds them in another way, to the same effect.
func TestMigrationsAmongManyOthers(t *testing.T) {
	others := func(columns string) (sql string) {
		for i := range 51 {
			sql += fmt.Sprintf("CREATE TABLE other_%d (%s);", i, columns)
		}
		return "BEGIN;" + sql + "COMMIT;"
	}
	eachMigration(t, func(t *testing.T, m migration, _ dialect.Source, target, fresh file) {
		if m.all("refused") != nil || !strings.Contains(t.Name(), "rebuild") && !strings.Contains(t.Name(), "convert") {
			return
		}
		target.exec(others("a"))
		fresh.exec(others("a, b"))
		source := m.source(t, fresh)
		script := sqlite.Offline().Script(target.plan(source, prune).Statements)
		if strings.Contains(script, "legacy_alter_table") {
			t.Error("a table is renamed")
		}
		must(t, target.sync(source, prune))
		m.judge(t, target, fresh, script)
	})
}

func TestManyColumnsAreDroppedByARebuild(t *testing.T) {
	for name, size := range map[string]struct{ tables, columns int }{"of one table": {1, 9}, "of many tables": {51, 1}} {
		t.Run(name, func(t *testing.T) {
			script := func(columns int) string {
				sql := "BEGIN;"
				for i := range size.tables {
					more := ""
					for c := range columns {
						more += fmt.Sprintf(", gone_%d DEFAULT 5", c)
					}
					sql += fmt.Sprintf(`CREATE TABLE t%d (id INTEGER PRIMARY KEY, up REFERENCES t0 ON DELETE CASCADE%s, tag);
						CREATE INDEX t%[1]d_tag ON t%[1]d (tag); CREATE VIEW v%[1]d AS SELECT tag FROM t%[1]d;
						INSERT INTO t%[1]d (id, up, tag) VALUES (7, 7, 'kept');`, i, more)
				}
				return sql + "COMMIT"
			}
			target := newFile(t, script(size.columns))
			wanted := newFile(t, script(0))
			if sql := sqlite.Offline().Script(target.plan(wanted, prune).Statements); strings.Contains(sql, "DROP COLUMN") {
				t.Errorf("the columns are dropped one by one:\n%s", sql)
			}
			must(t, target.sync(wanted, prune))
			target.wantCatalog(wanted)
			target.wantValues(wanted)
		})
	}
}

func TestPrintedMigrationsInTheShell(t *testing.T) {
	eachMigration(t, func(t *testing.T, m migration, source dialect.Source, target, fresh file) {
		plan, err := schemasync.Diff(t.Context(), source, target, prune)
		if err != nil {
			wantError(t, err, append(m.all("refused"), "none was expected")[0])
			return
		}
		script := sqlite.Offline().Script(plan.Statements)
		if m.all("refused") == nil {
			target.mustShell("PRAGMA foreign_keys = ON;\n" + script)
			target.wantInSync(source, prune)
			m.judge(t, target, fresh, script)
			return
		}
		for _, input := range []string{script, "BEGIN;\n" + script + "COMMIT;\n"} {
			target.unchangedBy(func() {
				if output, err := target.shell(input); err == nil {
					t.Errorf("the shell did not fail: %s\n%s", output, input)
				}
			})
		}
	})
}

// runAsMigration does what goose and golang-migrate do with the steps of a file: it runs them in a transaction of its own.
func (f file) runAsMigration(db *sql.DB, steps []string) error {
	tx, err := db.Begin()
	must(f.t, err)
	if _, err := tx.Exec(strings.Join(steps, ";\n")); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func TestMigrationFilesWithForeignKeysOn(t *testing.T) {
	const session = `SELECT *, (SELECT count(*) FROM sqlite_temp_master)
		FROM pragma_foreign_keys, pragma_defer_foreign_keys, pragma_legacy_alter_table`
	eachMigration(t, func(t *testing.T, m migration, source dialect.Source, target, fresh file) {
		if m.all("refused") != nil {
			return
		}
		plan, err := schemasync.Diff(t.Context(), source, target, schemasync.Options{Prune: true, Reversible: true})
		if refusals := m.all("irreversible"); refusals != nil {
			wantError(t, err, refusals...)
			return
		}
		must(t, err)
		steps, err := plan.Steps()
		must(t, err)
		db := target.plain()
		defer db.Close()
		_, err = db.Exec("PRAGMA foreign_keys = ON")
		must(t, errors.Join(err, target.runAsMigration(db, steps)))
		if got := selectRows(t, db, session); got[0] != "1|0|0|0" {
			t.Errorf("the session was left as %v", got)
		}
		target.wantInSync(source, prune)
		m.judge(t, target, fresh, strings.Join(steps, ";\n"))

		// The shell has another version of the engine.
		other := newFile(t, m.from)
		other.mustShell("PRAGMA foreign_keys = ON; BEGIN;\n" + strings.Join(steps, ";\n") + ";\nCOMMIT;")
		m.judge(t, other, fresh, strings.Join(steps, ";\n"))
	})
}

// Each schema of the cases is also created from nothing, and copied with its rows.
func TestCopies(t *testing.T) {
	eachMigration(t, func(t *testing.T, m migration, _ dialect.Source, stored, fresh file) {
		if m.all("refused") == nil {
			created := newFile(t)
			must(t, created.sync(fresh, prune))
			created.wantCatalog(fresh)
		}
		copied := newFile(t)
		_, err := copied.load(stored, prune)
		must(t, err)
		copied.wantCatalog(stored)
		copied.wantValues(stored)
		copied.wantInSync(stored, prune)
		if counts, err := copied.load(stored, prune); err != nil || counts.Inserted+counts.Updated > 0 {
			t.Errorf("the second load gave %+v, %v", counts, err)
		}
	})
}
