package faults

import (
	"fmt"
	"math"
	"syscall"
	"testing"
	"time"
)

func kill(p *process) { _ = p.Process.Kill() } // it may have ended

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("takes many runs")
	}
}

func TestKillAtRandom(t *testing.T) {
	skipIfShort(t)
	each(t, sampled(everyKind, sqliteFile, xlsxFile, postgres), func(l *lab) {
		l.rehearse()
		start := func() *process {
			l.reset()
			p := l.load()
			p.startWork(l.T)
			return p
		}
		p := start()
		began := time.Now()
		p.wait()
		span := time.Since(began)
		// A run that ends before its kill is judged, but not counted.
		for landed := 0; landed < howMany(1); {
			// Most of the writing comes late, so most of the kills do.
			delay := time.Duration(math.Sqrt(l.random.Float64()) * float64(span))
			p := start()
			timer := time.AfterFunc(delay, func() { kill(p) })
			end := p.wait()
			timer.Stop()
			l.judge(end, fmt.Sprint("after ", delay))
			if end.Signaled() {
				landed++
				span += span / 25
			} else {
				span -= span / 8
			}
		}
	})
}

func TestKillAtSteps(t *testing.T) {
	skipIfShort(t)
	each(t, sampled(everyKind, sqliteFile, csvFolder, postgres, mariaDB), func(l *lab) {
		for _, at := range l.moments(step.changes, 3) {
			l.judge(l.loadWith(at, kill))
		}
		// The steps reach past the commit.
		if outcome := l.judge(l.loadWith(moment{step.changes, math.MaxInt}, kill)); outcome != whollyNew {
			l.Errorf("killed at the last step, the target is %s", outcome)
		}
	})
}

// TestKillInCommit kills just before and just after the step that makes a load last.
func TestKillInCommit(t *testing.T) {
	skipIfShort(t)
	each(t, append([]kind{postgres}, files...), func(l *lab) {
		l.rehearse()
		if outcome := l.judge(l.loadWith(moment{l.isCommit, 0}, kill)); outcome != whollyOld {
			l.Errorf("killed before the commit, the target is %s", outcome)
		}
		committed := false
		following := func(s step) bool {
			follows := committed
			committed = committed || l.isCommit(s)
			return follows
		}
		if outcome := l.judge(l.loadWith(moment{following, 0}, kill)); outcome != whollyNew {
			l.Errorf("killed after the commit, the target is %s", outcome)
		}
	})
}

func (l *lab) isCommit(s step) bool {
	switch {
	case l.server != nil:
		return s.commits()
	case l.name == sqliteFile.name:
		return s.call == "remove" && s.file == l.target+"-journal"
	default:
		return s.destination == l.target
	}
}

func TestInterrupt(t *testing.T) {
	each(t, sampled(everyKind, sqliteFile, xlsxFile, postgres, mariaDB), func(l *lab) {
		for i, at := range l.moments(step.changes, 2) {
			signal := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}[i%2]
			end, where := l.loadWith(at, func(p *process) { must(l.T, p.Process.Signal(signal)) })
			if end.Signaled() && end.stdout == "" {
				l.Errorf("%s: the signal was not handled", where)
			}
			l.expectCause(end, where, "interrupted", "not known")
			l.judge(end, where)
		}
	})
}
