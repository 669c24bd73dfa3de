package faults

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/internal/testdb"
)

// A kind is a kind of target: a file or a folder, or else a database on a server.
type kind struct {
	name string
	file string
	read func(*testing.T, string) state
	// created is set if the load is the first, and creates the target.
	created bool
	engine  testdb.Engine
}

var (
	sqliteFile = kind{name: "sqlite", file: "shop.sqlite", read: readSQLite}
	xlsxFile   = kind{name: "xlsx", file: "shop.xlsx", read: readSpreadsheet}
	csvFolder  = kind{name: "folder", file: "shop", read: readFolder}

	postgres = onServer(testdb.Postgres)
	mariaDB  = onServer(testdb.MariaDB)

	files     = []kind{sqliteFile, xlsxFile, csvFolder, sqliteFile.missing(), xlsxFile.missing(), csvFolder.missing()}
	servers   = []kind{postgres, onServer(testdb.MySQL), mariaDB}
	everyKind = slices.Concat(files, servers)
)

// sampled is all of the kinds with -kills, and otherwise the usual ones.
func sampled(all []kind, usual ...kind) []kind {
	if *kills > 0 {
		return all
	}
	return usual
}

func (k kind) missing() kind {
	k.name = "new-" + k.name
	k.created = true
	return k
}

func onServer(engine testdb.Engine) kind { return kind{name: string(engine), engine: engine} }

func (k kind) commitsDDL() bool { return k.engine == testdb.MySQL || k.engine == testdb.MariaDB }

// each runs a test on each kind; with -short, only on SQLite, a folder and PostgreSQL.
func each(t *testing.T, kinds []kind, test func(*lab)) {
	for _, k := range kinds {
		if testing.Short() && (k.created || k.commitsDDL() || k.name == xlsxFile.name) {
			continue
		}
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			var server *testdb.Server
			if k.engine != "" {
				server = testdb.First(t, k.engine)
			}
			test(newLab(t, k, server))
		})
	}
}

// A lab is a target and a load into it, which it can repeat from the same start.
type lab struct {
	*testing.T
	kind
	server *testdb.Server
	random *rand.Rand

	root, folder, temp string
	source, target     string
	// address is the target as the run is to name it.
	address       string
	flags         []string
	before, after state
	// listing is what the target's folder holds after a load.
	listing []string
	tally   map[string]int
}

// labPrefix tells the files of a test from any other that a run opens.
const labPrefix = "schemactl-faults-"

func newLab(t *testing.T, k kind, server *testdb.Server) *lab {
	root := filepath.Join(t.TempDir(), labPrefix+k.name)
	l := &lab{
		T: t, kind: k, server: server, random: rand.New(rand.NewPCG(*seed, 0)), tally: newTally(t),
		root: root, folder: filepath.Join(root, "target"), temp: filepath.Join(root, "temp"), source: filepath.Join(root, "second"),
	}
	must(t, os.MkdirAll(l.folder, 0o777))
	must(t, os.MkdirAll(l.temp, 0o777))
	writeEdition(t, filepath.Join(root, "first"), first)
	writeEdition(t, l.source, second)
	l.target = filepath.Join(l.folder, k.file)
	if server != nil {
		l.target = plainText(server, server.Database(t))
	}
	l.address = l.target
	if k.file == csvFolder.file {
		l.address += "/"
	}
	return l
}

// newTally returns counts of outcomes, which are logged when the test ends.
func newTally(t *testing.T) map[string]int {
	tally := map[string]int{}
	t.Cleanup(func() {
		for _, outcome := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%s: %d times %s", t.Name(), tally[outcome], outcome)
		}
	})
	return tally
}

// plainText turns off TLS, so that a test can read the statements as they are sent.
func plainText(server *testdb.Server, url string) string {
	if server.Engine == testdb.Postgres {
		return url + "?sslmode=disable"
	}
	return url + "?ssl-mode=disabled"
}

func (l *lab) state() state {
	if l.server != nil {
		return readServer(l.T, l.engine, l.target)
	}
	return l.read(l.T, l.target)
}

