// Package parquet reads and writes Apache Parquet. A file is one table, whose columns have types.
package parquet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Format is Parquet.
var Format = &format.Format{
	Name: "parquet", OneSheet: true, Typed: true,
	Read:      read,
	NewWriter: func(w io.Writer, _ grid.Punctuation) grid.Writer { return &writer{out: w} },
}

// hintsKey is the key of the [hints] in a file's metadata.
const hintsKey = "schemactl"

const hintsVersion = 1

// hints name the columns whose values an export could not store just as they were, so that they read back the same.
type hints struct {
	Version int `json:"version"`
	// Padded columns hold decimals that had no zeros at their ends, before all were given one scale.
	Padded []string `json:"padded,omitempty"`
	// Mixed columns hold values of several kinds, as text with the escapes of a CSV export.
	Mixed []string `json:"mixed,omitempty"`
}

func hintsOf(file *parquet.File) (h hints, err error) {
	text, found := file.Lookup(hintsKey)
	if !found {
		return h, nil
	}
	if err := json.Unmarshal([]byte(text), &h); err != nil {
		return h, damaged(err)
	}
	if h.Version > hintsVersion {
		return h, errors.New("the file was written by a later version of schemactl; upgrade to read it")
	}
	return h, nil
}

// table is an open file.
type table struct {
	bytes   *input.Section
	file    *parquet.File
	columns []column
}

func read(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) {
	t, err := open(ctx, in)
	if err != nil {
		return nil, err
	}
	sheet := &grid.Sheet{Nameless: true, Shape: grid.Objects, Size: in.Size()}
	for _, c := range t.columns {
		sheet.Keys = append(sheet.Keys, c.name)
		sheet.Types = append(sheet.Types, c.typ)
	}
	// Each pass opens the file anew, so that a folder of thousands holds none open.
	sheet.Open = func(ctx context.Context, _ grid.Pass) (grid.Cursor, error) {
		t, err := open(ctx, in)
		if err != nil {
			return nil, err
		}
		return newCursor(t), nil
	}
	return &grid.Book{Sheets: []*grid.Sheet{sheet}}, t.bytes.Close()
}

func open(ctx context.Context, in *input.Input) (*table, error) {
	bytes, err := in.Section(ctx)
	if err != nil {
		return nil, err
	}
	t := &table{bytes: bytes}
	if err := t.readFooter(); err != nil {
		return nil, errors.Join(err, bytes.Close())
	}
	return t, nil
}

func (t *table) readFooter() (err error) {
	defer recoverDamage(&err)
	magic := make([]byte, 4)
	switch n, _ := t.bytes.ReadAt(magic, 0); {
	case n == 0:
		return input.ErrEmpty
	case string(magic) == "PARE":
		return errors.New("the Parquet file is encrypted; write a copy that is not")
	case string(magic) != "PAR1":
		return errors.New("this is not a Parquet file; give it its right extension, or use --input-format")
	}
	t.file, err = parquet.OpenFile(t.bytes, t.bytes.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damaged(err)
	}
	if err := t.checkLimits(); err != nil {
		return err
	}
	h, err := hintsOf(t.file)
	for _, field := range t.file.Root().Columns() {
		t.columns = append(t.columns, columnOf(field, h))
	}
	return err
}

func (t *table) checkLimits() error {
	switch width := len(t.file.Schema().Columns()); {
	case width == 0 || len(t.file.Root().Columns()) == 0:
		return errors.New("the Parquet file has no columns")
	case width > grid.MaxColumns:
		return grid.ErrTooWide
	}
	var inflated uint64
	for _, group := range t.file.Metadata().RowGroups {
		for i := range group.Columns {
			inflated += min(uint64(group.Columns[i].MetaData.TotalUncompressedSize), 1<<40)
		}
	}
	return grid.CheckInflation(uint64(t.bytes.Size()), inflated)
}

func damaged(err error) error {
	return fmt.Errorf("the Parquet file is truncated or damaged; copy or download it again (%w)", err)
}

// recoverDamage is deferred around calls of the library, which panics on some damaged files.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
