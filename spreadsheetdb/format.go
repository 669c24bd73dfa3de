package spreadsheetdb

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/csv"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/json"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/ods"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xlsx"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/yaml"
)

// A format is one sort of file.
type format struct {
	// name is the usual extension, and aliases are the others.
	name    string
	aliases []string
	// single marks a format whose file is one sheet, so that a folder of them is
	// a workbook.
	single bool
	read   bookReader
	// newWriter is nil for a format that is only read.
	newWriter func(io.Writer) grid.Writer
}

func formats() []format {
	return []format{
		{
			name: "xlsx", aliases: []string{"xlsm", "xltx", "xltm"}, read: plainly(xlsx.Read),
			newWriter: func(w io.Writer) grid.Writer { return xlsx.NewWriter(w) },
		},
		// These are read far enough to say what they are.
		{name: "xls", aliases: []string{"xlsb"}, read: plainly(xlsx.Read)},
		{name: "ods", read: plainly(ods.Read)},
		{name: "csv", single: true, read: delimited(","), newWriter: delimiting(grid.Punctuation{Delimiter: ","})},
		{name: "tsv", single: true, read: delimited("\t"), newWriter: delimiting(grid.Punctuation{Delimiter: "\t"})},
		{
			name: "json", read: plainly(json.Read),
			newWriter: func(w io.Writer) grid.Writer { return &json.Writer{To: w} },
		},
		{
			name: "jsonl", aliases: []string{"ndjson"}, single: true, read: plainly(json.ReadLines),
			newWriter: func(w io.Writer) grid.Writer { return &json.Writer{To: w, Lines: true} },
		},
		{
			name: "yaml", aliases: []string{"yml"}, read: plainly(yaml.Read),
			newWriter: func(w io.Writer) grid.Writer { return &yaml.Writer{To: w} },
		},
	}
}

func (f format) isSpreadsheet() bool { return f.name == "xlsx" }

type bookReader = func(context.Context, *input.Input, *settings) (*grid.Book, error)

func plainly(read func(context.Context, *input.Input) (*grid.Book, error)) bookReader {
	return func(ctx context.Context, in *input.Input, _ *settings) (*grid.Book, error) { return read(ctx, in) }
}

func delimited(usual string) bookReader {
	return func(ctx context.Context, in *input.Input, s *settings) (*grid.Book, error) {
		syntax := s.syntax
		syntax.Usual = usual
		sheet, err := csv.Read(ctx, in, syntax)
		if err != nil {
			return nil, err
		}
		return &grid.Book{Sheets: []*grid.Sheet{sheet}}, nil
	}
}

func delimiting(punctuation grid.Punctuation) func(io.Writer) grid.Writer {
	return func(w io.Writer) grid.Writer { return &csv.Writer{To: w, Punctuation: punctuation} }
}

func formatNamed(name string) (format, bool) {
	name = strings.ToLower(strings.TrimPrefix(name, "."))
	for _, f := range formats() {
		if f.name == name || slices.Contains(f.aliases, name) {
			return f, true
		}
	}
	return format{}, false
}

// formatOf returns the format that a file's name says, and the name without its
// folder and extensions.
func formatOf(path string) (f format, stem string, known bool) {
	stem = filepath.Base(path)
	if extension := strings.ToLower(filepath.Ext(stem)); extension == ".gz" || extension == ".zst" {
		stem = stem[:len(stem)-len(extension)]
	}
	extension := filepath.Ext(stem)
	f, known = formatNamed(extension)
	return f, cmp.Or(strings.TrimSuffix(stem, extension), stem), known
}

// An encoder is a format as one file's name asks for it.
type encoder struct {
	format
	// extension includes that of the compression: `.csv.gz`.
	extension string
}

func encoderOf(path string) (encoder, error) {
	f, stem, _ := formatOf(path)
	e := encoder{f, strings.TrimPrefix(filepath.Base(path), stem)}
	if e.newWriter == nil || e.isSpreadsheet() && !strings.EqualFold(e.extension, ".xlsx") {
		return e, fmt.Errorf("cannot write %s: the formats are .xlsx, .csv, .tsv, .json, .jsonl and .yaml, the text ones also as .gz or .zst, or a folder", path)
	}
	return e, nil
}
