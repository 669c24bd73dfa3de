package temporal_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/proto"
	_ "modernc.org/sqlite"

	"github.com/schemactl/schemactl/internal/remotetest"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/temporal"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

const heading = "version: 1\npipelines:\n  p:\n    stages:\n"

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func count(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	must(t, db.QueryRow(query).Scan(&n))
	return n
}

func (s site) sqlite(t *testing.T, name string) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(s.dir, name))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// histories returns that of a workflow, and then those of its children.
func (s site) histories(t *testing.T, id string) []*history.History {
	all := []*history.History{{}}
	for events := s.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		must(t, err)
		all[0].Events = append(all[0].Events, event)
		if child := event.GetChildWorkflowExecutionStartedEventAttributes(); child != nil {
			all = append(all, s.histories(t, child.GetWorkflowExecution().GetWorkflowId())...)
		}
	}
	return all
}

// mostAttempts is how often the activity that needed the most tries was started.
func (s site) mostAttempts(t *testing.T) (most int32) {
	for _, h := range s.histories(t, s.queue) {
		for _, event := range h.Events {
			most = max(most, event.GetActivityTaskStartedEventAttributes().GetAttempt())
		}
	}
	return most
}

func TestRuns(t *testing.T) {
	s := startServer(t)
	for name, test := range map[string]func(*testing.T, *server){
		"questions": testQuestions, "refusal": testRefusal, "resume": testResume, "stale approval": testStaleApproval,
		"lost connection": testLostConnection, "cancel": testCancel, "local file in the environment": testLocalFileInEnvironment,
		"no shared folder": testNoSharedFolder, "TLS and API key": testTLSAndAPIKey,
	} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// With UPDATE_HISTORIES set, this test also writes the histories that TestStoredHistoriesReplay reads.
func testQuestions(t *testing.T, server *server) {
	s := server.site(t, map[string]string{"north.csv": "id,name\n1,bolt\n2,nut\n", "p.yaml": heading + `
      - ask: {name: region, options: [north, south]}
      - ask: {approve: load}
      - load:
          source: "${region}.csv"
          targets: [a.sqlite, b.sqlite, c.sqlite]
          waves: [1]
          ask_between_waves: true
        on: {file_read: {move: done/}}
      - export: {source: c.sqlite, to: out.xlsx}
`})
	s.worker(t)
	contains(t, s.exits(t, 4, s.run()...), "region=north|south")
	contains(t, s.exits(t, 2, s.run()...), "is running already")
	contains(t, s.exits(t, 2, "answer", s.queue, "approve=yes"), "waits for region")
	contains(t, s.exits(t, 4, "answer", s.queue, "region=nort"), `did you mean "north"`)
	contains(t, s.exits(t, 4, "answer", s.queue, "region=north"), "create table north", "6 rows inserted", "Go ahead with load?")
	if made, _ := filepath.Glob(s.dir + "/*.sqlite"); made != nil {
		t.Fatalf("%v exist before the approval", made)
	}
	s.exits(t, 4, "answer", s.queue, "approve=yes")
	contains(t, s.exits(t, 4, "status", s.queue), "load: 1 of 3 targets done", "Go on with wave 2 of 2")
	contains(t, s.exits(t, 0, "answer", s.queue, "wave.2=yes"), "load: 3 of 3 targets done", "is done")
	for _, name := range []string{"done/north.csv", "out.xlsx"} {
		_, err := os.Stat(filepath.Join(s.dir, name))
		must(t, err)
	}
	if rows := count(t, s.sqlite(t, "b.sqlite"), "SELECT count(*) FROM north"); rows != 2 {
		t.Fatalf("b.sqlite has %d rows, want 2", rows)
	}
	if os.Getenv("UPDATE_HISTORIES") != "" {
		for i, h := range s.histories(t, s.queue)[:2] {
			text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
			must(t, err)
			host, _ := os.Hostname()
			name := filepath.Join("testdata", []string{"pipeline.json", "batch.json"}[i])
			must(t, os.WriteFile(name, []byte(strings.ReplaceAll(string(text), host, "host")), 0o600))
		}
	}
}

func TestStoredHistoriesReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	temporal.RegisterWorkflows(replayer)
	for _, name := range []string{"pipeline.json", "batch.json"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		must(t, err)
		stored, err := client.HistoryFromJSON(bytes.NewReader(text), client.HistoryJSONOptions{})
		must(t, err)
		original := workflow.Execution{ID: stored.Events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()}
		must(t, replayer.ReplayWorkflowHistoryWithOptions(silent, stored, worker.ReplayWorkflowHistoryOptions{OriginalExecution: original}))
	}
}

