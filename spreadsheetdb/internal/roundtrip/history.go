package roundtrip

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
)

const (
	historyVersion = 1
	// pendingSuffix marks a history that holds only if its load was committed.
	pendingSuffix = ".pending"
)

// history is what earlier loads of one file have made of its record. It is kept on the user's
// machine, since a load writes neither to its source nor to a table of its own. It has hashes, and no values.
type history struct {
	Version int    `json:"version"`
	File    string `json:"file"`
	// Fingerprint stands for all the rows of the file, as it was loaded.
	Fingerprint uint64                   `json:"fingerprint"`
	Tables      map[string]*tableHistory `json:"tables"`
}

type tableHistory struct {
	// Rows takes the place of the record's entries with these ids.
	Rows  map[uint64]baseRow `json:"rows"`
	Added []addedRow         `json:"added,omitempty"`
}

// baseRow is a row as the file had it at the last load. Only rows with no key can count above 1.
type baseRow struct {
	Sum   uint64 `json:"sum"`
	Count int32  `json:"count"`
}

// histories are those of the copies of one export, for one database.
type histories struct {
	// file is the absolute name of this copy, and path that of its history.
	file, path string
	own        history
	// pending is set if a load was stopped while it committed.
	pending *history
	others  []history
}

// openHistories returns nil if the user has no folder for them.
func openHistories(name, database string, record uint64) (*histories, error) {
	folder, err := os.UserConfigDir()
	if err == nil {
		folder = filepath.Join(folder, "schemactl", "loaded")
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return nil, nil //nolint:nilerr // the caller says what that means
	}
	h := &histories{}
	if h.file, err = filepath.Abs(name); err != nil {
		return nil, err
	}
	folder = filepath.Join(folder, fmt.Sprintf("%.8x-%016x", sha256.Sum256([]byte(database)), record))
	h.path = filepath.Join(folder, fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(h.file))))
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); filepath.Ext(strings.TrimSuffix(path, pendingSuffix)) == ".json" {
			if err := h.read(path); err != nil {
				return nil, fmt.Errorf("%s tells what was loaded from it before, and cannot be read (%w); %s", path, err, orOverwrite)
			}
		}
	}
	return h, nil
}

func (h *histories) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var found history
	if err := json.Unmarshal(text, &found); err != nil {
		return err
	}
	switch {
	case found.Version != historyVersion:
		return fmt.Errorf("it has format version %d", found.Version)
	case path == h.path:
		h.own = found
	case path == h.path+pendingSuffix:
		h.pending = &found
	default:
		h.others = append(h.others, found)
	}
	return nil
}

// of returns a table's history, and the rows that other copies have added to it.
func (h *histories) of(table string) (own tableHistory, elsewhere map[string][]addedRow) {
	if h == nil {
		return own, nil
	}
	if found := h.own.Tables[table]; found != nil {
		own = *found
	}
	elsewhere = map[string][]addedRow{}
	for _, other := range h.others {
		if found := other.Tables[table]; found != nil {
			elsewhere[other.File] = found.Added
		}
	}
	return own, elsewhere
}

// propose saves the history as pending. The result makes it hold, or discards it.
func (h *histories) propose(next history) (settle func(committed bool), err error) {
	next.Version, next.File = historyVersion, h.file
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return nil, err
	}
	file, err := atomicfile.Create(h.path+pendingSuffix, true)
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	if err := json.NewEncoder(file).Encode(next); err != nil {
		return nil, err
	}
	// If either of these fails the history stays pending, which is safe.
	return func(committed bool) {
		if committed {
			_ = os.Rename(h.path+pendingSuffix, h.path)
		} else if h.pending == nil {
			_ = os.Remove(h.path + pendingSuffix)
		}
	}, file.Commit()
}
