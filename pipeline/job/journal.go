package job

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/schemactl/schemactl/pipeline/step"
)

// A state up to this size is rewritten at each change. A larger one, of many targets or
// files, has its changes appended to a journal, so that the work does not grow with their square.
const largestRewritten = 8 << 10

// update is a change to the state of one stage, and a line of the journal.
type update struct {
	Stage   int  `json:"stage"`
	Applied bool `json:"applied,omitempty"`
	// Memory holds values to remember. An empty one is forgotten.
	Memory map[string]string `json:"memory,omitempty"`
	// Acted is the first event as an action that is done has left it, and Handled is set once all its actions are.
	Acted   *step.Event `json:"acted,omitempty"`
	Handled bool        `json:"handled,omitempty"`
}

func (s *stageState) apply(u update) {
	s.Applied = s.Applied || u.Applied
	for key, value := range u.Memory {
		if s.Memory == nil {
			s.Memory = map[string]string{}
		}
		s.Memory[key] = value
		if value == "" {
			delete(s.Memory, key)
		}
	}
	if u.Acted != nil && len(s.Events) > 0 {
		s.Events[0] = *u.Acted
		s.Actions++
		s.Memory = nil
	}
	if u.Handled && len(s.Events) > 0 {
		s.Events = s.Events[1:]
		s.Actions = 0
	}
}

func (s *store) journalPath() string { return s.path + ".journal" }

// journalHeader ties a journal to the state that it follows, so that one which a kill has left behind is passed over.
func journalHeader(state []byte) []byte {
	return fmt.Appendf(nil, "{\"schemactl_run_journal\":%d,\"state\":\"%x\"}\n", stateVersion, sha256.Sum256(bytes.TrimSpace(state)))
}

// saveUpdates makes the pending updates durable.
func (s *store) saveUpdates(current *state) error {
	if len(s.written) <= largestRewritten {
		return s.write(current)
	}
	var lines bytes.Buffer
	if s.journal == nil {
		journal, err := os.OpenFile(s.journalPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return fmt.Errorf("save the run's state: %w", err)
		}
		s.journal = journal
		lines.Write(journalHeader(s.written))
	}
	for _, u := range s.pending {
		_ = json.NewEncoder(&lines).Encode(u) // it holds only text and numbers
	}
	s.pending = nil
	_, err := s.journal.Write(lines.Bytes())
	if err := errors.Join(err, s.journal.Sync()); err != nil {
		return fmt.Errorf("save the run's state: %w", err)
	}
	return nil
}

// dropJournal follows a write of the whole state.
func (s *store) dropJournal() error {
	s.pending = nil
	if s.journal != nil {
		_ = s.journal.Close() // all in it has been synced
		s.journal = nil
	}
	if err := os.Remove(s.journalPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replay applies the whole lines of the journal to the state that was read as text.
func replay(journal, text []byte, saved *state) {
	lines, follows := bytes.CutPrefix(journal, journalHeader(text))
	for line := range bytes.Lines(lines) {
		var u update
		if !follows || json.Unmarshal(line, &u) != nil || u.Stage < 0 || u.Stage >= len(saved.Stages) {
			return
		}
		saved.Stages[u.Stage].apply(u)
	}
}
