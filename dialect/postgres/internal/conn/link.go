package conn

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/kit/spell"
)

// Link is a connection whose errors are explained.
type Link struct{ Conn *pgconn.PgConn }

// Record is a row of the catalog as text, where NULL is empty.
type Record []string

// Exec runs exactly one statement, and returns how many rows it wrote.
func (l Link) Exec(ctx context.Context, sql string) (int64, error) {
	tag, err := l.Conn.ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return tag.RowsAffected(), l.Explain(ctx, err)
}

// Batch runs statements in one round trip, and returns the rows of each query.
func (l Link) Batch(ctx context.Context, sql string) ([][]Record, error) {
	var sets [][]Record
	results := l.Conn.Exec(ctx, sql)
	for results.NextResult() {
		result := results.ResultReader()
		if len(result.FieldDescriptions()) > 0 {
			sets = append(sets, readRecords(result))
		}
		_, _ = result.Close() // results.Close gives the same error
	}
	return sets, l.Explain(ctx, results.Close())
}

func (l Link) Records(ctx context.Context, query string) ([]Record, error) {
	result := l.Conn.ExecParams(ctx, query, nil, nil, nil, nil)
	records := readRecords(result)
	_, err := result.Close()
	return records, l.Explain(ctx, err)
}

func readRecords(result *pgconn.ResultReader) (records []Record) {
	var joined []byte
	for result.NextRow() {
		values := result.Values()
		joined = joined[:0]
		for _, value := range values {
			joined = append(joined, value...)
		}
		text := string(joined)
		fields := make(Record, len(values))
		for i, value := range values {
			fields[i] = text[:len(value)]
			text = text[len(value):]
		}
		records = append(records, fields)
	}
	return records
}

// Attempt runs work in a savepoint, so that the transaction outlives its failure.
// Unless keep is set, the work is undone even if it succeeds.
func (l Link) Attempt(ctx context.Context, keep bool, work func() error) error {
	if _, err := l.Exec(ctx, "SAVEPOINT schemactl_attempt"); err != nil {
		return err
	}
	err := work()
	end := "RELEASE schemactl_attempt"
	if err != nil || !keep {
		end = "ROLLBACK TO schemactl_attempt; " + end
	}
	_, endErr := l.Batch(ctx, end)
	if err == nil {
		return endErr
	}
	return err
}

// answer is what the server made of a query that may be invalid.
type answer struct {
	// Failure is the code of the error, if there was one.
	Failure string
	// Reason is its message.
	Reason  string
	Columns []pgconn.FieldDescription
	Rows    []Record
}

// Ask runs queries that change nothing, each whatever became of the others, in a
// fixed number of round trips.
func (l Link) Ask(ctx context.Context, queries []string) ([]answer, error) {
	return l.AskUnder(ctx, Setting{"row_security", "on"}, queries)
}

// AskUnder is ask with a setting that holds for the queries alone.
func (l Link) AskUnder(ctx context.Context, s Setting, queries []string) ([]answer, error) {
	answers := make([]answer, len(queries))
	err := l.Attempt(ctx, false, func() error {
		pipeline := l.Conn.StartPipeline(ctx)
		send := func(sql string) { pipeline.SendQueryParams(sql, nil, nil, nil, nil) }
		send(s.Local())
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
		return l.Explain(ctx, errors.Join(err, pipeline.Close()))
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
			a.Columns = append(a.Columns, result.FieldDescriptions()...)
			a.Rows = readRecords(result)
			_, err = result.Close()
		case nil:
			if err == nil {
				return a, errors.New("the server's answers ended early")
			}
		}
		// A query that was stopped has not been found invalid.
		if err != nil && wasStopped(err) {
			return a, err
		}
		if server, failed := errors.AsType[*pgconn.PgError](err); failed {
			a.Failure = server.Code
			a.Reason = shortened(server.Message)
		}
	}
}

func (l Link) Run(ctx context.Context, statements []string) error {
	for _, sql := range spell.Present(statements) {
		if _, err := l.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