func testRefusal(t *testing.T, server *server) {
	address := testdb.First(t, testdb.Postgres).Database(t)
	_, err := testdb.SQL(t, address).Exec(`CREATE SCHEMA a; CREATE TABLE a.t (id int PRIMARY KEY, v text);
		CREATE SCHEMA b; CREATE TABLE b.t (id int PRIMARY KEY, v int);
		CREATE SCHEMA c; CREATE TABLE c.t (id int PRIMARY KEY, v text);
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', NEW.v; END $$;
		CREATE TRIGGER f BEFORE INSERT ON c.t FOR EACH ROW EXECUTE FUNCTION f()`)
	must(t, err)
	s := server.site(t, map[string]string{"t.csv": "id,v\n1,private-cell\n", "p.yaml": heading + `
      - load: {source: t.csv, target: env:DB, schemas: [a, b, c], no_sync: true}
        on: {failed: {command: [touch, failed]}}
`})
	s.worker(t, "DB="+address)
	contains(t, s.exits(t, 2, s.run()...), "1 of 3 targets done, 2 failed", "t.csv: t!B2 (v)", "the details are in")
	if attempts := s.mostAttempts(t); attempts != 1 {
		t.Fatalf("a refusal was tried %d times", attempts)
	}
	parsed, err := url.Parse(address)
	must(t, err)
	password, _ := parsed.User.Password()
	for _, h := range s.histories(t, s.queue) {
		stored, err := proto.Marshal(h)
		must(t, err)
		if text := string(stored); strings.Contains(text, "private-cell") || strings.Contains(text, password) {
			t.Fatalf("a row or a password is in the history:\n%q", text)
		}
	}
	details, _ := filepath.Glob(s.dir + "/.schemactl/*/*.txt")
	if len(details) != 2 {
		t.Fatalf("the details are in %v, want two files", details)
	}
	text, err := os.ReadFile(details[0])
	must(t, err)
	contains(t, string(text), "private-cell")
	_, err = os.Stat(filepath.Join(s.dir, "failed"))
	must(t, err)
}

// A resumed stage tries every target again, just as an activity is tried again when its reply was lost.
func testResume(t *testing.T, server *server) {
	s := server.site(t, map[string]string{"log.csv": "line\nx\nx\n", "ids.csv": "id,line\n,x\n", "b.sqlite": "bad", "p.yaml": heading + `
      - command: [sh, -c, "echo once >> ran"]
      - load: {source: log.csv, targets: [a.sqlite, b.sqlite, c.sqlite], mode: append, waves: [1, 1]}
      - load: {source: ids.csv, targets: [a.sqlite, c.sqlite], no_sync: true}
`})
	s.worker(t)
	contains(t, s.exits(t, 2, s.run()...), "stopped with 1 target not started, since 1 failed")
	must(t, os.Remove(filepath.Join(s.dir, "b.sqlite")))
	const ids = "CREATE TABLE ids (id integer PRIMARY KEY AUTOINCREMENT, line text)"
	_, err := s.sqlite(t, "a.sqlite").Exec(ids)
	must(t, err)
	contains(t, s.exits(t, 2, s.run("--resume")...), "3 of 3 targets done", "1 of 2 targets failed")
	_, err = s.sqlite(t, "c.sqlite").Exec(ids)
	must(t, err)
	s.exits(t, 0, s.run("--resume")...)
	for _, name := range []string{"a.sqlite", "c.sqlite"} {
		db := s.sqlite(t, name)
		if lines, blanks := count(t, db, "SELECT count(*) FROM log"), count(t, db, "SELECT count(*) FROM ids"); lines != 2 || blanks != 1 {
			t.Fatalf("%s has %d and %d rows, want 2 and 1", name, lines, blanks)
		}
	}
	if ran, _ := os.ReadFile(filepath.Join(s.dir, "ran")); string(ran) != "once\n" {
		t.Fatalf("the command left %q", ran)
	}
	contains(t, s.exits(t, 2, s.run("--resume")...), "has not failed")
}

func testStaleApproval(t *testing.T, server *server) {
	s := server.site(t, map[string]string{"t.csv": "id\n1\n", "p.yaml": heading + `
      - ask: {approve: load}
      - load: {source: t.csv, target: a.sqlite, mode: mirror}
`})
	db := s.sqlite(t, "a.sqlite")
	_, err := db.Exec("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (2)")
	must(t, err)
	s.worker(t)
	contains(t, s.exits(t, 4, s.run()...), "1 deleted")
	_, err = db.Exec("INSERT INTO t VALUES (3)")
	must(t, err)
	s.exits(t, 2, "answer", s.queue, "approve=yes")
	contains(t, s.exits(t, 4, s.run("--resume")...), "2 deleted")
	contains(t, s.exits(t, 2, "answer", s.queue, "approve=no"), "not approved")
	if rows := count(t, db, "SELECT count(*) FROM t WHERE id > 1"); rows != 2 {
		t.Fatalf("%d of the 2 stored rows are left", rows)
	}
}

