package command

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/schemactl/schemactl/base/names"
	schemasync "github.com/schemactl/schemactl/sync"
)

// A run that is over within this time shows no progress at all.
const progressDelay = 200 * time.Millisecond

// progress draws a bar while rows are read or a statement says how far it is, and a spinner for the other work.
// A nil one draws nothing.
type progress struct {
	out     io.Writer
	created time.Time
	bar     *progressbar.ProgressBar
	// started is when the work that the bar is for began, with first as its report. last is its latest.
	started     time.Time
	first, last schemasync.Progress
}

func (a *App) newProgress() *progress {
	if !isTerminal(a.Stderr) {
		return nil
	}
	return &progress{out: a.Stderr, created: time.Now()}
}

const progressSteps = 1000

func (p *progress) report(now schemasync.Progress) {
	if p == nil {
		return
	}
	reading := now.Rows > 0
	if reading != (p.last.Rows > 0) || now.Rows < p.last.Rows || !reading && (now.Done > 0) != (p.last.Done > 0) {
		p.clear()
		p.started = time.Now()
		p.first = now
	}
	p.last = now
	if time.Since(p.created) < progressDelay {
		return
	}
	if p.bar == nil {
		p.bar = p.newBar(now.Done > 0, reading)
	}
	description := fmt.Sprintf("%.40s", names.Printable(now.Doing))
	elapsed := time.Since(p.started)
	if reading && elapsed.Seconds() > 0.1 {
		rate := int64(float64(now.Rows) / elapsed.Seconds())
		description = fmt.Sprintf("%.24s: %s rows, %s/s", description, names.Number(now.Rows), names.Number(rate))
	} else if !reading && now.Done > p.first.Done {
		left := time.Duration(float64(elapsed) * (1 - now.Done) / (now.Done - p.first.Done))
		description = fmt.Sprintf("%s, %s left", description, max(left, time.Second).Round(time.Second))
	}
	p.bar.Describe(description)
	_ = p.bar.Set(min(int(now.Done*progressSteps), progressSteps-1)) // a terminal that is gone is no reason to stop
}

// newBar leaves the time to the library only for rows, which it hears of often and from their start.
func (p *progress) newBar(measured, reading bool) *progressbar.ProgressBar {
	steps := -1
	if measured {
		steps = progressSteps
	}
	return progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(12),
		progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSpinnerType(14),
		progressbar.OptionSetPredictTime(measured && reading), progressbar.OptionSetElapsedTime(!measured || reading))
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
