package subset

import (
	"context"

	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// scrubbingRunner passes the errors of queries through [Options.Scrub].
type scrubbingRunner struct {
	query.Runner
	scrub func(error) error
}

func (r scrubbingRunner) Query(ctx context.Context, sql string, columns []schema.Column, origin *row.Origin) (row.Reader, error) {
	reader, err := r.Runner.Query(ctx, sql, columns, origin)
	if err != nil {
		return nil, r.scrub(err)
	}
	return scrubbingReader{reader, r.scrub}, nil
}

type scrubbingReader struct {
	row.Reader
	scrub func(error) error
}

func (r scrubbingReader) Read(batch *row.Batch) error {
	if err := r.Reader.Read(batch); err != nil {
		return r.scrub(err)
	}
	return nil
}
