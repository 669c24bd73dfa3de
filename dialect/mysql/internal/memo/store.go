package memo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Store reads and writes the journals of one transaction.
type Store struct {
	*conn.Conn
	// ByTable holds those that it has met, by their memo tables.
	ByTable map[string]*Journal
	// normalized is set once a comparison has had the chance to finish a stopped run.
	normalized bool
}

// NewStore returns the journals of a session's database.
func NewStore(c *conn.Conn) *Store { return &Store{Conn: c, ByTable: map[string]*Journal{}} }

// Recall replaces each memo table that marks a journal with what the journal owes.
func (s *Store) Recall(ctx context.Context, desired, current *schema.Schema) error {
	s.normalized = true
	for i := range desired.Tables {
		table := &desired.Tables[i]
		if _, isMarker := markerOf(table); !isMarker {
			continue
		}
		j, err := s.readJournal(ctx, table)
		if err == nil {
			err = j.restore(s.Database, desired, current)
		}
		if err != nil {
			return fmt.Errorf("%w, or DROP TABLE %s to leave it unfinished", err, table.Name)
		}
	}
	desired.Tables = slices.DeleteFunc(desired.Tables, func(table schema.Table) bool { return s.ByTable[table.Name] != nil })
	return nil
}

// RefuseUnfinished keeps a load that compares no schema from a target that may lack a trigger or a key.
func (s *Store) RefuseUnfinished(stored *schema.Schema) error {
	if s.normalized {
		return nil
	}
	for i := range stored.Tables {
		if table := &stored.Tables[i]; dialect.IsMemo(table.ID()) {
			return fmt.Errorf("a run stopped before it had finished changing the schema, as %s shows; run that sync again first",
				table.Name)
		}
	}
	return nil
}

func (s *Store) journalPath(ctx context.Context, table string) (string, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("find the folder for what would finish a stopped run: %w", err)
	}
	identity, err := s.Identity(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, "schemactl", "unfinished", fmt.Sprintf("%.8x-%s.json", sha256.Sum256([]byte(identity[0])), table)), nil
}

func (s *Store) readJournal(ctx context.Context, table *schema.Table) (*Journal, error) {
	path, err := s.journalPath(ctx, table.Name)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	j := &Journal{}
	if err == nil {
		err = json.Unmarshal(text, j)
	}
	if err == nil && j.Version != JournalVersion {
		err = fmt.Errorf("%s has format version %d", path, j.Version)
	}
	if err != nil {
		m, _ := markerOf(table)
		return nil, fmt.Errorf("a run has not finished with %s, and what finishes it is in a file that cannot be read here (%w); "+
			"run again as the same user on the machine of that run", m.Unfinished, err)
	}
	s.ByTable[table.Name] = j
	return j, nil
}

// Save writes a statement's journal, if it has one, and refuses one that this user could not finish.
func (s *Store) Save(ctx context.Context, text json.RawMessage) error {
	if text == nil {
		return nil
	}
	j := &Journal{}
	if err := json.Unmarshal(text, j); err != nil {
		return fmt.Errorf("the plan is damaged: %w", err)
	}
	if s.ByTable[j.TableName()] != nil {
		return nil
	}
	for _, owed := range j.Objects {
		if owed.GrantsUnread {
			automatic, err := s.FirstRow(ctx, "SELECT @@automatic_sp_privileges")
			if err != nil || automatic[0] != "0" {
				return cmp.Or(err, fmt.Errorf("%s: %w; plan and run as a user who may read mysql.procs_priv",
					owed.Object.ID(), errGrantsUnread))
			}
		}
		if err := s.MayName(ctx, owed.Definer); err != nil {
			return fmt.Errorf("%s: %w", owed.Object.ID(), err)
		}
	}
	path, err := s.journalPath(ctx, j.TableName())
	if err != nil {
		return err
	}
	if err := writePrivate(path, j.Encode()); err != nil {
		return fmt.Errorf("save what would finish this run if it stopped: %w", err)
	}
	s.ByTable[j.TableName()] = j
	return nil
}

// writePrivate need not be atomic, since the memo table that leads to the file comes after it.
func writePrivate(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Sync(), file.Close())
}

// RemoveFinished removes the files whose memo tables are gone. One that stays does no harm.
func (s *Store) RemoveFinished(ctx context.Context) {
	if s.Access != dialect.ReadWrite {
		return
	}
	for table := range s.ByTable {
		if _, err := s.ResultNames(ctx, "SELECT 1 FROM "+syntax.Quote(table)); !conn.HasNumber(err, conn.ErrNoSuchTable) {
			continue
		}
		if path, err := s.journalPath(ctx, table); err == nil {
			_ = os.Remove(path)
		}
	}
}
