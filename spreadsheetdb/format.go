package spreadsheetdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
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

func formatNamed(name string) (*format.Format, bool) {
	f := files.FormatNamed(name)
	return f, f != nil
}

func formatOf(path string) (f *format.Format, stem string, known bool) {
	name := files.ParseName(path)
	if name.Format == nil {
		return new(format.Format), name.Stem, false
	}
	return name.Format, name.Stem, true
}

// An encoder is a format as one file's name asks for it.
type encoder struct {
	*format.Format
	// extension includes that of the compression: `.csv.gz`.
	extension   string
	punctuation grid.Punctuation
}

func encoderOf(path string) (encoder, error) {
	f, _, _ := formatOf(path)
	e := encoder{Format: f, extension: files.ParseName(path).Extension}
	if e.NewWriter == nil || !e.Text && !strings.EqualFold(e.extension, "."+e.Name) {
		writable := files.FormatNames(".", func(f *format.Format) bool { return f.NewWriter != nil })
		return e, fmt.Errorf("cannot write %s: the formats are %s, the text ones also as .gz or .zst, or a folder", path, writable)
	}
	return e, nil
}
