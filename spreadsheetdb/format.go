package spreadsheetdb

import (
	"os"
	"slices"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
)

// Format is a sort of file that holds a workbook.
type Format struct {
	// Name is the usual extension, without its dot, and Aliases are the others.
	Name    string
	Aliases []string
	// Writable is set if a workbook can be exported in the format.
	Writable bool
	// InFolder is set if a file is one sheet, so that a folder of them is a workbook.
	InFolder bool
	// Compressible is set if .gz or .zst may follow the extension.
	Compressible bool
}

// Formats lists the file formats.
func Formats() []Format {
	var all []Format
	for _, f := range files.Formats {
		all = append(all, Format{
			Name: f.Name, Aliases: slices.Clone(f.Aliases), Writable: f.NewWriter != nil, InFolder: f.OneSheet, Compressible: f.Text,
		})
	}
	return all
}

// Uncompressed returns a file's name without the .gz or .zst that ends it.
func Uncompressed(name string) string { return files.Uncompressed(name) }

// IsWorkbook reports whether a path names a workbook: by its extension, or by being a folder or ending as one.
func IsWorkbook(path string) bool {
	if files.ParseName(path).Format != nil || path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
