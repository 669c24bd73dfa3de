package sqlfile_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// files maps paths to their text.
type files map[string]string

func (f files) write(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range f {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

// build returns what SQLite makes of a file or a folder, with its intents.
func build(t *testing.T, path string) (*schema.Schema, error) {
	script, err := sqlfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer script.Close()
	db, err := sqlite.ReadSQL(t.Context(), script)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	s, err := db.Inspect(t.Context())
	if err != nil {
		return nil, err
	}
	return s, script.AddIntents(s)
}

func outline(s *schema.Schema) string {
	var words []string
	for _, table := range s.Tables {
		words = append(words, fmt.Sprint(table.Name, table.ColumnNames()))
	}
	return strings.Join(words, " ")
}

func TestFoldersAndTheirErrors(t *testing.T) {
	const create = "CREATE TABLE t (a);\n"
	add := func(column string) string { return "ALTER TABLE t ADD " + column + ";\n" }
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"by need": {files{
			"d/a.sql": "BEGIN; CREATE TABLE first (x); CREATE INDEX i ON t (b); COMMIT;", "d/b.sql": add("b"),
			"d/z/t.sql.gz": gzipped(create), "d/.old/t.sql": create, "d/README.md": "words",
		}, "first[x] t[a b]"},
		"the cause of a failure": {files{
			"d/a.sql": "CREATE INDEX i ON t (a);", "d/t.sql": "\n\nCREATE TABLE t (a,);",
		}, `d/t.sql:3: near ")": syntax error`},
		"includes of the shell": {files{
			"d/main.sql": ".read parts/t.sql\n.read 'parts/b.sql'\n", "d/parts/b.sql": add("b"), "d/parts/t.sql": create,
		}, "t[a b]"},
		"an include from outside": {files{
			"d/main.sql": "\n.read ../t.sql\n", "t.sql": create,
		}, "d/main.sql:2: .read is not run: ../t.sql is outside the folder d, and only files in that can be included"},
		"includes in a cycle": {files{
			"d/main.sql": ".read a.sql\n", "d/a.sql": ".read a.sql\n",
		}, "d/a.sql:1: .read is not run: a.sql includes itself"},
		"goose": {files{
			"d/2_t.sql": "-- +goose Up\n" + create + "-- +goose Down\nDROP TABLE t;", "d/schema.sql": create,
			"d/10_b.sql": "-- +goose Down\nDROP TABLE t;\n-- +goose Up\n-- +goose StatementBegin\n" + add("b") + "-- +goose StatementEnd\n",
		}, "t[a b]"},
		"goose with Go": {files{
			"d/1_t.sql": "-- +goose Up\n" + create, "d/2_more.go": "package d",
		}, "d: 2_more.go is a migration in Go, which cannot be run; apply the migrations to a database, and name that"},
		"dbmate, at its own line": {files{
			"d/20310304_t.sql": "-- migrate:down\nDROP TABLE t;\n-- migrate:up transaction:false\n" + add("b"), "d/20310305_t.sql": create,
		}, "d/20310304_t.sql:4: no such table: t"},
		"golang-migrate": {files{
			"d/01_t.up.sql": create, "d/01_t.down.sql": "DROP TABLE t", "d/02_b.up.sql": add("b"), "d/02_b.down.sql": "DROP TABLE t",
		}, "t[a b]"},
		"a folder for each": {files{
			"d/20300102100000_t/up.sql": create, "d/20300102100000_t/down.sql": "DROP TABLE t", "d/2031-01-02-100000_b/up.sql": add("b"),
		}, "t[a b]"},
		"Flyway": {files{
			"d/V1__t.sql": create, "d/V1.10__c.sql": add("c"), "d/more/V1_2__b.sql": add("b"), "d/R__last.sql": add("d"),
			"d/U1__t.sql": "DROP TABLE t",
		}, "t[a b c d]"},
		"one version twice": {files{"d/1_a.up.sql": create, "d/01_b.up.sql": ""}, "d: 01_b.up.sql and 1_a.up.sql have the same version"},
		"a cut file":        {files{"d/t.sql.gz": gzipped(create)[:20]}, "d: t.sql.gz: unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			c.files.write(t)
			s, err := build(t, "d")
			if err != nil && !strings.HasPrefix(filepath.ToSlash(err.Error()), c.want) || err == nil && outline(s) != c.want {
				t.Errorf("got %v and the error %v, want %s", s, err, c.want)
			}
			if err != nil && strings.Contains(err.Error(), "\n") {
				t.Errorf("more than the cause is reported: %v", err)
			}
		})
	}
}

