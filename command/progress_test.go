package command

import (
	"strings"
	"testing"
	"time"

	schemasync "github.com/schemactl/schemactl/sync"
)

func TestBarOfAStatementHasItsTimeLeft(t *testing.T) {
	var screen strings.Builder
	p := &progress{out: &screen, created: time.Now()}
	// A run that goes on with earlier work starts far along, which says nothing of its speed.
	p.report(schemasync.Progress{Doing: "fill", Done: 0.5})
	p.created = time.Time{}
	p.started = p.started.Add(-time.Minute)
	p.report(schemasync.Progress{Doing: "fill", Done: 0.6})
	p.clear()
	if !strings.Contains(screen.String(), "fill, 4m0s left") {
		t.Errorf("got %q", screen.String())
	}
}
