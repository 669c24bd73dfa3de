package spreadsheetdb

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A digest stands for a table's rows, in any order.
type digest struct {
	rows int64
	sum  uint64
}

func (d *digest) add(values []row.Value) {
	var hash xxhash.Digest
	hash.Reset()
	for _, v := range values {
		text := v.String()
		if v.Kind() >= row.Int && v.Kind() <= row.Decimal {
			text = row.NewFloat(v.Float()).String() // 1.50 is stored as 1.5
		}
		_, _ = hash.WriteString(text + "\x00") // it cannot fail
	}
	d.rows, d.sum = d.rows+1, d.sum+hash.Sum64()
}

// readBack checks the edited copy, since a library has rewritten a file that any
// program may have made. Cells with formulas may rightly have new values.
func readBack(ctx context.Context, path string, digests map[*schema.Table]digest, formulas bool) error {
	book, err := Open(path, Options{Format: "xlsx", Name: "the copy"})
	if err != nil {
		return err
	}
	defer book.Close()
	copied := &savedBook{book: book}
	for table, want := range digests {
		source, err := copied.Rows(ctx, table)
		if err != nil || source == nil {
			return cmp.Or(err, fmt.Errorf("%s has no sheet", table.ID()))
		}
		rows, err := source.Open(ctx)
		if err != nil {
			return err
		}
		if !formulas {
			rows = stage.Typed(rows, table, source.Columns)
		}
		var got digest
		err = row.Each(rows, func(batch *row.Batch) error {
			for i := range batch.Len() {
				got.add(batch.Row(i))
			}
			return nil
		})
		if err != nil || got.rows != want.rows || got.sum != want.sum && !formulas {
			return cmp.Or(err, fmt.Errorf("%s has other rows", table.ID()))
		}
	}
	_, err = book.document(ctx)
	return err
}
