package spreadsheetdb

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/export"
)

// ExportOptions adjust an [Export]. The zero value writes everything, and replaces nothing.
type ExportOptions struct {
	// Format is csv by default. A text format may have .gz or .zst after it.
	Format string `group:"output" help:"The <FORMAT> of a folder's files, such as csv, jsonl, parquet or csv.gz."`

	SchemaOnly bool `group:"output" help:"Write headers and no rows: a template."`

	// Without Force, a path that exists is an error which wraps [io/fs.ErrExist].
	Force bool `group:"output" help:"Replace what is at the path."`

	NoRecord bool `group:"output" help:"Leave out the record of where the rows came from, so that the file always loads whole."`

	// Plain is for other programs to read. It implies NoRecord, since empty text then reads back as NULL.
	Plain bool `group:"output" help:"Write every value verbatim, with no escapes, even text that a spreadsheet would run."`

	Delimiter string `flag:"output-delimiter" group:"output" help:"The <TEXT> to write between the fields of CSV, or tab."`

	Decimal string `flag:"output-decimal" group:"output" help:"The decimal <MARK> to write in CSV: point or comma."`

	// Progress, if set, is told what is being done, the rows written so far, and the part of the work that is over, from 0 to 1.
	Progress func(doing string, rows int64, done float64)
}

// Exported is what an [Export] wrote.
type Exported struct {
	Tables []ExportedTable `json:"tables"`
	// Skipped names the sheets and columns of a workbook that its schema lacks.
	Skipped []string     `json:"skipped,omitempty"`
	Notes   schema.Notes `json:"notes,omitempty"`
}

// ExportedTable is one table of an export.
type ExportedTable struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Sheets names the sheets of its rows, unless that is one with its own name.
	Sheets []string `json:"sheets,omitempty"`
}

// Export writes the source's schema and rows, from one snapshot, as a new workbook in the format that the path says. A
// path with no extension is a folder. The workbook appears whole or not at all, and the same source gives the same bytes.
// Values are written as the source gives them: to check a workbook's against its schema, wrap it in the sync package's Typed.
func Export(ctx context.Context, source dialect.Source, path string, options ExportOptions) (*Exported, error) {
	result, err := export.Export(ctx, source, path, export.Options{
		Format: options.Format, SchemaOnly: options.SchemaOnly, Force: options.Force, NoRecord: options.NoRecord, Plain: options.Plain,
		Punctuation: givenOptions("delimiter", options.Delimiter, "decimal", options.Decimal), Progress: options.Progress,
	})
	if err != nil {
		return nil, err
	}
	exported := &Exported{Tables: []ExportedTable{}, Skipped: result.Skipped, Notes: result.Notes}
	for _, table := range result.Tables {
		exported.Tables = append(exported.Tables, ExportedTable(table))
	}
	return exported, nil
}

// WriteSchema writes a schema as a YAML workbook that has only its `__schema`, for a person to review and edit. What the
// schema leaves unstated is written as if it were stated.
//
// remark, which may be nil, returns a comment to go above a table, for which part is "", or above one of its parts: a
// column by its name, or an index or a foreign key by its label.
func WriteSchema(w io.Writer, s *schema.Schema, remark func(table schema.Name, part string) string) error {
	return export.Schema(w, s, remark)
}
