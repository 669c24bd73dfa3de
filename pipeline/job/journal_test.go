package job_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
)

type stageFunc func(*job.Session) error

func (f stageFunc) Run(_ context.Context, s *job.Session) error { return f(s) }

// The files as they are in the middle of an action are those that a kill would leave.
func TestManyEventsAreJournalledAndHandledOnce(t *testing.T) {
	const files, killedAt = 200, 150
	dir := t.TempDir()
	state := filepath.Join(dir, "state.json")
	var handled []string
	var stateAtFirst []byte
	left := map[string][]byte{}
	send := stageFunc(func(s *job.Session) error {
		for i := range files {
			s.Send(step.Event{Name: pipeline.FileWritten, File: fmt.Sprint(i)})
		}
		return nil
	})
	handle := stageFunc(func(s *job.Session) error {
		if len(handled) == 0 {
			stateAtFirst, _ = os.ReadFile(state)
		}
		if len(handled) == killedAt && len(left) == 0 {
			for _, path := range []string{state, state + ".journal"} {
				left[path], _ = os.ReadFile(path)
			}
			return errors.New("killed")
		}
		handled = append(handled, s.Event().File)
		return nil
	})
	p := job.Pipeline{Stages: []job.Entry{{Name: "send", Stage: send, On: map[string][]job.Stage{pipeline.FileWritten: {handle}}}}}
	if _, err := p.Run(t.Context(), job.Options{State: state}); err == nil {
		t.Fatal("the run was not stopped")
	}
	if string(left[state]) != string(stateAtFirst) {
		t.Error("the whole state was written for each event")
	}
	write(t, state, string(left[state]))
	write(t, state+".journal", string(left[state+".journal"])+`{"stage":0,"hand`)
	if _, err := p.Run(t.Context(), job.Options{State: state, Resume: true}); err != nil {
		t.Fatal(err)
	}
	for i := range max(files, len(handled)) {
		if i >= len(handled) || handled[i] != fmt.Sprint(i) {
			t.Fatalf("handled %v", handled)
		}
	}
	if _, err := os.Stat(state + ".journal"); err == nil {
		t.Error("the journal is left")
	}
}
