package spreadsheetdb

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// MergeWith implements [dialect.Merger]. TRANSITIONAL: sync takes Contents.Exports; delete this file with dialect.Merger.
func (w *Workbook) MergeWith(ctx context.Context, merge dialect.Merge) (dialect.Source, error) {
	contents, err := w.Rows(ctx, new(schema.Schema))
	if err != nil || contents.Exports == nil {
		return w, err
	}
	edits, err := contents.Exports[0].Edits(ctx, merge)
	if edits == nil {
		return w, err
	}
	return edits, nil
}
