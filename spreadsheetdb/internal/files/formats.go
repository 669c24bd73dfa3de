// Package files lists the file formats, and finds the files that make up a workbook.
package files

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/csv"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/json"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/ods"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/parquet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xlsx"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/yaml"
)

// Formats is every file format. Locations, messages and the help all take theirs from here.
var Formats = []*format.Format{
	xlsx.Format,
	ods.Format,
	csv.Commas,
	csv.Tabs,
	json.Format,
	json.Lines,
	yaml.Format,
	parquet.Format,
}

// FormatNamed returns the format with a name or an extension, or nil.
func FormatNamed(name string) *format.Format {
	name = strings.ToLower(strings.TrimPrefix(name, "."))
	for _, f := range Formats {
		if f.Name == name || slices.Contains(f.Aliases, name) {
			return f
		}
	}
	return nil
}

// FormatNames lists the names of the formats that pass a test, as in `.csv, .tsv or .jsonl`.
func FormatNames(prefix string, wanted func(*format.Format) bool) string {
	var found []string
	for _, f := range Formats {
		if wanted(f) {
			found = append(found, prefix+f.Name)
		}
	}
	last := len(found) - 1
	return strings.Join(found[:last], ", ") + " or " + found[last]
}

// Name is what the name of a file says.
type Name struct {
	// Format is nil if the extension is not known.
	Format *format.Format
	// Stem is the name without its folder and its extension.
	Stem string
	// Extension includes that of the compression: `.csv.gz`.
	Extension string
}

// ParseName splits the last part of a path.
func ParseName(path string) Name {
	base := filepath.Base(path)
	plain := Uncompressed(base)
	extension := filepath.Ext(plain)
	stem := cmp.Or(strings.TrimSuffix(plain, extension), plain)
	return Name{Format: FormatNamed(extension), Stem: stem, Extension: strings.TrimPrefix(base, stem)}
}

// Uncompressed returns a name without the .gz or .zst that ends it.
func Uncompressed(name string) string {
	extension := filepath.Ext(name)
	if strings.EqualFold(extension, ".gz") || strings.EqualFold(extension, ".zst") {
		return strings.TrimSuffix(name, extension)
	}
	return name
}
