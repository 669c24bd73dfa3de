package feed

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Typed makes the rows give values of the table's types. A bad cell becomes NULL,
// and the reader fails at its end with them all, as [*row.Problems].
func Typed(rows *dialect.Rows, table *schema.Table) {
	t := newTable(table.ID(), rows.Clone(), table, true)
	for position, name := range rows.Columns {
		t.addCell(new(builder).cellRule(position, table, table.Column(name), false))
	}
	f := &Feed{Tables: []*Table{t}}
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		p := f.NewPass(PassOptions{Lenient: true})
		reader, err := p.open(ctx, t)
		if err != nil {
			return nil, err
		}
		return checkedReader{reader, &p.Problems}, nil
	}
}

type checkedReader struct {
	row.Reader
	problems *row.Problems
}

func (r checkedReader) Read(batch *row.Batch) error {
	err := r.Reader.Read(batch)
	if errors.Is(err, io.EOF) && r.problems.Total > 0 {
		return r.problems.Err()
	}
	return err
}
