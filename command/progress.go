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

// progress draws a bar while rows are read, and a spinner for the other work.
// A nil one draws nothing.
type progress struct {
	out     io.Writer
	created time.Time
	bar     *progressbar.ProgressBar
	// started is when the pass over the rows began, and last its latest report.
	started time.Time
	last    schemasync.Progress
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
	if reading != (p.last.Rows > 0) || now.Rows < p.last.Rows {
		p.clear()
		p.started = time.Now()
	}
	p.last = now
	if time.Since(p.created) < progressDelay {
		return
	}
	if p.bar == nil {
		p.bar = p.newBar(reading && now.Done > 0)
	}
	description := fmt.Sprintf("%.40s", names.Printable(now.Doing))
	if seconds := time.Since(p.started).Seconds(); reading && seconds > 0.1 {
		rate := int64(float64(now.Rows) / seconds)
		description = fmt.Sprintf("%.24s: %s rows, %s/s", description, names.Number(now.Rows), names.Number(rate))
	}
	p.bar.Describe(description)
	_ = p.bar.Set(min(int(now.Done*progressSteps), progressSteps-1)) // a terminal that is gone is no reason to stop
}

func (p *progress) newBar(measured bool) *progressbar.ProgressBar {
	steps := -1
	if measured {
		steps = progressSteps
	}
	return progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(12),
		progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(measured),
		progressbar.OptionSpinnerType(14))
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
