package rows

import (
	"context"
	"database/sql"

	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/row"
)

var _ relational.Queuer = (*Session)(nil)

// Queue implements [relational.Queuer].
func (s *Session) Queue() *lockstep.Queue { return s.queue }

// Exec implements [relational.Session].
func (s *Session) Exec(ctx context.Context, statement string) (int64, error) {
	return s.queue.Do(&lockstep.Request{SQL: statement, Alone: func() (int64, error) { return s.Conn.Exec(ctx, statement) }})
}

// Query implements [relational.Session].
func (s *Session) Query(ctx context.Context, query string, each func([]row.Value) error) error {
	alone := func() (int64, error) { return 0, s.Results(ctx, query, eachRow(each)) }
	_, err := s.queue.Do(&lockstep.Request{SQL: query, Each: each, Alone: alone})
	return err
}

// firstValue reads a query that has one row of one value.
func (s *Session) firstValue(ctx context.Context, query string) (first row.Value, err error) {
	err = s.Query(ctx, query, func(values []row.Value) error {
		first = values[0]
		return nil
	})
	return first, err
}

func eachRow(each func([]row.Value) error) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		scanner, err := newScanner(rows, nil)
		if err != nil {
			return err
		}
		values := make([]row.Value, len(scanner.cells))
		for rows.Next() {
			if err := scanner.scan(values); err != nil {
				return err
			}
			if err := each(values); err != nil {
				return err
			}
		}
		return nil
	}
}

// send implements [lockstep.Queue.Send].
func (s *Session) send(ctx context.Context, requests []*lockstep.Request) {
	if done, err := s.Batch(ctx, spell.Each(requests, batched)); err != nil {
		requests[done].Fail(err)
	}
}

func batched(request *lockstep.Request) conn.Batched {
	statement := conn.Batched{SQL: request.SQL, OnlyValues: request.OnlyValues, Done: request.Succeed}
	if request.Each != nil {
		read := eachRow(request.Each)
		// The server has run the statements after this one, so their results must still be read.
		statement.Read = func(rows *sql.Rows) error {
			request.Err = read(rows)
			return nil
		}
	}
	return statement
}
