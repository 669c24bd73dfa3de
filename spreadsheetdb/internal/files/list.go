package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/csv"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

// File is one file of a workbook.
type File struct {
	*input.Input
	Format *format.Format
	// Stem names a sheet that has no name of its own.
	Stem string
	// OfFolder marks the `__schema` of the folder that a lone file is in.
	OfFolder bool
}

// Stream returns the file that a reader gives. Its format is the given one or, if that is nil, what its name says or CSV.
func Stream(name string, r io.Reader, given *format.Format) (*File, error) {
	parsed := ParseName(name)
	in, err := input.Stream(name, r)
	if err != nil {
		return nil, err
	}
	return &File{Input: in, Format: cmp.Or(given, parsed.Format, csv.Commas), Stem: parsed.Stem}, nil
}

// List returns the files of a folder, or a file with any schema beside it. A format that is given overrides its name.
func List(path string, given *format.Format) ([]*File, error) {
	if err := atomicfile.Finish(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return listFolder(path, given)
	}
	name := ParseName(path)
	if given == nil && name.Format == nil && info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: the extension is not that of a workbook; name its format with --input-format", path)
	}
	file := &File{Format: cmp.Or(given, name.Format, csv.Commas), Stem: name.Stem}
	if file.Input, err = input.File(path); err != nil {
		return nil, err
	}
	if !file.Format.OneSheet || file.Stem == reserved.Schema {
		return []*File{file}, nil
	}
	sidecars, err := listSidecars(path, file)
	if err != nil && info.Mode().IsRegular() {
		return nil, err
	}
	return append([]*File{file}, sidecars...), nil
}

// listSidecars returns the schema and the record that go with a file of one sheet, if it has them.
func listSidecars(path string, file *File) ([]*File, error) {
	folder := filepath.Dir(path)
	places := []func(sheet string) string{
		func(sheet string) string { return Sidecar(path, sheet) },
		// The sidecars of a compressed file need not be compressed.
		func(sheet string) string {
			return Sidecar(filepath.Join(folder, file.Stem+"."+file.Format.Name), sheet)
		},
		func(sheet string) string { return filepath.Join(folder, sheet+ParseName(path).Extension) },
	}
	for i, place := range places {
		declaration, err := input.File(place(reserved.Schema))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		found := []*File{{Input: declaration, Format: file.Format, Stem: reserved.Schema, OfFolder: i == len(places)-1}}
		// A record that cannot be opened is reported if a load needs it.
		if record, err := input.File(place(reserved.Record)); err == nil {
			found = append(found, &File{Input: record, Format: file.Format, Stem: reserved.Record})
		}
		return found, nil
	}
	return nil, nil
}

// vagueExtensions are those that tables are published under, and that do not say their format.
var vagueExtensions = []string{".txt", ".dat", ".tab", ".psv"}

func listFolder(path string, given *format.Format) ([]*File, error) {
	oneSheet := func(f *format.Format) bool { return f.OneSheet }
	if given != nil && !given.OneSheet {
		return nil, fmt.Errorf("%s: the --input-format of a folder is %s", path, FormatNames("", oneSheet))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var found []*File
	advice := ""
	for _, entry := range entries {
		// Systems and spreadsheets leave hidden files and locks beside real ones.
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$") {
			continue
		}
		name := ParseName(entry.Name())
		if extension := strings.ToLower(Uncompressed(name.Extension)); slices.Contains(vagueExtensions, extension) {
			name.Format = given
			advice = fmt.Sprintf("; if its %s files are tables, use --input-format csv", extension)
		}
		if name.Format == nil || !name.Format.OneSheet {
			continue
		}
		in, err := input.File(filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		if sidecar := strings.TrimPrefix(filepath.Ext(name.Stem), "."); sidecar == reserved.Schema || sidecar == reserved.Record {
			name.Stem = sidecar
		}
		found = append(found, &File{Input: in, Format: name.Format, Stem: name.Stem})
	}
	if found == nil {
		return nil, fmt.Errorf("%s: the folder has no %s files%s", path, FormatNames(".", oneSheet), advice)
	}
	return found, nil
}

// IsFolder reports whether a path that is to be written means a folder.
func IsFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return path != "" && os.IsPathSeparator(path[len(path)-1]) || filepath.Ext(path) == ""
}

// Sidecar returns where a reserved sheet of a file of one table is kept.
func Sidecar(path, sheet string) string {
	extension := ParseName(path).Extension
	return strings.TrimSuffix(path, extension) + "." + sheet + extension
}

// Writable returns the format of a file that is to be written.
func Writable(path string) (*format.Format, error) {
	name := ParseName(path)
	f := name.Format
	if f == nil || f.NewWriter == nil || !f.Text && !strings.EqualFold(name.Extension, "."+f.Name) {
		writable := FormatNames(".", func(f *format.Format) bool { return f.NewWriter != nil })
		return nil, fmt.Errorf("cannot write %s: the formats are %s, the text ones also as .gz or .zst, or a folder", path, writable)
	}
	return f, nil
}
