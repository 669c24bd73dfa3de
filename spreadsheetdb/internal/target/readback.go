package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A digest stands for a table's rows, in any order.
type digest struct {
	rows int64
	sum  uint64
}

func (d *digest) add(values []row.Value) {
	var hash xxhash.Digest
	var buffer [64]byte
	hash.Reset()
	for _, v := range values {
		if v.Kind() >= row.Int && v.Kind() <= row.Decimal {
			v = row.NewFloat(v.Float()) // 1.50 is stored as 1.5
		}
		_, _ = hash.Write(append(v.Append(buffer[:0]), 0)) // it cannot fail
	}
	d.rows++
	d.sum += hash.Sum64()
}

// readBack checks the staged workbook, since it is made from files that any program or person may have written.
func (s *saving) readBack(ctx context.Context) error {
	parts, err := s.stagedFiles()
	if err != nil {
		return err
	}
	copied := &savedBook{book: book.New("the copy", parts, book.Options{})}
	defer copied.book.Close()
	// Cells with formulas may rightly have new values.
	exact := true
	if editor, ok := s.out.Editor().(format.Calculating); ok {
		exact = !editor.HasFormulas()
		if err := editor.Check(ctx, parts[0].Input); err != nil {
			return err
		}
	}
	_, err = copied.book.Document(ctx)
	for table, want := range s.digests {
		if err == nil {
			err = copied.checkTable(ctx, table, want, exact)
		}
	}
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	// The text stands for the error, so that the copy's bad cells are not taken for the source's.
	return errors.New("with these changes it would not read back as it should, so it is left as it is; export it as a new workbook, " +
		"and load into that: " + err.Error())
}

// stagedFiles returns the files of the workbook as it will be.
func (s *saving) stagedFiles() ([]*files.File, error) {
	var parts []*files.File
	add := func(path string, file files.File) (err error) {
		file.Input, err = input.File(path)
		if err == nil {
			file.Name = "the copy"
			parts = append(parts, &file)
		}
		return err
	}
	var err error
	for _, staged := range s.out.Staged {
		err = errors.Join(err, add(staged.Path, files.File{Format: staged.Format, Stem: staged.Stem}))
	}
	for _, old := range s.saved.book.Files {
		if old.Format.OneSheet && !slices.Contains(s.replaced, old) && (!old.OfFolder || !s.redeclared) {
			err = errors.Join(err, add(old.Name, *old))
		}
	}
	return parts, err
}

func (b *savedBook) checkTable(ctx context.Context, table *schema.Table, want digest, exact bool) error {
	source, err := b.Rows(ctx, table)
	if err != nil || source == nil {
		return cmp.Or(err, fmt.Errorf("%s has no sheet", table.ID()))
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return err
	}
	if exact {
		rows = stage.Typed(rows, table, source.Columns)
	}
	var got digest
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			got.add(batch.Row(i))
		}
		return nil
	})
	if err != nil || got.rows != want.rows || exact && got.sum != want.sum {
		return cmp.Or(err, fmt.Errorf("%s has other rows", table.ID()))
	}
	return nil
}
