package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/sqlite"
	schemasync "github.com/schemactl/schemactl/sync"
)

// begin starts a caller's transaction that has some work of its own in it.
func (f file) begin(setup string) *sql.Tx {
	db := f.plain()
	f.t.Cleanup(func() { db.Close() })
	_, err := db.Exec(setup)
	must(f.t, err)
	tx, err := db.Begin()
	must(f.t, err)
	f.t.Cleanup(func() { _ = tx.Rollback() })
	_, err = tx.Exec("INSERT INTO shelf VALUES (8, 'mine')")
	must(f.t, err)
	return tx
}

var tighterShelves = strings.Replace(shelves, "tag TEXT", "tag TEXT NOT NULL", 1)

func TestCallerDecidesTheOutcome(t *testing.T) {
	f := newFile(t, shelves)
	next := newFile(t, tighterShelves)
	work := func() *sql.Tx {
		tx := f.begin("PRAGMA legacy_alter_table = ON")
		_, err := schemasync.Load(t.Context(), next.sheets(sheet("jar", "id,shelf_id", "2,8")), sqlite.InTx(tx), upsert)
		must(t, err)
		if got := selectRows(t, tx, "PRAGMA legacy_alter_table"); !slices.Equal(got, []string{"1"}) {
			t.Errorf("the caller's setting became %v", got)
		}
		return tx
	}
	f.unchangedBy(func() { must(t, work().Rollback()) })
	must(t, work().Commit())
	f.wantCatalog(next)
	f.want("SELECT * FROM jar", "1|7", "2|8")
}

func TestFailureKeepsTheCallersWork(t *testing.T) {
	for _, setup := range []string{"PRAGMA foreign_keys = ON", "PRAGMA foreign_keys = OFF"} {
		f := newFile(t, shelves)
		next := newFile(t, shelves, "CREATE TABLE lid (a)")
		tx := f.begin(setup)
		_, err := schemasync.Load(t.Context(), next.sheets(sheet("jar", "id,shelf_id", "2,8", "3,9")), sqlite.InTx(tx), upsert)
		wantError(t, err, "no row in shelf has id 9")
		_, err = schemasync.Load(t.Context(), next.sheets(sheet("shelf", "id,tag", "8,mine")), sqlite.InTx(tx), mirror)
		wantError(t, err, "which the load would remove")

		ctx, cancel := context.WithCancel(t.Context())
		_, err = schemasync.Load(ctx, next.sheets(sheet("jar", "id,shelf_id", "2,8")), sqlite.InTx(tx), schemasync.Options{
			Progress: func(p schemasync.Progress) {
				if p.Rows > 0 {
					cancel()
				}
			},
		})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
		must(t, tx.Commit())
		f.want("SELECT count(*), (SELECT count(*) FROM jar), (SELECT count(*) FROM sqlite_master WHERE name = 'lid') FROM shelf", "2|1|0")
	}
}

func TestEnforcedKeysAllowAnyOrderOfRows(t *testing.T) {
	f := newFile(t, shelves, cycle)
	tx := f.begin("PRAGMA foreign_keys = ON")
	_, err := schemasync.Load(t.Context(),
		f.sheets(sheet("team", "id,lead", "1,2"), sheet("member", "id,team,mentor", "1,1,2", "2,1,")), sqlite.InTx(tx), upsert)
	must(t, err)
	if _, err := tx.Exec("INSERT INTO jar VALUES (5, 99)"); err == nil {
		t.Error("foreign keys are still put off")
	}
	must(t, tx.Commit())
	f.want("SELECT count(*) FROM member", "2")
}

func TestRebuildsThatWouldHarmTheCallerAreRefused(t *testing.T) {
	for setup, refusal := range map[string]string{
		"PRAGMA foreign_keys = ON": "foreign keys are on, so rebuilding shelf",
		"CREATE TEMP TRIGGER mine AFTER DELETE ON shelf BEGIN SELECT 1; END": "would lose the temporary trigger mine",
	} {
		f := newFile(t, shelves)
		tx := f.begin(setup)
		_, err := schemasync.Sync(t.Context(), newFile(t, tighterShelves), sqlite.InTx(tx), prune)
		wantError(t, err, refusal)
		// Nothing refers to jar.
		_, err = schemasync.Sync(t.Context(),
			newFile(t, strings.Replace(shelves, "shelf_id INTEGER", "shelf_id INTEGER NOT NULL", 1)), sqlite.InTx(tx), prune)
		must(t, errors.Join(err, tx.Commit()))
		f.want("SELECT * FROM jar", "1|7")
	}
}

func TestSavedRebuildChecksEnforcementToo(t *testing.T) {
	f := newFile(t, shelves)
	plan := f.plan(newFile(t, tighterShelves), prune)
	tx := f.begin("PRAGMA foreign_keys = ON")
	_, err := schemasync.Apply(t.Context(), plan, sqlite.InTx(tx), prune)
	wantError(t, err, ": foreign keys are on, so rebuilding shelf")
	must(t, tx.Commit())
	f.want("SELECT * FROM jar", "1|7")
}

func TestCallersBrokenDeferredKeyStillStopsItsCommit(t *testing.T) {
	f := newFile(t, shelves, "CREATE TABLE lid (jar INTEGER REFERENCES jar DEFERRABLE INITIALLY DEFERRED)")
	source := f.sheets(sheet("shelf", "id,tag", "9,new"))
	tx := f.begin("PRAGMA foreign_keys = ON")
	_, err := tx.Exec("INSERT INTO lid VALUES (99)")
	must(t, err)
	_, err = schemasync.Load(t.Context(), source, sqlite.InTx(tx), upsert)
	must(t, err)
	got := selectRows(t, tx, "SELECT *, (SELECT count(*) FROM sqlite_temp_master) FROM pragma_defer_foreign_keys")
	if got[0] != "0|0" {
		t.Errorf("the session was left as %v", got)
	}
	wantError(t, tx.Commit(), "FOREIGN KEY")
}
