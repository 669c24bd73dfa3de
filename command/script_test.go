package command_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/internal/testdb"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"schemactl": func() { os.Exit(new(command.App).Main()) }})
}

// TestScripts runs the scripts that need no server.
func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/script")) }

// TestServerScripts runs each script on each server, with an empty database in
// $DB, another in $OTHER, and the engine's name in $ENGINE.
func TestServerScripts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		params := scriptParams(t, "testdata/server")
		setup := params.Setup
		params.Setup = func(env *testscript.Env) error {
			env.Setenv("DB", server.Database(t))
			env.Setenv("OTHER", server.Database(t))
			env.Setenv("SERVER", server.URL)
			env.Setenv("ENGINE", string(server.Engine))
			return setup(env)
		}
		params.Condition = func(condition string) (bool, error) { return condition == string(server.Engine), nil }
		testscript.Run(t, params)
	})
}

func scriptParams(t *testing.T, dir string) testscript.Params {
	examples, err := filepath.Abs("../examples")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir:           dir,
		UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"sql": sqlCommand, "exits": exitsCommand},
	}
}

// exitsCommand is `exits CODE PROGRAM ARGUMENT...`.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if got != args[0] {
		ts.Fatalf("exit code %s, want %s", got, args[0])
	}
}

// sqlCommand is `sql FILE|URL STATEMENT|@FILE`. It goes through the plain driver, and
// prints rows as a|b|NULL.
func sqlCommand(ts *testscript.TestScript, negated bool, args []string) {
	open := testdb.Open
	if !strings.Contains(args[0], "://") {
		open = func(path string) (*sql.DB, error) { return sql.Open("sqlite", ts.MkAbs(path)) }
	}
	db, err := open(args[0])
	ts.Check(err)
	defer db.Close()
	if path, ok := strings.CutPrefix(args[1], "@"); ok {
		args[1] = ts.ReadFile(path)
	}
	if err := printRows(ts, db, args[1]); (err != nil) != negated {
		ts.Fatalf("sql: error %v", err)
	}
}

func printRows(ts *testscript.TestScript, db *sql.DB, statement string) error {
	out := ts.Stdout()
	if !strings.HasPrefix(strings.ToUpper(statement), "SELECT") {
		_, err := db.Exec(statement)
		return err
	}
	rows, err := db.Query(statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	ts.Check(err)
	for rows.Next() {
		cells := make([]sql.NullString, len(columns))
		targets := make([]any, len(columns))
		texts := make([]string, len(columns))
		for i := range cells {
			targets[i] = &cells[i]
		}
		ts.Check(rows.Scan(targets...))
		for i, cell := range cells {
			texts[i] = cell.String
			if !cell.Valid {
				texts[i] = "NULL"
			}
		}
		fmt.Fprintln(out, strings.Join(texts, "|"))
	}
	return rows.Err()
}