// reset gives the target the first edition, or removes one that is to be created.
func (l *lab) reset() {
	if l.server != nil {
		db, err := testdb.Open(l.target)
		must(l.T, err)
		defer db.Close()
		_, err = db.Exec("DROP TABLE IF EXISTS items, orders, customers, drafts")
		must(l.T, err)
		prepare(l.T, "load", filepath.Join(l.root, "first"), l.target)
		return
	}
	must(l.T, os.RemoveAll(l.target))
	if l.created {
		return
	}
	saved := filepath.Join(l.root, "saved", l.file)
	if isMissing(saved) {
		must(l.T, os.Mkdir(filepath.Dir(saved), 0o777))
		prepare(l.T, "load", filepath.Join(l.root, "first"), saved+strings.TrimPrefix(l.address, l.target))
		if l.file == csvFolder.file {
			put(l.T, filepath.Join(saved, "notes.txt"), "mine")
			put(l.T, filepath.Join(saved, "archive", "notes.txt"), "mine too")
		}
	}
	must(l.T, os.CopyFS(l.folder, os.DirFS(filepath.Dir(saved))))
}

func (l *lab) load() *process {
	return newProcess(thisProgram, l.temp, append([]string{"load", l.source, l.address, "--mode", "mirror", "--prune"}, l.flags...)...)
}

// rehearse loads with no fault, to learn the two states and the steps between them.
func (l *lab) rehearse() (steps []step) {
	l.Helper()
	l.reset()
	l.before = l.state()
	if end := l.load().trace(l.T, func(s step) { steps = append(steps, s) }); !end.succeeded() {
		l.Fatalf("with no fault: %s\n%s", end, end.stderr)
	}
	l.after = l.state()
	l.listing = list(l.T, l.folder)
	if diff := cmp.Diff(tablesOf(second), l.after.tables()); diff != "" {
		l.Fatalf("with no fault (-source +target):\n%s", diff)
	}
	return steps
}

func list(t *testing.T, folder string) (paths []string) {
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths[1:]
}

// howMany is the number of faults of one kind to make on a target.
func howMany(usually int) int {
	switch {
	case *kills > 0:
		return *kills
	case testing.Short():
		return 1
	default:
		return usually
	}
}

// A moment is the nth step of those that match, from 0.
type moment struct {
	matches func(step) bool
	n       int
}

// moments chooses among the steps that match, one from each equal stretch of them.
func (l *lab) moments(matches func(step) bool, usually int) (chosen []moment) {
	l.Helper()
	steps := len(slices.DeleteFunc(l.rehearse(), func(s step) bool { return !matches(s) }))
	if steps == 0 {
		l.Fatal("the run has no such step")
	}
	count := min(howMany(usually), steps)
	for i := range count {
		from, to := i*steps/count, (i+1)*steps/count
		chosen = append(chosen, moment{matches, from + l.random.IntN(to-from)})
	}
	return chosen
}

// loadWith loads from the old state, with a fault at a moment. The number of steps
// varies a little, so the fault comes at the latest as the result is printed.
func (l *lab) loadWith(at moment, fault func(*process)) (end ending, where string) {
	l.reset()
	p := l.load()
	seen := 0
	end = p.trace(l.T, func(s step) {
		if at.matches(s) {
			seen++
		}
		if where == "" && (seen > at.n || strings.HasPrefix(s.file, "pipe:")) {
			where = fmt.Sprintf("step %d, %s", at.n, s)
			fault(p)
		}
	})
	return end, where
}

// The outcomes of a run.
const (
	whollyOld = "old"
	whollyNew = "new"
	between   = "between"
)

