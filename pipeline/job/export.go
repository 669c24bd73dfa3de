package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Export is the stage that writes a workbook, a SQL dump or one table's CSV file.
type Export struct {
	Extraction
	To         string `setting:"required" help:"The local file or folder to write."`
	Force      bool   `help:"Replace what is there."`
	SchemaOnly bool   `help:"Write headers and no rows."`
	Format     string `help:"The format of a folder's files: csv, tsv or jsonl, also with .gz or .zst."`
	Dialect    string `enum:"sqlite,postgres,mysql,mariadb" help:"The engine that a .sql dump is for."`
}

// Validate implements the optional method of a [Stage].
func (e Export) Validate() error { return errors.Join(e.validate(), checkLocal(e.To)) }

func checkLocal(path string) error {
	if path == "" || strings.Contains(path, "://") {
		return errors.New("`to` is a local path; to send it on, add `on: {file_written: {upload: URL}}`")
	}
	return nil
}

// Run implements [Stage].
func (e Export) Run(ctx context.Context, s *Session) error {
	path := s.Path(e.To)
	if err := e.refuseSame(s, path); err != nil {
		return err
	}
	// What an attempt that was killed may have written is this run's to replace.
	force := e.Force || s.Recall("began") != ""
	if !force && exists(path) {
		return fmt.Errorf("%s exists; set `force: true` to replace it", path)
	}
	return e.with(ctx, s, schemasync.Options{}, func(_ dialect.Source, prepared *pipeline.Prepared) error {
		if err := errors.Join(s.Remember("began", "yes"), os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777)); err != nil {
			return err
		}
		source := prepared.Source
		if prepared.Options.Schema != nil && prepared.Options.Schema != source {
			source = describedBy{source, prepared.Options.Schema}
		}
		exported, err := location.Export(ctx, source, path, location.ExportOptions{
			Include: e.Include, Exclude: e.Exclude, Dialect: e.Dialect,
			ExportOptions: spreadsheetdb.ExportOptions{Force: force, SchemaOnly: e.SchemaOnly, Format: e.Format, Progress: func(table string, rows int64, done float64) {
				s.progress(schemasync.Progress{Doing: "writing " + table, Rows: rows, Done: done})
			}},
		})
		if err != nil {
			return errors.Join(err, s.run.change(func() { s.saved.Memory = nil }))
		}
		s.Notef("wrote %s", path)
		for _, table := range exported.Tables {
			s.Notef("  %s: %s", table.Name, names.Count(table.Rows, "row"))
		}
		for _, note := range exported.Notes {
			s.Notef("%s", note)
		}
		if len(exported.Skipped) > 0 {
			s.Notef("not in the schema, and skipped: %s", strings.Join(exported.Skipped, ", "))
		}
		s.Send(step.Event{Name: pipeline.FileWritten, File: e.To})
		return nil
	})
}
