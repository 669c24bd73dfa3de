package spreadsheetdb

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
)

// MergeWith implements [dialect.Merger]. For the database that the workbook was
// exported from, it returns a source of only what has been edited since.
func (w *Workbook) MergeWith(ctx context.Context, merge dialect.Merge) (dialect.Source, error) {
	book, err := w.load(ctx)
	if err != nil {
		return nil, err
	}
	if book.declared == nil || len(book.declared.Export) == 0 {
		return w, nil
	}
	file := roundtrip.File{Name: w.name, Source: w, Stamp: book.declared.Export}
	for _, s := range book.all {
		if s.Name == roundtrip.Sheet {
			file.Record = s.Sheet
		}
	}
	edits, err := roundtrip.Merge(ctx, file, merge)
	if edits == nil {
		return w, err
	}
	return edits, nil
}