// judge holds a run to what its ending promises, and the next run to finishing the work.
func (l *lab) judge(end ending, where string) string {
	l.Helper()
	now := l.state()
	outcome := between
	if cmp.Equal(now, l.before) {
		outcome = whollyOld
	} else if cmp.Equal(now, l.after) {
		outcome = whollyNew
	}
	l.note(end, outcome)
	report := fmt.Sprintf("%s: %s, and the target is %s\n%s", where, end, outcome, end.stderr)
	switch code := end.ExitStatus(); {
	case outcome == between && !l.commitsDDL(), code == 0 && outcome != whollyNew, code == 2 && outcome != whollyOld:
		l.Fatalf("%s\nagainst the old state:\n%s\nagainst the new:\n%s", report, cmp.Diff(l.before, now), cmp.Diff(l.after, now))
	case code == 2 && !strings.HasSuffix(end.stderr, "was not changed.\n") && l.server == nil,
		code == 3 && (l.server == nil || !strings.Contains(end.stderr, "again")),
		!slices.Contains([]int{-1, 0, 2, 3}, code), strings.Contains(end.stderr, "goroutine "):
		l.Fatal(report)
	}
	if applied, remaining, _ := strings.Cut(end.stderr, "Not applied:"); end.ExitStatus() == 3 && !strings.Contains(applied, "not known") {
		said := map[bool]string{true: applied, false: remaining}[now["orders"] == l.after["orders"]]
		if !strings.Contains(said, "  load the rows\n") {
			l.Errorf("%s\nthe message is wrong about the rows", report)
		}
	}
	if !end.Signaled() {
		l.checkLitter(report)
	}
	next := l.load()
	must(l.T, next.Start())
	if again := next.wait(); !again.succeeded() {
		l.Fatalf("%s\nthe next run: %s\n%s", report, again, again.stderr)
	}
	if diff := cmp.Diff(l.after, l.state()); diff != "" {
		l.Fatalf("%s\nafter the next run (-want +got):\n%s", report, diff)
	}
	if diff := cmp.Diff(l.listing, list(l.T, l.folder)); diff != "" {
		l.Fatalf("%s\nthe folder after the next run (-want +got):\n%s", report, diff)
	}
	l.checkLitter(report)
	l.checkNothingIsUnfinished(report)
	return outcome
}

// checkNothingIsUnfinished looks for the file in which a MySQL run keeps the statements that it has yet to make.
func (l *lab) checkNothingIsUnfinished(report string) {
	l.Helper()
	home := homeBeside(l.temp)
	if isMissing(home) {
		return
	}
	for _, path := range list(l.T, home) {
		if info, err := os.Stat(filepath.Join(home, path)); err == nil && !info.IsDir() {
			l.Fatalf("%s\nafter the next run there is still %s", report, path)
		}
	}
}

// checkLitter looks for hidden files, journals and temporary files. It allows
// an empty one, since a kill can come between making a file and unlinking it.
func (l *lab) checkLitter(report string) {
	l.Helper()
	litter := slices.DeleteFunc(list(l.T, l.temp), func(path string) bool {
		info, err := os.Stat(filepath.Join(l.temp, path))
		return err == nil && info.Size() == 0 && !info.IsDir()
	})
	for _, path := range list(l.T, l.folder) {
		if strings.HasPrefix(filepath.Base(path), ".") || strings.HasSuffix(path, "-journal") {
			litter = append(litter, path)
		}
	}
	if len(litter) > 0 {
		l.Fatalf("%s\nleft behind: %q", report, litter)
	}
}

var particulars = regexp.MustCompile(`/\S*` + labPrefix + `[^/]*/|test_\w+|[\d.]{4,}`)

// note counts an outcome, with its message, for the log.
func (l *lab) note(end ending, outcome string) {
	message, _, _ := strings.Cut(end.stderr, "\n")
	l.tally[strings.TrimSuffix(fmt.Sprintf("%s, %s: %s", end, outcome, particulars.ReplaceAllString(message, "")), ": ")]++
}

// expectCause fails if a run failed without naming the cause in one of these ways.
func (l *lab) expectCause(end ending, where string, causes ...string) {
	l.Helper()
	if end.ExitStatus() > 0 && !slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(end.stderr, cause) }) {
		l.Errorf("%s: %s, and the message has none of %q:\n%s", where, end, causes, end.stderr)
	}
}