// triggered returns a site whose pipeline appends one row to a PostgreSQL table, with a trigger that runs some statements.
func triggered(t *testing.T, server *server, statements string) (site, *sql.DB) {
	address := testdb.First(t, testdb.Postgres).Database(t)
	db := testdb.SQL(t, address)
	_, err := db.Exec(`CREATE TABLE t (v text); CREATE SEQUENCE tries;
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statements + ` RETURN NEW; END $$;
		CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`)
	must(t, err)
	s := server.site(t, map[string]string{
		"t.csv": "v\nx\n", "p.yaml": heading + "      - load: {source: t.csv, target: env:DB, mode: append}\n",
	})
	s.worker(t, "DB="+address)
	return s, db
}

func testLostConnection(t *testing.T, server *server) {
	s, db := triggered(t, server, "IF nextval('tries') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;")
	s.exits(t, 0, s.run()...)
	if rows, attempts := count(t, db, "SELECT count(*) FROM t"), s.mostAttempts(t); rows != 1 || attempts != 2 {
		t.Fatalf("got %d rows after %d tries, want 1 after 2", rows, attempts)
	}
}

func testCancel(t *testing.T, server *server) {
	s, db := triggered(t, server, "PERFORM pg_sleep(600);")
	s.exits(t, 0, s.run("--detach")...)
	const sleepers = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
	eventually(t, "the load is under way", time.Minute, func() bool { return count(t, db, sleepers) == 1 })
	contains(t, s.exits(t, 0, "status", s.queue), "is running")
	s.exits(t, 0, "cancel", s.queue)
	contains(t, s.exits(t, 2, "status", s.queue, "--follow"), "was cancelled")
	eventually(t, "the load has stopped", time.Minute, func() bool { return count(t, db, sleepers) == 0 })
	if rows := count(t, db, "SELECT count(*) FROM t"); rows != 0 {
		t.Fatalf("the cancelled load left %d rows", rows)
	}
}

func testNoSharedFolder(t *testing.T, server *server) {
	buckets := t.TempDir()
	must(t, os.Mkdir(filepath.Join(buckets, "box"), 0o700))
	must(t, os.WriteFile(filepath.Join(buckets, "box", "t.csv"), []byte("v\nx\n"), 0o600))
	source := "s3://" + url.UserPassword(remotetest.User, remotetest.Password).String() + "@box/t.csv?region=us-east-1&endpoint=http://" +
		remotetest.S3(t, buckets)
	mysql := testdb.First(t, testdb.MySQL)
	first, second := mysql.Database(t), mysql.Database(t)
	s := server.site(t, map[string]string{"p.yaml": heading + `
      - load: {source: env:FILE, target: env:FIRST, mode: append}
      - diff: {source: env:FILE, targets: [env:FIRST, env:SECOND]}
`})
	s.worker(t, "FILE="+source, "FIRST="+first, "SECOND="+second)
	contains(t, s.exits(t, 0, "run", "p.yaml"), "Started p.yaml/p", "env:FIRST:\n  no change of schema", "env:SECOND:\n  create table t")
	if rows := count(t, testdb.SQL(t, first), "SELECT count(*) FROM t"); rows != 1 {
		t.Fatalf("got %d rows, want 1", rows)
	}
	elsewhere := s.command("status", "p.yaml/p")
	elsewhere.Env = append(elsewhere.Env, "TEMPORAL_NAMESPACE=other")
	output, _ := elsewhere.CombinedOutput() // it fails, and says why
	contains(t, string(output), "other")
}

func testLocalFileInEnvironment(t *testing.T, server *server) {
	s := server.site(t, map[string]string{"p.yaml": heading + `
      - command: [touch, ran]
      - load: {source: env:FILE, target: a.sqlite}
`})
	s.worker(t, "FILE="+filepath.Join(t.TempDir(), "t.csv"))
	contains(t, s.exits(t, 2, s.run()...), "stage load:", "outside the shared folder")
	if _, err := os.Stat(filepath.Join(s.dir, "ran")); err == nil {
		t.Fatal("the first stage ran")
	}
}

func TestFileIsRefusedBeforeItStarts(t *testing.T) {
	const local, secret = "is on one machine", "would enter Temporal's history"
	for stage, want := range map[string]string{
		`load: {source: "s3://b/t.csv", target: "postgres://u:${env.PASSWORD}@h/db"}`: "",
		`sync: {source: "env:A", targets: ["postgres://u@h/a", "mysql://h/b"]}`:       "",
		`load: {source: "in/*.csv", target: "env:DB"}`:                                local,
		`load: {source: "env:A", targets: [a.sqlite]}`:                                local,
		`load: {source: "env:A", target: "env:B", rejects: bad.xlsx}`:                 local,
		`sync: {source: "env:A", targets_from: tenants.txt}`:                          local,
		`export: {source: "env:A", to: out.xlsx}`:                                     local,
		`fetch: {from: "s3://b/t.csv", to: t.csv}`:                                    local,

		`load: {source: "env:A", target: "env:B", tables: {t: [lookup: {from: l.csv, table: l, match: {a: a}}]}}`: local,
		`{load: {source: "s3://b/t.csv", target: "env:B"}, on: {file_read: {move: done/}}}`:                       local,

		`load: {source: "env:A", target: "postgres://u:hunter2@h/db"}`:                                  secret,
		`load: {source: "env:A", target: "postgres://h/db?password=hunter2"}`:                           secret,
		`load: {source: "env:A", target: "env:B"} # or postgres://u:hunter2@h/db`:                       secret,
		`ask: {name: word}` + "\n      - " + `sync: {source: "env:A", target: "mysql://u:${word}@h/d"}`: secret,
		`command: {run: [curl], env: {API_TOKEN: hunter2}}`:                                             secret,
	} {
		path := filepath.Join(t.TempDir(), "p.yaml")
		must(t, os.WriteFile(path, []byte(heading+"      - "+stage+"\n"), 0o600))
		_, err := temporal.NewRun(path, "", "", nil, job.Builtin())
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %v, want %q", stage, err, want)
		}
	}
}

