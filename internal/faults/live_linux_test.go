package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
)

// TestLiveWriters makes each kind of run while an application writes to the database. Whether the
// run is done or refused, every commit that the application saw acknowledged must be there afterwards.
func TestLiveWriters(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { playRounds(t, nil) })
	for _, engine := range testdb.Engines() {
		if testing.Short() && engine != testdb.Postgres {
			continue
		}
		t.Run(string(engine), func(t *testing.T) { playRounds(t, testdb.First(t, engine)) })
	}
}

// playRounds shares the rounds among the kinds of run.
func playRounds(t *testing.T, server *testdb.Server) {
	t.Parallel()
	total := cmp.Or(*rounds, 2*len(liveRuns))
	newTrigger := newBank(t, server, 2)
	for first, run := range liveRuns {
		t.Run(run.name, func(t *testing.T) {
			tally := newTally(t)
			for number := first; number < total; number += len(liveRuns) {
				t.Run(strconv.Itoa(number), func(t *testing.T) {
					r := &round{T: t, bank: newBank(t, server, 1), newTrigger: newTrigger.location, dir: t.TempDir()}
					r.random = rand.New(rand.NewPCG(*seed, uint64(number)))
					r.rivalry = rivalries[number/len(liveRuns)%len(rivalries)]
					tally[r.play(run)]++
				})
			}
		})
	}
}

// A rivalry is the chance that each sort of writer changes the very rows that the run does, which may make it refuse.
type rivalry struct{ slow, quick float64 }

var rivalries = []rivalry{{slow: 1}, {}, {slow: 0.5, quick: 0.01}}

// A round is one run on a new bank.
type round struct {
	*testing.T
	bank
	random  *rand.Rand
	rivalry rivalry

	dir string
	// address is the bank as the run is to name it.
	address string
	// newTrigger is the location of a bank with another version of the trigger.
	newTrigger string
}

func (r *round) path(name string) string { return filepath.Join(r.dir, name) }

func (r *round) file(name, text string) string {
	put(r.T, r.path(name), text)
	return r.path(name)
}

func (r *round) run(args ...string) ending {
	must(r.T, os.MkdirAll(r.path("temp"), 0o777))
	p := newProcess(cmp.Or(*binary, thisProgram), r.path("temp"), args...)
	must(r.T, p.Start())
	defer time.AfterFunc(2*time.Minute, func() { kill(p) }).Stop()
	return p.wait()
}

// play returns the outcome, for the log.
func (r *round) play(run liveRun) string {
	var network *proxy
	r.address = r.location
	if r.engine != "" {
		network, r.address = newProxy(r.T, r.location)
	} else if r.random.IntN(2) == 0 {
		r.exec(r.T, "PRAGMA journal_mode = WAL")
	}
	args := run.prepare(r)
	var before state
	if run.fails {
		before = r.state(r.T)
	}

	app := r.startApplication(run, network)
	end := r.run(args...)
	app.stop()
	r.Logf("%s\n%s", end, end.stderr)

	after := r.state(r.T)
	if app.checkCommits(r.T, after) == 0 {
		r.Error("the application committed nothing")
	}
	checkOneMoment(r.T, "the database", after)
	switch code := end.ExitStatus(); {
	case code == 0 && !run.fails:
		r.checkDone(run, after, true)
	case code == 2 && run.fails:
		r.checkPricesAsBefore(before, after)
	case code == 2:
		r.checkDone(run, after, false)
		r.checkWayOn(run, args, end)
	case code == 3 && run.fails && r.commitsDDL():
	default:
		r.Errorf("the run ended with %s", end)
	}
	message, _, _ := strings.Cut(strings.ReplaceAll(end.stderr, r.dir, ""), "\n")
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", end, particulars.ReplaceAllString(message, "")), ": ")
}

// startApplication starts some quick writers, and a slow one that holds its locks until the run waits
// for them. The slow one's commits thus fall between what the run has read and what it is to write.
func (r *round) startApplication(run liveRun, network *proxy) *application {
	app := newApplication(r.T, r.bank)
	newWriter := func(rivalry float64) *writer {
		return &writer{engine: r.engine, random: rand.New(rand.NewPCG(r.random.Uint64(), 0)), rivalry: rivalry}
	}
	slow := newWriter(r.rivalry.slow)
	holding := make(chan struct{})
	announce := sync.OnceFunc(func() { close(holding) })
	app.hire(r.T, slow, []write{run.slow}, func() {
		announce()
		if network == nil {
			time.Sleep(time.Duration(slow.random.IntN(15)) * time.Millisecond)
			return
		}
		for network.silence() < 20*time.Millisecond && app.ctx.Err() == nil {
			time.Sleep(2 * time.Millisecond)
		}
	})
	select {
	case <-holding:
	case <-time.After(time.Minute):
		r.Fatal("the slow writer cannot write")
	}
	everyday := []write{(*writer).moveMoney, (*writer).addChild, (*writer).addEvent, (*writer).addPrice}
	if !run.deletesNewParents {
		everyday = append(everyday, (*writer).addFamily)
	}
	for _, writes := range [][]write{everyday, everyday, {run.quick}} {
		app.hire(r.T, newWriter(r.rivalry.quick), writes, func() {})
	}
	return app
}

func (r *round) checkDone(run liveRun, s state, want bool) {
	r.Helper()
	if got := run.done(r, s); got != want {
		r.Errorf("the run's work is there: %v, want %v", got, want)
	}
}

// checkWayOn repeats a run that was refused for no more than bad timing, now that the application has stopped.
func (r *round) checkWayOn(run liveRun, args []string, refused ending) {
	if message := strings.ToLower(refused.stderr); strings.Contains(message, "duplicate") || strings.Contains(message, "goroutine ") {
		r.Error("the run failed by a fault of its own")
	}
	if r.rivalry != (rivalry{}) && run.conflicts {
		return
	}
	if end := r.run(args...); !end.succeeded() {
		r.Fatalf("with no writers: %s\n%s", end, end.stderr)
	}
	r.checkDone(run, r.state(r.T), true)
}

func (r *round) checkPricesAsBefore(before, after state) {
	definition := func(s state) []string {
		return slices.DeleteFunc(strings.Split(s["__catalog"], "\n"), func(line string) bool { return !strings.Contains(line, "prices") })
	}
	if !slices.Equal(definition(before), definition(after)) || len(before) != len(after) {
		r.Errorf("the run said that it changed nothing, but the schema was\n%s\nand is\n%s", before["__catalog"], after["__catalog"])
	}
}
