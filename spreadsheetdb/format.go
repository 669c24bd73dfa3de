package spreadsheetdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/csv"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/json"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/ods"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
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
	read   func(context.Context, *input.Input, *settings) (*grid.Book, error)
}

func formats() []format {
	return []format{
		{name: "xlsx", aliases: []string{"xlsm", "xltx", "xltm"}, read: plainly(xlsx.Read)},
		// These are read far enough to say what they are.
		{name: "xls", aliases: []string{"xlsb"}, read: plainly(xlsx.Read)},
		{name: "csv", single: true, read: delimited(",")},
		{name: "tsv", single: true, read: delimited("\t")},
		{name: "ods", read: plainly(ods.Read)},
		{name: "json", read: plainly(json.Read)},
		{name: "jsonl", aliases: []string{"ndjson"}, single: true, read: plainly(json.ReadLines)},
		{name: "yaml", aliases: []string{"yml"}, read: plainly(yaml.Read)},
	}
}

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

// IsWorkbook reports whether a path names a workbook: by its extension, or by
// being a folder or ending as one.
func IsWorkbook(path string) bool {
	if _, _, known := formatOf(path); known || path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A bookFile is one file of a workbook.
type bookFile struct {
	*input.Input
	format format
	// stem names a sheet that has no name of its own.
	stem string
}

func (s *settings) describe(name string) (file bookFile, known bool, err error) {
	file.format, file.stem, known = formatOf(name)
	if s.Format != "" {
		if file.format, _, known = formatOf("." + s.Format); !known {
			err = fmt.Errorf("--input-format is xlsx, ods, csv, tsv, json, jsonl or yaml, not %q", s.Format)
		}
	}
	return file, known, err
}

// listFiles returns the files of a folder, or a file with any schema beside it.
func (s *settings) listFiles(path string) ([]bookFile, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return listFolder(path)
	}
	file, known, err := s.describe(path)
	if err == nil && !known && info.Mode().IsRegular() {
		err = fmt.Errorf("%s: the extension is not that of a workbook; name its format with --input-format", path)
	} else if !known {
		file.format, _ = formatNamed("csv")
	}
	if err != nil {
		return nil, err
	}
	if file.Input, err = input.File(path); err != nil {
		return nil, err
	}
	if file.Name = cmp.Or(s.Name, path); !file.format.single {
		return []bookFile{file}, nil
	}
	rest := strings.TrimPrefix(filepath.Base(path), file.stem)
	for _, extension := range []string{rest, "." + file.format.name} {
		sidecar, err := input.File(strings.TrimSuffix(path, rest) + "." + schemasheet.Name + extension)
		if err == nil {
			files := []bookFile{file, {sidecar, file.format, schemasheet.Name}}
			// A record that cannot be opened is reported if a load needs it.
			if record, err := input.File(strings.TrimSuffix(path, rest) + ".__export" + extension); err == nil {
				files = append(files, bookFile{record, file.format, "__export"})
			}
			return files, nil
		} else if !errors.Is(err, fs.ErrNotExist) && info.Mode().IsRegular() {
			return nil, err
		}
	}
	return []bookFile{file}, nil
}

func listFolder(path string) ([]bookFile, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []bookFile
	for _, entry := range entries {
		f, stem, known := formatOf(entry.Name())
		// Systems and spreadsheets leave hidden files and locks beside real ones.
		if !known || !f.single || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$") {
			continue
		}
		in, err := input.File(filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(stem, "."+schemasheet.Name) {
			stem = schemasheet.Name
		} else if strings.HasSuffix(stem, ".__export") {
			stem = "__export"
		}
		files = append(files, bookFile{in, f, stem})
	}
	if files == nil {
		return nil, fmt.Errorf("%s: the folder has no .csv, .tsv or .jsonl files", path)
	}
	return files, nil
}