func TestLinkOutOfTheFolderIsNotFollowed(t *testing.T) {
	files{"d/main.sql": ".read link.sql\n", "secret.sql": "CREATE TABLE secret (a)"}.write(t)
	if err := os.Symlink("../secret.sql", "d/link.sql"); err != nil {
		t.Skip("no symbolic links:", err)
	}
	for _, path := range []string{"d", "d/main.sql"} {
		if _, err := build(t, path); err == nil || !strings.Contains(err.Error(), "escapes") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestIntents(t *testing.T) {
	files{"s.sql": `-- schemactl: renamed_from=person
		CREATE TABLE contact (
			phone TEXT, -- schemactl: renamed_from=tel
			-- schemactl: renamed_from="Old Size"
			-- schemactl: using=replace(size, 'kg', '')
			size DECIMAL(5, 2),
			note TEXT DEFAULT '-- schemactl: using=text',
			last INT -- schemactl: renamed_from=final
		);
		CREATE TABLE a (x); -- schemactl: renamed_from=old_a
		CREATE TABLE b ( -- schemactl: renamed_from=old_b
			x)`}.write(t)
	s, err := build(t, "s.sql")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, table := range s.Tables {
		got = append(got, table.Name+"<"+table.RenamedFrom)
		for _, column := range table.Columns {
			got = append(got, column.Name+"<"+column.RenamedFrom+column.Using)
		}
	}
	want := []string{
		"a<old_a", "x<", "b<old_b", "x<", "contact<person", "phone<tel", "size<Old Sizereplace(size, 'kg', '')", "note<", "last<final",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for text, message := range map[string]string{
		"CREATE TABLE t (\na, -- schemactl: renamed=b\nc)":              "s.sql:2: a column takes renamed_from",
		"CREATE TABLE t (a,\n-- schemactl: using=1\nUNIQUE (a))":        "s.sql:2: the comment is on no column",
		"CREATE TABLE t (a);\n-- schemactl: using=1\nDELETE FROM t":     "s.sql:2: a schemactl: comment must be on a column",
		"CREATE TABLE t (a);\n-- schemactl: renamed_from=u\n":           "s.sql:2: a schemactl: comment must be on a column",
		"CREATE TABLE t (a -- schemactl: renamed_from b\n)":             "s.sql:1: the comment must be like",
		"-- schemactl: using=1\nCREATE TABLE t (a); CREATE TABLE u (a)": "s.sql:1: a table takes only renamed_from",
	} {
		files{"s.sql": text}.write(t)
		if _, err := build(t, "s.sql"); err == nil || !strings.HasPrefix(err.Error(), message) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// FuzzFolder refuses every statement with a foreign key, so that each way of going on is taken.
func FuzzFolder(f *testing.F) {
	f.Add("CREATE TABLE a (x int CONSTRAINT k REFERENCES s.b (y) ON DELETE SET NULL (x) NOT NULL, " +
		"FOREIGN KEY (x) REFERENCES c);\n\\ir a.sql")
	f.Add("-- schemactl: using=1\nCREATE TABLE a ( -- schemactl: x\n, b); SET a = 1; COPY t; DELIMITER //")
	f.Fuzz(func(t *testing.T, text string) {
		files{"d/a.sql": text, "d/b.sql": "SET b = 1;" + text}.write(t)
		for _, lexicon := range []*sqltext.Lexicon{sqltext.Postgres, sqltext.MySQL} {
			script, err := sqlfile.Open("d")
			if err != nil {
				return
			}
			_ = script.Run(t.Context(), sqlfile.Engine{Lexicon: lexicon, Run: func(_ context.Context, p *sqlfile.Piece) error {
				if p.Line < 1 || p.Line > strings.Count(text, "\n")+1 {
					t.Errorf("%q is at line %d", p.SQL, p.Line)
				}
				if strings.Contains(p.SQL, "REFERENCES") {
					return os.ErrNotExist
				}
				return nil
			}})
			_ = script.Close()
		}
	})
}
