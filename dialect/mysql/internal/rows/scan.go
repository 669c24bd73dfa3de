package rows

import (
	"context"
	"database/sql"
	"errors"
	"io"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/row"
)

const (
	firstPage  = 8 << 10
	pageGrowth = 8
)

// Scan implements [relational.Scanner]. A result must be read to its end, so the
// rows come in pages that grow: stopping early then costs in step with what was
// used. The statement is prepared, since as text a FLOAT has only six digits.
func (s *Session) Scan(ctx context.Context, query string) (row.Reader, error) {
	statement, err := s.Runner.PrepareContext(ctx, query+" LIMIT ?, ?")
	if err != nil {
		return nil, conn.Explain(err)
	}
	return row.Prefetch(&pager{ctx: ctx, statement: statement, size: firstPage}), nil
}

// pager reads a query one page after another.
type pager struct {
	ctx       context.Context
	statement *sql.Stmt
	// page is nil between two. It has up to size rows, and follows done others.
	page       *reader
	done, size int64
}

func (p *pager) Read(batch *row.Batch) error {
	if p.page == nil {
		if p.ctx.Err() != nil {
			return context.Cause(p.ctx)
		}
		// Cancelling the query would close the connection, which the rollback needs.
		result, err := p.statement.QueryContext(context.WithoutCancel(p.ctx), p.done, p.size)
		if err != nil {
			return conn.Explain(err)
		}
		if p.page, err = newReader(result, &row.Origin{Sheet: "the stored rows"}); err != nil {
			return err
		}
	}
	if err := p.page.Read(batch); !errors.Is(err, io.EOF) || p.page.line < p.size {
		return err
	}
	p.page = nil
	p.done += p.size
	p.size *= pageGrowth
	return p.Read(batch)
}

func (p *pager) Close() (err error) {
	if p.page != nil {
		err = p.page.Close()
	}
	return errors.Join(err, p.statement.Close())
}
