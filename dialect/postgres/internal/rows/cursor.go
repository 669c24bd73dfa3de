package rows

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/row"
)

// fetchRows bounds what a reader that is closed early has to drain.
const fetchRows = 20_000

// Scan implements relational.Scanner.
func (s *session) Scan(ctx context.Context, query string) (row.Reader, error) {
	return s.read(ctx, query, &row.Origin{Sheet: "the stored rows"}, 0)
}

// read takes a query that gives about so many rows.
func (t *Store) read(ctx context.Context, query string, origin *row.Origin, estimate int64) (row.Reader, error) {
	r, err := t.openCursor(ctx, query, origin, estimate)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (t *Store) openCursor(ctx context.Context, query string, origin *row.Origin, estimate int64) (*tableReader, error) {
	t.cursors++
	cursor := fmt.Sprint("schemactl_", t.cursors)
	r := &tableReader{Link: t.Link, ctx: ctx, cursor: cursor, origin: origin, estimate: estimate}
	if _, err := t.Exec(ctx, "DECLARE "+cursor+" NO SCROLL CURSOR FOR "+query); err != nil {
		return nil, fmt.Errorf("reading %s: %w", origin.Sheet, err)
	}
	fetch, err := t.Conn.Prepare(ctx, "", "FETCH 0 FROM "+cursor, nil)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	r.decoder = newDecoder(fetch.Fields)
	r.decoder.preferBinary()
	return r, nil
}

type tableReader struct {
	conn.Link
	ctx             context.Context
	cursor          string
	origin          *row.Origin
	count, estimate int64
	// asked is the size of the last fetch. They start small, for a reader that
	// is soon closed.
	asked   int64
	result  *pgconn.ResultReader
	decoder *decoder
	ended   bool
}

func (r *tableReader) Read(batch *row.Batch) error {
	r.decoder.reset(batch, r.origin)
	for !r.ended && !batch.Full() {
		if r.result == nil {
			r.asked = min(max(2*r.asked, 2000), fetchRows)
			r.result = r.Conn.ExecParams(r.ctx, fmt.Sprint("FETCH ", r.asked, " FROM ", r.cursor), nil, nil, nil, r.decoder.formats)
		}
		if r.decoder.fill(batch, r.result, r.count) {
			break
		}
		tag, err := r.result.Close()
		r.result = nil
		r.ended = tag.RowsAffected() < r.asked
		if err != nil {
			return fmt.Errorf("reading %s: %w", r.origin.Sheet, r.Explain(r.ctx, err))
		}
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	r.count += int64(batch.Len())
	if r.estimate > 0 {
		batch.Progress = min(1, float64(r.count)/float64(r.estimate))
	}
	return nil
}

func (r *tableReader) Close() error {
	if r.result != nil {
		_, _ = r.result.Close() // these rows are no longer wanted
		r.result = nil
	}
	if r.ctx.Err() != nil || r.Conn.IsClosed() || r.Conn.TxStatus() != 'T' {
		return nil //nolint:nilerr // the cursor ends with the transaction
	}
	_, err := r.Exec(r.ctx, "CLOSE "+r.cursor)
	return err
}
