package spreadsheetdb

import (
	"context"

	"github.com/schemactl/schemactl/schema"
)

// Declared returns the schema that `__schema` declares, or nil if there is no
// such sheet. Unlike [Workbook.Inspect] it never reads the rows.
func (w *Workbook) Declared(ctx context.Context) (*schema.Schema, error) {
	document, err := w.document(ctx)
	if document == nil {
		return nil, err
	}
	return document.Schema.Clone(), nil
}
