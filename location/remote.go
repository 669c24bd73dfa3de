package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/spreadsheetdb"
)

// openRemote downloads a file in full, so that a slow server holds no lock.
func (p Place) openRemote(ctx context.Context, options Options) (Source, error) {
	file := *p.Remote
	switch kind := p.kind(options); {
	case file.IsGlob() || file.IsFolder() && options.Workbook.Format == "":
		return nil, fmt.Errorf("%s: name one file here", file)
	case kind == unknown:
		return nil, p.unknownKind()
	case kind != workbook:
		return p.openCopy(ctx, options)
	}
	body, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	options.Workbook.Name = cmp.Or(options.Workbook.Name, file.String())
	book, err := spreadsheetdb.OpenReader(file.Name(), body, options.Workbook)
	if err != nil {
		return nil, err
	}
	if err := book.Drain(ctx); err != nil {
		return nil, errors.Join(cmp.Or(errors.Unwrap(err), err), book.Close()) // the cause names the file already
	}
	return book, nil
}
