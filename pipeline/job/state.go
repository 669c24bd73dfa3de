package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
)

const stateVersion = 1

// state is all that is saved of a run. Nothing in it comes from the environment.
type state struct {
	Version    int       `json:"schemactl_run"`
	ID         string    `json:"id"`
	Started    time.Time `json:"started"`
	Definition string    `json:"definition"`
	// Values holds the variables and the answers so far, and Answers those that
	// were given ahead of their questions.
	Values  map[string]string `json:"values"`
	Answers map[string]string `json:"answers"`
	// Withheld holds, without their passwords, the values that had any. It is empty for a value that is one.
	Withheld map[string]string   `json:"withheld,omitempty"`
	Mode     dialect.Mode        `json:"mode,omitempty"`
	Keys     map[string][]string `json:"keys,omitempty"`
	Stages   []stageState        `json:"stages"`

	// passwords marks the variables that are part of a password.
	passwords map[string]bool
}

type stageState struct {
	Name string `json:"name"`
	// Done is set once the stage has run; its events may still be waiting.
	Done bool `json:"done"`
	// Applied is set once it has changed something that a failure leaves changed.
	Applied bool              `json:"applied,omitempty"`
	Inputs  map[string]string `json:"inputs,omitempty"`
	Memory  map[string]string `json:"memory,omitempty"`
	// Events are still to be handled, and Actions counts what is done for the first.
	Events  []step.Event `json:"events,omitempty"`
	Actions int          `json:"actions,omitempty"`
}

func (s *stageState) finished() bool { return s.Done && len(s.Events) == 0 }

// store is the file of a run's state, locked against other runs. With no path it
// keeps nothing.
type store struct {
	path    string
	lock    *flock.Flock
	written []byte
	// pending holds the updates that are not saved yet.
	pending []update
	journal *os.File
}

func openStore(path string) (*store, error) {
	if path == "" {
		return &store{}, nil
	}
	s := &store{path: path, lock: flock.New(path + ".lock")}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	locked := false
	if err == nil {
		locked, err = s.lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep the run's state: %w; choose another file with --state", err)
	}
	if !locked {
		return nil, fmt.Errorf("the pipeline is running already: another process holds %s", s.lock.Path())
	}
	return s, nil
}

func (s *store) close() {
	if s.journal != nil {
		_ = s.journal.Close() // all in it has been synced
	}
	if s.lock != nil {
		_ = s.lock.Unlock() // the end of the process unlocks it too
	}
}

// read returns nil if nothing is saved.
func (s *store) read() (*state, error) {
	text, err := os.ReadFile(s.path)
	if s.path == "" || errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	saved := &state{Values: map[string]string{}, Answers: map[string]string{}}
	if err := json.Unmarshal(text, saved); err != nil || saved.Version == 0 {
		return nil, fmt.Errorf("%s is not the state of a run; delete it, or choose another file with --state", s.path)
	}
	if saved.Version != stateVersion {
		return nil, fmt.Errorf("%s has version %d, and this schemactl reads version %d", s.path, saved.Version, stateVersion)
	}
	journal, err := os.ReadFile(s.journalPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	replay(journal, text, saved)
	return saved, nil
}

func (s *store) write(current *state) error {
	if s.path == "" {
		s.pending = nil
		return nil
	}
	text, err := json.MarshalIndent(current.withoutPasswords(), "", "  ")
	if err == nil && !bytes.Equal(text, s.written) {
		err = writePrivate(s.path, text)
	}
	if err == nil {
		err = s.dropJournal()
	}
	if err != nil {
		return fmt.Errorf("save the run's state: %w", err)
	}
	s.written = text
	return nil
}

// writePrivate replaces a file with one that only its owner can read.
func writePrivate(path string, text []byte) error {
	file, err := atomicfile.Create(path, true)
	if err != nil {
		return err
	}
	defer file.Discard()
	_ = file.Chmod(0o600) // some file systems have no permissions
	if _, err := fmt.Fprintf(file, "%s\n", text); err != nil {
		return err
	}
	return file.Commit()
}
