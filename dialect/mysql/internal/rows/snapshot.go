package rows

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// frozen is what keeps a source's tables as they are, beside its transaction.
type frozen struct {
	// engines holds the storage engine of each table that was there at the snapshot.
	engines map[string]storageEngine
	// reader has a read lock on the tables that have no snapshots. They are read through
	// it, since another session would queue behind the writers that wait for it.
	reader *conn.Conn
	// checksums stand in for that lock if the user may not take it.
	checksums map[string]string
}

type storageEngine struct {
	name         string
	hasSnapshots bool
}

// Snapshot returns the tables that were there when the snapshot was locked, or nil before that.
func (s *Source) Snapshot() map[string]bool {
	if s.frozen == nil {
		return nil
	}
	tables := make(map[string]bool, len(s.frozen.engines))
	for table := range s.frozen.engines {
		tables[table] = true
	}
	return tables
}

// UnlockSnapshot gives up the locks that the end of the transaction does not.
func (s *Source) UnlockSnapshot() {
	if s.frozen != nil && s.frozen.reader != nil {
		s.frozen.reader.Discard()
		s.frozen.reader = nil
	}
}

var errTablesChanged = errors.New("tables kept being created, renamed or dropped while the source was being locked; run again")

// LockSnapshot implements [dialect.SnapshotLocker]. TRUNCATE, ALTER and RENAME ignore snapshots,
// but they wait for a transaction that has opened their table.
func (s *Source) LockSnapshot(ctx context.Context) (err error) {
	if s.IsNested() {
		return nil
	}
	const attempts = 5
	for range attempts {
		s.UnlockSnapshot()
		err = s.freeze(ctx)
		if !errors.Is(err, errTablesChanged) && !conn.HasNumber(err, conn.ErrNoSuchTable, conn.ErrDeadlock) {
			break
		}
	}
	return err
}

func (s *Source) freeze(ctx context.Context) error {
	// MySQL would take the snapshot for a look at its catalog, so that comes before the transaction.
	if err := s.Run(ctx, "ROLLBACK"); err != nil {
		return err
	}
	engines, err := s.storageEngines(ctx)
	if err != nil {
		return err
	}
	// Without WITH CONSISTENT SNAPSHOT, the first read of a row takes the snapshot.
	if err := s.Run(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	s.frozen = &frozen{engines: engines, checksums: map[string]string{}}
	var versioned, others []string
	for _, table := range slices.Sorted(maps.Keys(engines)) {
		if engines[table].hasSnapshots {
			versioned = append(versioned, table)
		} else {
			others = append(others, table)
		}
	}
	if versioned, err = s.openTables(ctx, versioned); err != nil {
		return err
	}
	if err := s.holdStill(ctx, others); err != nil {
		return err
	}
	started := map[storageEngine]bool{}
	for _, table := range versioned {
		if started[engines[table]] {
			continue
		}
		started[engines[table]] = true
		if err := s.EachRow(ctx, "SELECT 1 FROM "+syntax.Quote(table)+" LIMIT 1", func([]string) {}); err != nil {
			return err
		}
	}
	now, err := s.storageEngines(ctx)
	if err == nil && !maps.Equal(engines, now) {
		return errTablesChanged
	}
	return err
}

func (s *Source) storageEngines(ctx context.Context) (map[string]storageEngine, error) {
	transactional := map[string]bool{}
	err := s.EachRow(ctx, "SELECT engine FROM information_schema.engines WHERE transactions = 'YES'", func(row []string) {
		transactional[row[0]] = true
	})
	if err != nil {
		return nil, err
	}
	engines := map[string]storageEngine{}
	query := "SELECT table_name, engine FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND "
	return engines, s.EachRow(ctx, query+s.Here("table_schema"), func(row []string) {
		if !conn.HiddenPattern.MatchString(row[0]) {
			engines[row[0]] = storageEngine{row[1], transactional[row[1]]}
		}
	})
}

// openTables opens the tables until the transaction ends, and reads no row. It returns those that the user may read.
func (s *Source) openTables(ctx context.Context, tables []string) (readable []string, err error) {
	const together = 200
	for some := range slices.Chunk(tables, together) {
		selects := spell.Each(some, func(table string) string { return "SELECT 1 FROM " + syntax.Quote(table) + " WHERE FALSE" })
		err := s.EachRow(ctx, strings.Join(selects, " UNION ALL "), func([]string) {})
		switch {
		case err == nil:
			readable = append(readable, some...)
		case !conn.IsDenied(err):
			return nil, err
		case len(some) > 1:
			for i := range some {
				one, err := s.openTables(ctx, some[i:i+1])
				if err != nil {
					return nil, err
				}
				readable = append(readable, one...)
			}
		}
	}
	return readable, nil
}

// holdStill keeps writers from the tables that have no snapshots or, if the user
// may not, notes their checksums.
func (s *Source) holdStill(ctx context.Context, tables []string) (err error) {
	if len(tables) == 0 {
		return nil
	}
	if s.frozen.reader, err = s.DB.Connect(ctx); err != nil {
		return err
	}
	locks := spell.Each(tables, func(table string) string { return syntax.Quote(table) + " READ" })
	err = s.frozen.reader.Run(ctx, "LOCK TABLES "+spell.List(locks))
	if !conn.IsDenied(err) {
		return err
	}
	s.UnlockSnapshot()
	if tables, err = s.openTables(ctx, tables); err != nil {
		return err
	}
	for _, table := range tables {
		if s.frozen.checksums[table], err = s.checksum(ctx, table); err != nil && !conn.IsDenied(err) {
			return err
		}
	}
	return nil
}

func (s *Source) checksum(ctx context.Context, table string) (string, error) {
	found, err := s.FirstRow(ctx, "CHECKSUM TABLE "+syntax.Quote(table))
	if err != nil {
		return "", err
	}
	return found[1], nil
}

// readerOf is the session that reads a table's rows.
func (s *Source) readerOf(table string) *conn.Conn {
	if s.frozen != nil && s.frozen.reader != nil && !s.frozen.engines[table].hasSnapshots {
		return s.frozen.reader
	}
	return s.Conn
}

// checkStill fails if a table that could not be locked has changed since the snapshot.
func (s *Source) checkStill(ctx context.Context, table string) error {
	if s.frozen == nil || s.frozen.checksums[table] == "" {
		return nil
	}
	now, err := s.checksum(ctx, table)
	if err == nil && now != s.frozen.checksums[table] {
		return fmt.Errorf("%s changed while it was being read, and %s has no snapshots; "+
			"run again as a user with the LOCK TABLES privilege, or when nobody writes to it", table, s.frozen.engines[table].name)
	}
	return err
}
