package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/schemactl/schemactl/location/remote"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// openRemote downloads a file in full, so that a slow server holds no lock.
func (p Place) openRemote(ctx context.Context, options Options) (Source, error) {
	file := *p.Remote
	switch kind := p.kind(options.Workbook.Format); {
	case file.IsGlob() || file.IsFolder() && options.Workbook.Format == "":
		return nil, fmt.Errorf("%s: name one file here", file)
	case kind == unknown:
		return nil, p.unknownKind()
	case kind != workbook:
		return openDownloaded(ctx, file, options)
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

// openDownloaded serves for what can be read only from a path.
func openDownloaded(ctx context.Context, file remote.File, options Options) (_ Source, err error) {
	folder, err := os.MkdirTemp("", "schemactl-remote-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(folder))
		}
	}()
	local, err := os.Create(filepath.Join(folder, filepath.Base(filepath.FromSlash(file.Name()))))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(file.CopyTo(ctx, local), local.Close()); err != nil {
		return nil, err
	}
	source, err := OpenSource(ctx, local.Name(), options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return &downloaded{source, file.String(), folder}, nil
}

// downloaded is a database in a temporary folder that nobody else can change.
type downloaded struct {
	Source
	name, folder string
}

func (d *downloaded) String() string { return d.name }
func (d *downloaded) Close() error   { return errors.Join(d.Source.Close(), os.RemoveAll(d.folder)) }
