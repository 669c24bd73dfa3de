package sync_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

type engine interface {
	dialect.Source
	dialect.Backend
	dialect.Transactor
}

// database is a real one, with a second connection that reads and writes past schemactl.
type database struct {
	engine
	t     *testing.T
	plain *sql.DB
}

func open(t *testing.T, address string, plain *sql.DB, script string) *database {
	t.Helper()
	db := &database{t: t, plain: plain}
	for statement := range strings.SplitSeq(script, ";\n") {
		if strings.TrimSpace(statement) != "" {
			db.exec(statement)
		}
	}
	target, err := location.OpenTarget(t.Context(), address, location.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, target.Close()) })
	db.engine = target.(engine)
	return db
}

// inSQLite takes statements that each end a line with a semicolon.
func inSQLite(t *testing.T, script string) *database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.sqlite")
	plain, err := sql.Open("sqlite", path+"?_pragma=foreign_keys(1)&_pragma=synchronous(0)")
	must(t, err)
	plain.SetMaxOpenConns(1)
	t.Cleanup(func() { must(t, plain.Close()) })
	return open(t, path, plain, script)
}

func on(t *testing.T, server *testdb.Server, script string) *database {
	t.Helper()
	address := server.Database(t)
	return open(t, address, testdb.SQL(t, address), script)
}

func (db *database) exec(statement string) {
	db.t.Helper()
	_, err := db.plain.Exec(statement)
	must(db.t, err)
}

func (db *database) refuses(statement string) {
	db.t.Helper()
	if _, err := db.plain.Exec(statement); err == nil {
		db.t.Errorf("the database took %s", statement)
	}
}

// expect takes each row as its values with spaces between them.
func (db *database) expect(query string, want ...string) {
	db.t.Helper()
	rows, err := db.plain.Query(query)
	must(db.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(db.t, err)
	var got []string
	for rows.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		must(db.t, rows.Scan(cells...))
		texts := slices.Repeat([]string{"NULL"}, len(cells))
		for i, cell := range cells {
			if text := cell.(*sql.NullString); text.Valid {
				texts[i] = text.String
			}
		}
		got = append(got, strings.Join(texts, " "))
	}
	must(db.t, rows.Err())
	if !slices.Equal(got, want) {
		db.t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

func (db *database) load(source dialect.Source, options schemasync.Options) error {
	_, err := schemasync.Load(db.t.Context(), source, db, options)
	return err
}

// expectInSync checks that a second run would find nothing to do.
func (db *database) expectInSync(source dialect.Source, options schemasync.Options) {
	db.t.Helper()
	plan, err := schemasync.Diff(db.t.Context(), source, db, options)
	must(db.t, err)
	if !plan.InSync(false) {
		db.t.Error("not in sync:", fmt.Sprint(plan.Changes, plan.Extras, plan.Mismatches))
	}
}
