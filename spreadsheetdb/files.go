package spreadsheetdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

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
	format *format.Format
	// stem names a sheet that has no name of its own.
	stem string
	// ofFolder marks the `__schema` of the folder that a lone file is in.
	ofFolder bool
}

// read returns the file's sheets, each with its name and the file's.
func (f bookFile) read(ctx context.Context, s *settings) (*grid.Book, error) {
	book, err := f.format.Read(ctx, f.Input, s.syntax)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	for _, sheet := range book.Sheets {
		sheet.File = f.Name
		if sheet.Nameless {
			sheet.Name = f.stem
		}
	}
	return book, nil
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
	file.Name = cmp.Or(s.Name, path)
	if !file.format.OneSheet {
		return []bookFile{file}, nil
	}
	// The sidecars of a compressed file need not be compressed.
	plain, extension := filepath.Join(filepath.Dir(path), file.stem+"."+file.format.Name), strings.TrimPrefix(filepath.Base(path), file.stem)
	places := []func(sheet string) string{
		func(sheet string) string { return sidecarPath(path, sheet) },
		func(sheet string) string { return sidecarPath(plain, sheet) },
		func(sheet string) string { return filepath.Join(filepath.Dir(path), sheet+extension) },
	}
	for i := 0; i < len(places) && file.stem != schemasheet.Name; i++ {
		declaration, err := input.File(places[i](schemasheet.Name))
		if err == nil {
			files := []bookFile{file, {Input: declaration, format: file.format, stem: schemasheet.Name, ofFolder: i == len(places)-1}}
			// A record that cannot be opened is reported if a load needs it.
			if record, err := input.File(places[i](roundtrip.Sheet)); err == nil {
				files = append(files, bookFile{Input: record, format: file.format, stem: roundtrip.Sheet})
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
		if !known || !f.OneSheet || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$") {
			continue
		}
		in, err := input.File(filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		if sidecar := strings.TrimPrefix(filepath.Ext(stem), "."); sidecar == schemasheet.Name || sidecar == roundtrip.Sheet {
			stem = sidecar
		}
		files = append(files, bookFile{Input: in, format: f, stem: stem})
	}
	if files == nil {
		return nil, fmt.Errorf("%s: the folder has no .csv, .tsv or .jsonl files", path)
	}
	return files, nil
}

// isFolder reports whether a path that is to be written means a folder.
func isFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return path != "" && os.IsPathSeparator(path[len(path)-1]) || filepath.Ext(path) == ""
}

// sidecarPath is where a reserved sheet of a one-table file is kept.
func sidecarPath(path, sheet string) string {
	_, stem, _ := formatOf(path)
	extension := strings.TrimPrefix(filepath.Base(path), stem)
	return strings.TrimSuffix(path, extension) + "." + sheet + extension
}
