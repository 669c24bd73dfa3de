package sync_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// thirty is more rows than a preview shows. The last has its own name.
func thirty(name, last string) dialect.Static {
	return plants(append(strings.Fields(strings.Repeat(name+" ", 29)), last)...)
}

func TestAnApprovalCoversEveryChange(t *testing.T) {
	test := func(t *testing.T, db *database) {
		must(t, db.load(thirty("old", "old"), schemasync.Options{}))
		wider := func(last string) dialect.Static {
			source := thirty("new", last)
			table := &source.Schema.Tables[0]
			table.Columns[1].Type.Length = 9
			table.Columns = append(table.Columns, schema.Column{Name: "note", Type: schema.Type{Kind: schema.Text}, Nullable: true})
			return source
		}
		for round, source := range []func(string) dialect.Static{func(last string) dialect.Static { return thirty("new", last) }, wider} {
			db.exec("UPDATE plants SET name = 'old'")
			preview, err := schemasync.Load(t.Context(), source("new"), db, schemasync.Options{DryRun: true, Digest: true})
			must(t, err)
			approved := schemasync.Options{Approved: preview.Digest}
			refused := func(what string, err error) {
				t.Helper()
				if !errors.Is(err, schemasync.ErrNotApproved) {
					t.Fatalf("%s gave %v", what, err)
				}
				db.expect("SELECT count(*) FROM plants WHERE name = 'new'", "0")
			}
			refused("another row of the source", db.load(source("other"), approved))
			if round == 0 { // where columns change, a preview knows only which rows do
				db.exec("UPDATE plants SET name = 'theirs' WHERE id = 30")
				refused("another stored value", db.load(source("new"), approved))
			}
			db.exec("DELETE FROM plants WHERE id = 30")
			refused("another stored row", db.load(source("new"), approved))
			db.exec("INSERT INTO plants (id, name) VALUES (30, 'old')")
			indexed := source("new")
			indexed.Schema.Tables[0].Indexes = []schema.Index{{Name: "by_name", Parts: schema.PartsOf("name")}}
			refused("another schema", db.load(indexed, approved))
			refused("a damaged digest", db.load(source("new"), schemasync.Options{Approved: "yes"}))

			must(t, db.load(source("new"), approved))
			db.expect("SELECT count(*) FROM plants WHERE name = 'new'", "30")
		}
	}
	t.Run("sqlite", func(t *testing.T) { test(t, inSQLite(t, "")) })
	testdb.Each(t, func(t *testing.T, server *testdb.Server) { test(t, on(t, server, "")) })
}

func TestAYesAtThePromptCoversOnlyWhatWasShown(t *testing.T) {
	db := inSQLite(t, "")
	must(t, db.load(thirty("old", "old"), schemasync.Options{}))
	err := db.load(thirty("new", "new"), schemasync.Options{Mode: dialect.Mirror, Confirm: func(*schemasync.Result) error {
		db.exec("INSERT INTO plants VALUES (31, 'theirs')")
		return nil
	}})
	if !errors.Is(err, schemasync.ErrNotApproved) {
		t.Fatalf("got %v", err)
	}
	db.expect("SELECT name FROM plants WHERE id >= 30", "old", "theirs")
}

// meddled calls a function before each transaction that writes.
type meddled struct {
	*database
	before func() error
}

func (m meddled) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	if access == dialect.ReadWrite {
		if err := m.before(); err != nil {
			return nil, err
		}
	}
	return m.database.Begin(ctx, access)
}

func TestARunThatTurnsOutToAlterRowsAsksAfterAll(t *testing.T) {
	db := inSQLite(t, "")
	must(t, db.load(plants("fern"), schemasync.Options{}))
	target := meddled{db, func() error {
		db.exec("INSERT OR IGNORE INTO plants VALUES (2, 'theirs')")
		return nil
	}}
	declined := errors.New("declined")
	options := schemasync.Options{Confirm: func(*schemasync.Result) error { return declined }}
	if _, err := schemasync.Load(t.Context(), plants("fern", "moss"), target, options); !errors.Is(err, declined) {
		t.Fatalf("got %v", err)
	}
	db.expect("SELECT name FROM plants", "fern", "theirs")
}

func TestAConflictIsTriedAgainAFewTimes(t *testing.T) {
	for conflicts, wantTries := range map[int]int{2: 3, 100: 5} {
		db := inSQLite(t, "")
		tries := 0
		target := meddled{db, func() error {
			tries++
			if tries <= conflicts {
				return fmt.Errorf("plants: %w", dialect.ErrConflict)
			}
			return nil
		}}
		_, err := schemasync.Load(t.Context(), plants("fern"), target, schemasync.Options{})
		if tries != wantTries {
			t.Errorf("%d conflicts took %d tries", conflicts, tries)
		}
		if conflicts < tries {
			must(t, err)
			db.expect("SELECT name FROM plants", "fern")
		} else {
			wantError(t, err, "run it again")
		}
	}
}

func TestALongMessageOfTheEngineIsCutShort(t *testing.T) {
	db := inSQLite(t, `CREATE TABLE plants (id integer PRIMARY KEY, name text);
		CREATE TRIGGER no BEFORE INSERT ON plants BEGIN SELECT RAISE(ABORT, '`+strings.Repeat("x", 100_000)+`'); END`)
	err := db.load(plants("fern"), schemasync.Options{NoSync: true})
	wantError(t, err, "xxx...")
	if len(err.Error()) > 3000 {
		t.Errorf("the message has %d bytes", len(err.Error()))
	}
}
