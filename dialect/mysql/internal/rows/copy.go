package rows

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// chunkBytes is about the most that is read ahead for one session to send.
const chunkBytes = 4 << 20

// chunk is some rows on their way to a table.
type chunk interface {
	// add takes a row, unless the chunk is full.
	add(values []row.Value) bool
	// isOneStatement reports whether the rows need no transaction to be committed together.
	isOneStatement() bool
	// send inserts the rows, empties the chunk, and returns how many the server wrote.
	send(ctx context.Context, to *inserter) (int64, error)
}

// Copy implements [relational.Session]. The next rows are read while the server takes the last.
func (s *Session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (int64, error) {
	ahead, err := row.ReadAhead(rows, lockstep.FewBytes)
	if err != nil {
		return 0, err
	}
	rows = ahead
	few := ahead.IsWhole()
	if few && s.fitsOneStatement(into, ahead) {
		return s.insertAsText(ctx, into, ahead)
	}
	if few {
		return s.copyInChunks(ctx, into, rows, 0, nil)
	}
	if dialect.Jobs(ctx) == 1 || !s.mayShare(into) {
		keys, err := s.parentKeys(ctx, into)
		if err != nil {
			return 0, errors.Join(err, rows.Close())
		}
		return s.copyInChunks(ctx, into, rows, 0, keys)
	}
	s.committedEarly = s.loadTables
	if err := s.Run(ctx, "COMMIT"); err != nil {
		return 0, errors.Join(err, rows.Close())
	}
	written, err := s.copyInChunks(ctx, into, rows, dialect.Jobs(ctx)-1, nil)
	if err != nil {
		return 0, err
	}
	return written, s.Run(ctx, "START TRANSACTION")
}

// farChunks is after how many chunks a distant server gets more sessions. To open one takes about as many round trips.
const farChunks = 8

// copyInChunks has so many other sessions help, once the table has proved long enough. With any, each chunk is committed.
func (s *Session) copyInChunks(ctx context.Context, into relational.Destination, rows row.Reader, helpers int, keys []parentKey) (
	int64, error,
) {
	filled := make(chan chunk)
	emptied := make(chan chunk, helpers+2)
	for range cap(emptied) {
		next := s.newChunk(into)
		if keys != nil {
			next = &children{chunk: next, keys: keys, unlocked: make([][]int64, len(keys))}
		}
		emptied <- next
	}
	var written atomic.Int64
	sendAll := func(session *conn.Conn) error {
		to := &inserter{conn: session, into: into, commits: helpers > 0, prepared: map[int]*sql.Stmt{}}
		defer to.close()
		for next := range filled {
			count, err := to.send(ctx, next)
			if err != nil {
				return err
			}
			written.Add(count)
			emptied <- next
		}
		return nil
	}
	group, failed := errgroup.WithContext(ctx)
	group.Go(func() error { return sendAll(s.Conn) })
	s.others = append(s.others, make([]*conn.Conn, max(helpers-len(s.others), 0))...)
	patience := 1
	if s.IsFar() {
		patience = farChunks
	}
	err := fill(failed, rows, emptied, filled, func(passed int) {
		if passed != patience {
			return
		}
		for i := range helpers {
			group.Go(func() error {
				if !s.openOther(ctx, i) {
					return nil // a server with no connection to spare is no reason to fail
				}
				return sendAll(s.others[i])
			})
		}
	})
	close(filled)
	if err := cmp.Or(group.Wait(), err); err != nil {
		return 0, err
	}
	return written.Load(), nil
}

// fill reads the rows into the chunks that are emptied, and passes each on when it is full. Whenever more
// rows follow, it tells goesOn how many chunks have passed.
func fill(ctx context.Context, rows row.Reader, emptied <-chan chunk, filled chan<- chunk, goesOn func(passed int)) error {
	passed := 0
	next := <-emptied
	pass := func() error {
		select {
		case filled <- next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		select {
		case next = <-emptied:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	err := row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			for !next.add(batch.Row(i)) {
				if err := pass(); err != nil {
					return err
				}
				passed++
				goesOn(passed)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return pass()
}

func (s *Session) newChunk(into relational.Destination) chunk {
	if s.mayUseInfile(into) {
		return &infile{columns: into.Columns}
	}
	prepared := newArguments(into.Columns, s.Conn)
	// Bytes would be twice as many in hexadecimal.
	if !s.IsFar() || slices.ContainsFunc(into.Columns, func(c *schema.Column) bool { return c.Type.Kind.IsBytes() }) {
		return prepared
	}
	return &literals{into: into, mostBytes: min(chunkBytes/2, s.MaxPacket/8), prepared: prepared}
}

// mayShare reports whether the rows may go in over several sessions, which commit them as they go. Nobody else sees
// a hidden table, and its key must make their order of no account.
func (s *Session) mayShare(into relational.Destination) bool {
	return s.onlyHidden && into.Table != nil && into.Table.Options.StorageEngine == "InnoDB" &&
		len(into.Table.PrimaryKey) > 0 && statesIDs(into)
}

// statesIDs reports whether the rows leave no ids for the server to choose.
func statesIDs(into relational.Destination) bool {
	return into.Table == nil || !syntax.HasCounter(into.Table) ||
		slices.ContainsFunc(into.Columns, func(c *schema.Column) bool { return c.AutoIncrement })
}

// openOther reports whether the other session at a position is open.
func (s *Session) openOther(ctx context.Context, at int) bool {
	if s.others[at] == nil {
		other, err := s.DB.Connect(ctx)
		if err != nil {
			return false
		}
		other.HiddenNames = s.HiddenNames
		s.others[at] = other
	}
	return true
}

// fitsOneStatement reports whether the rows can be written out in one INSERT, which saves preparing it.
func (s *Session) fitsOneStatement(into relational.Destination, rows *row.Ahead) bool {
	size := 0
	for values := range rows.Rows {
		size += sizeOf(values)
		if blanksIn(into.Columns, values) > 0 {
			return false
		}
	}
	return size < min(chunkBytes, s.MaxPacket/4) // escapes and hexadecimal double a value
}

func (s *Session) insertAsText(ctx context.Context, into relational.Destination, rows *row.Ahead) (int64, error) {
	if rows.Len() == 0 {
		return 0, nil
	}
	var text []byte
	for values := range rows.Rows {
		text = appendRow(text, into.Columns, values)
	}
	insert := insertOf(into, text)
	alone := func() (int64, error) { return s.ExecValues(ctx, insert) }
	return s.queue.Do(&lockstep.Request{SQL: insert, OnlyValues: true, Alone: alone})
}

// blanksIn counts a row's enums that are blank, which they take only with a warning.
func blanksIn(columns []*schema.Column, values []row.Value) (count int) {
	for c, value := range values {
		if value.Kind() == row.Text && value.Text() == "" && syntax.MayBeBlank(columns[c]) {
			count++
		}
	}
	return count
}

// inserter is one session's part in filling a table.
type inserter struct {
	conn *conn.Conn
	into relational.Destination
	// commits is set if each chunk is a transaction of its own.
	commits bool
	// prepared holds a statement for each number of rows that has been sent.
	prepared map[int]*sql.Stmt
}

func (in *inserter) send(ctx context.Context, rows chunk) (int64, error) {
	if !in.commits || rows.isOneStatement() {
		return rows.send(ctx, in)
	}
	if err := in.conn.Run(ctx, "START TRANSACTION"); err != nil {
		return 0, err
	}
	written, err := rows.send(ctx, in)
	if err != nil {
		_ = in.conn.Run(context.WithoutCancel(ctx), "ROLLBACK") // another session may wait for these rows; a lost one has none
		return 0, err
	}
	return written, in.conn.Run(ctx, "COMMIT")
}

// checkWarnings takes the warnings of the last statement for errors, but for those that are expected.
func (in *inserter) checkWarnings(ctx context.Context, expected int) error {
	// The list is cut to max_error_count, which may be 0, but the count is not.
	count, err := in.conn.FirstRow(ctx, "SHOW COUNT(*) WARNINGS")
	if err != nil || syntax.Atoi(count[0]) <= expected {
		return err
	}
	reason := "the server would change or skip a value"
	if expected == 0 {
		err = in.conn.EachRow(ctx, "SHOW WARNINGS LIMIT 1", func(row []string) { reason = in.conn.WithOwnNames(row[2]) })
	}
	return cmp.Or(err, fmt.Errorf("%w: %s", dialect.ErrRejected, reason))
}

func (in *inserter) close() {
	for _, statement := range in.prepared {
		_ = statement.Close() // the server does not answer this
	}
}
