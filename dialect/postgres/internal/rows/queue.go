package rows

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/row"
)

var _ relational.Queuer = (*session)(nil)

func (s *session) Queue() *lockstep.Queue { return s.queue }

// send implements [lockstep.Queue.Send].
func (s *session) send(ctx context.Context, requests []*lockstep.Request) {
	statements := spell.Each(requests, piped)
	if !slices.ContainsFunc(requests, func(r *lockstep.Request) bool { return r.RetryAlone }) {
		if done, err := s.Pipeline(ctx, statements); err != nil {
			requests[min(done, len(requests)-1)].Fail(err)
		}
		return
	}
	done, takeBack, err := s.TryPipeline(ctx, statements)
	if err != nil && requests[done].RetryAlone {
		err = takeBack()
		for _, request := range requests[:done] {
			request.Done = request.Each != nil // the rows that were read still hold
		}
	}
	if err != nil {
		requests[done].Fail(err)
	}
}

func piped(request *lockstep.Request) conn.Piped {
	statement := conn.Piped{SQL: request.SQL, Parameters: request.Parameters, Done: request.Succeed}
	if request.Each != nil {
		statement.Read = func(result *pgconn.ResultReader) { request.Err = eachRow(result, request.Each) }
	}
	return statement
}

// eachRow returns only the error of each. That of the query comes when its result is closed.
func eachRow(result *pgconn.ResultReader, each func([]row.Value) error) error {
	decoder := newDecoder(result.FieldDescriptions())
	values := make([]row.Value, len(result.FieldDescriptions()))
	for result.NextRow() {
		decoder.decode(result.Values(), values)
		if err := each(values); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (int64, error) {
	if !s.queue.Waits() || len(into.Columns) == 0 || len(s.questionsFor(into.Columns)) > 0 {
		return s.copyApart(ctx, into, rows)
	}
	ahead, err := row.ReadAhead(rows, lockstep.FewBytes)
	switch {
	case err != nil:
		return 0, err
	case ahead.IsWhole() && ahead.Len() == 0:
		return 0, nil
	case !ahead.IsWhole() || ahead.Len() > analyzedRows && len(s.lookups[into.SQL]) > 0:
		return s.copyApart(ctx, into, ahead)
	}
	if err := s.beforeCopy(ctx, into); err != nil {
		return 0, err
	}
	// COPY cannot share a round trip, but only its errors say which row is at fault.
	values, parameters := valuesOf(ahead)
	return s.queue.Do(&lockstep.Request{
		SQL: s.InsertFrom(into, values), Parameters: parameters,
		Alone: func() (int64, error) { return s.copyRows(ctx, into, ahead) }, RetryAlone: true,
	})
}

// copyApart lets no other table's work come between, since the source is open.
func (s *session) copyApart(ctx context.Context, into relational.Destination, rows row.Reader) (written int64, err error) {
	err = s.queue.Apart(func() error {
		written, err = s.copyRows(ctx, into, rows)
		return err
	})
	return written, err
}

// valuesOf returns a VALUES clause with a parameter for each value.
func valuesOf(rows *row.Ahead) (clause string, parameters [][]byte) {
	sql := []byte("VALUES ")
	text := []byte{} // an empty value must not be nil
	for values := range rows.Rows {
		separator := byte('(')
		for _, value := range values {
			var parameter []byte
			if !value.IsNull() {
				start := len(text)
				text = value.Append(text)
				parameter = text[start:]
			}
			parameters = append(parameters, parameter)
			sql = strconv.AppendInt(append(sql, separator, '$'), int64(len(parameters)), 10)
			separator = ','
		}
		sql = append(sql, "),"...)
	}
	return string(sql[:len(sql)-1]), parameters
}