func TestSchemactlDoesNotLinkTemporal(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "../cmd/schemactl").Output()
	must(t, err)
	contains(t, string(packages), "/pipeline/job")
	if strings.Contains(string(packages), "temporal") {
		t.Fatal("schemactl imports Temporal")
	}
}

// SCHEMACTL_TENANTS sets the size of this test, which then also measures the cost of a target.
func TestTenantsSurviveAKilledWorkerAndARestartedServer(t *testing.T) {
	tenants := 200
	if size, err := strconv.Atoi(os.Getenv("SCHEMACTL_TENANTS")); err == nil {
		tenants = size
	}
	s := startServer(t).site(t, map[string]string{"log.csv": "line,added\nx,1\nx,1\n", "p.yaml": heading + `
      - load: {source: log.csv, targets: ["tenant*.sqlite"], mode: append, waves: [1, 10%], max_failures: 0}
`})
	_, err := s.sqlite(t, "model.sqlite").Exec("CREATE TABLE log (line text); INSERT INTO log VALUES ('old')")
	must(t, err)
	model, err := os.ReadFile(filepath.Join(s.dir, "model.sqlite"))
	must(t, err)
	name := func(tenant int) string { return fmt.Sprintf("tenant%d.sqlite", tenant) }
	for i := range tenants {
		must(t, os.WriteFile(filepath.Join(s.dir, name(i)), model, 0o600))
	}
	workers := []process{s.worker(t), s.worker(t), s.worker(t)}
	began := time.Now()
	s.exits(t, 0, s.run("--detach")...)
	for i, fault := range []func(){workers[0].kill, func() { s.kill(); s.start(t) }} {
		eventually(t, "more tenants are migrated", time.Minute+time.Duration(tenants)*time.Second, func() bool {
			time.Sleep(time.Duration(tenants) * time.Millisecond / 4)
			status, ended, err := temporal.Execution{Client: s.Client, ID: s.queue}.Status(t.Context())
			if ended {
				t.Fatalf("the run ended before fault %d: %v", i+1, err)
			}
			return status != nil && len(status.Stages) > 0 && status.Stages[0].Done > (i+1)*tenants/5
		})
		fault()
	}
	contains(t, s.exits(t, 0, "status", s.queue, "--follow"), "targets done, 0 failed")
	elapsed := time.Since(began)
	for i := range tenants {
		db := s.sqlite(t, name(i))
		if right := count(t, db, "SELECT count(*) = 3 AND sum(added) = 2 FROM log"); right != 1 {
			t.Fatalf("tenant %d does not have its old row and the two new ones", i)
		}
		must(t, db.Close())
	}
	var spent time.Duration
	for _, w := range workers {
		w.kill()
		spent += w.cmd.ProcessState.UserTime() + w.cmd.ProcessState.SystemTime()
	}
	t.Logf("%d tenants in %v: %v each, and %v of the workers' CPU; the most tries were %d",
		tenants, elapsed, elapsed/time.Duration(tenants), spent/time.Duration(tenants), s.mostAttempts(t))
}
