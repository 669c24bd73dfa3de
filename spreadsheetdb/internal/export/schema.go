package export

import (
	"io"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/yaml"
)

// Schema writes a YAML workbook that has only its `__schema`, with a remark above any table or part that has one.
func Schema(w io.Writer, s *schema.Schema, remark func(table schema.Name, part string) string) error {
	document := &schemasheet.Document{Schema: s.Clone()}
	schemasheet.StateEverything(document.Schema)
	document.Schema.Unstated &^= schema.Objects // a sheet with none says nothing about them
	entries := schemasheet.EncodeToEdit(document)
	outline, rows := output.SchemaSheet(entries, yaml.Format)
	outline.Remarks = make([]string, len(entries))
	for i, entry := range entries {
		if entry.Table == (schema.Name{}) {
			continue
		}
		if entry.Part == "" {
			outline.Remarks[i] = "\n"
		}
		if remark != nil {
			outline.Remarks[i] += remark(entry.Table, entry.Part)
		}
	}
	return yaml.Format.NewWriter(w, grid.Punctuation{}).WriteSheet(outline, row.FromRows(nil, rows...))
}
