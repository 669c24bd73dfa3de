package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// link is a connection whose errors are explained.
type link struct{ conn *pgconn.PgConn }

// record is a row of the catalog as text, where NULL is empty.
type record []string

// Exec runs exactly one statement, and returns how many rows it wrote.
func (l link) Exec(ctx context.Context, sql string) (int64, error) {
	tag, err := l.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return tag.RowsAffected(), l.explain(ctx, err)
}

// script runs statements in one round trip, and returns the rows of each query.
func (l link) script(ctx context.Context, sql string) ([][]record, error) {
	var sets [][]record
	results := l.conn.Exec(ctx, sql)
	for results.NextResult() {
		result := results.ResultReader()
		if len(result.FieldDescriptions()) > 0 {
			sets = append(sets, readRecords(result))
		}
		_, _ = result.Close() // results.Close gives the same error
	}
	return sets, l.explain(ctx, results.Close())
}

func (l link) records(ctx context.Context, query string) ([]record, error) {
	result := l.conn.ExecParams(ctx, query, nil, nil, nil, nil)
	records := readRecords(result)
	_, err := result.Close()
	return records, l.explain(ctx, err)
}

func readRecords(result *pgconn.ResultReader) (records []record) {
	var joined []byte
	for result.NextRow() {
		values := result.Values()
		joined = joined[:0]
		for _, value := range values {
			joined = append(joined, value...)
		}
		text, fields := string(joined), make(record, len(values))
		for i, value := range values {
			fields[i], text = text[:len(value)], text[len(value):]
		}
		records = append(records, fields)
	}
	return records
}

// attempt runs work in a savepoint, so that the transaction outlives its failure.
// Unless keep is set, the work is undone even if it succeeds.
func (l link) attempt(ctx context.Context, keep bool, work func() error) error {
	if _, err := l.Exec(ctx, "SAVEPOINT schemactl_attempt"); err != nil {
		return err
	}
	err := work()
	end := "RELEASE schemactl_attempt"
	if err != nil || !keep {
		end = "ROLLBACK TO schemactl_attempt; " + end
	}
	_, endErr := l.script(ctx, end)
	if err == nil {
		return endErr
	}
	return err
}

// answer is what the server made of a query that may be invalid.
type answer struct {
	// failure is the code of the error, if there was one.
	failure string
	// reason is its message.
	reason  string
	columns []pgconn.FieldDescription
	rows    []record
}

// ask runs queries that change nothing, each whatever became of the others, in a
// fixed number of round trips.
func (l link) ask(ctx context.Context, queries []string) ([]answer, error) {
	return l.askUnder(ctx, setting{"row_security", "on"}, queries)
}

// askUnder is ask with a setting that holds for the queries alone.
func (l link) askUnder(ctx context.Context, s setting, queries []string) ([]answer, error) {
	answers := make([]answer, len(queries))
	err := l.attempt(ctx, false, func() error {
		pipeline := l.conn.StartPipeline(ctx)
		send := func(sql string) { pipeline.SendQueryParams(sql, nil, nil, nil, nil) }
		send(s.local())
		send("SAVEPOINT schemactl_question")
		pipeline.SendPipelineSync()
		for _, query := range queries {
			send(query)
			pipeline.SendPipelineSync()
			send("ROLLBACK TO schemactl_question")
			pipeline.SendPipelineSync()
		}
		err := pipeline.Flush()
		for group := 0; err == nil && group <= 2*len(queries); group++ {
			var a answer
			a, err = readUntilSync(pipeline)
			if group%2 == 1 {
				answers[group/2] = a
			}
		}
		return l.explain(ctx, errors.Join(err, pipeline.Close()))
	})
	return answers, err
}

func readUntilSync(pipeline *pgconn.Pipeline) (a answer, err error) {
	for {
		result, err := pipeline.GetResults()
		switch result := result.(type) {
		case *pgconn.PipelineSync:
			return a, nil
		case *pgconn.ResultReader:
			a.columns = append(a.columns, result.FieldDescriptions()...)
			a.rows = readRecords(result)
			_, err = result.Close()
		case nil:
			if err == nil {
				return a, errors.New("the server's answers ended early")
			}
		}
		// A query that was cancelled or locked out has not been found invalid.
		if code := codeOf(err); err != nil && (code == "" || code == lockNotAvailable || code[:2] == "57") {
			return a, err
		}
		if server, failed := errors.AsType[*pgconn.PgError](err); failed {
			a.failure, a.reason = server.Code, shortened(server.Message)
		}
	}
}
