package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
)

// Piped is a statement among several that take one round trip.
type Piped struct {
	SQL string
	// Parameters are in text form.
	Parameters [][]byte
	// Read, if set, takes the rows as they come.
	Read func(*pgconn.ResultReader)
	// Done, if set, is told how many rows the statement wrote, once it has succeeded.
	Done func(written int64)
}

// Pipeline runs statements of the open transaction in one round trip. It stops at
// the first that fails, and returns how many came before that.
func (l Link) Pipeline(ctx context.Context, statements []Piped) (done int, err error) {
	if len(statements) == 0 {
		return 0, nil
	}
	pipeline := l.Conn.StartPipeline(ctx)
	for _, statement := range statements {
		pipeline.SendQueryParams(statement.SQL, statement.Parameters, nil, nil, nil)
		pipeline.SendFlushRequest() // or a quick statement would seem to take as long as the next
	}
	err = pipeline.Sync()
	for err == nil && done < len(statements) {
		if err = readPiped(pipeline, &statements[done]); err == nil {
			done++
		}
	}
	return done, l.Explain(ctx, cmp.Or(err, pipeline.Close()))
}

func readPiped(pipeline *pgconn.Pipeline, statement *Piped) error {
	next, err := pipeline.GetResults()
	if err != nil {
		return err
	}
	result, ok := next.(*pgconn.ResultReader)
	if !ok {
		return fmt.Errorf("the server gave %T in place of a result", next)
	}
	if statement.Read != nil {
		statement.Read(result)
	}
	tag, err := result.Close()
	if err == nil && statement.Done != nil {
		statement.Done(tag.RowsAffected())
	}
	return err
}

// TryPipeline is Pipeline in a savepoint. After a failure, takeBack undoes all the
// statements, and the transaction can go on.
func (l Link) TryPipeline(ctx context.Context, statements []Piped) (done int, takeBack func() error, err error) {
	const savepoint = "SAVEPOINT schemactl_pipeline"
	guarded := append([]Piped{{SQL: savepoint}}, statements...)
	done, err = l.Pipeline(ctx, append(guarded, Piped{SQL: "RELEASE " + savepoint}))
	failure := err
	takeBack = func() error {
		// A statement that was stopped, or met another writer, would only do so again.
		if wasStopped(failure) || errors.Is(failure, dialect.ErrConflict) {
			return failure
		}
		_, err := l.Batch(ctx, "ROLLBACK TO "+savepoint+"; RELEASE "+savepoint)
		return err
	}
	return min(max(done-1, 0), len(statements)-1), takeBack, err
}

// RunTogether is [Link.Run] in one round trip, for statements of the open transaction.
func (l Link) RunTogether(ctx context.Context, statements []string) error {
	_, err := l.Pipeline(ctx, spell.Each(spell.Present(statements), func(sql string) Piped { return Piped{SQL: sql} }))
	return err
}
