package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Export writes a workbook, a SQL dump or one table's file.
type Export struct {
	Extraction
	Part
	To      string                 `setting:"required" arg:"FILE" help:"The local file or folder to write."`
	Options schemasync.Options     `options:"export"`
	Output  location.ExportOptions `options:"export"`
}

// Describe implements [Operation].
func (Export) Describe() Description {
	var whole, single []string
	for _, format := range spreadsheetdb.Formats() {
		if format.Writable && format.InFolder {
			single = append(single, "."+format.Name)
		} else if format.Writable {
			whole = append(whole, "."+format.Name)
		}
	}
	return Description{
		Name: "export", Effect: WritesFiles,
		Summary: "Write a new workbook or SQL dump, from one snapshot",
		Details: fmt.Sprintf(`Export writes the schema and the rows to a new file, whose extension says the format:

  %-26s a whole workbook, with its __schema sheet
  a folder                   a CSV file for each table, and __schema.csv
  %-26s one table, with its schema in a file beside it
  .sql                       a script that the engine's own client restores
  a folder, --format sql     a file of SQL for each table and object, with --schema-only

Text formats may end in .gz or .zst. Loading the file gives back every value. Loaded into the
database that it came from, it writes only what has been edited in it.`, strings.Join(whole, " "), strings.Join(single, " ")),
		Examples: []string{
			"shop.sqlite shop.xlsx",
			"postgres://app@localhost/shop shop/",
			"shop.sqlite orders.csv.gz",
			"shop.sqlite template.xlsx --schema-only",
			"shop.xlsx shop.sql --dialect postgres",
		},
	}
}

// Complete gives a command's --delimiter and --decimal to the CSV files that it writes, unless it reads such files too.
func (e *Export) Complete() error {
	files, ok := e.Source.(Files)
	if !ok || !isDelimited(e.To, e.Output.Format) {
		return nil
	}
	reading := &files.Options.Workbook
	var readsWorkbook bool
	for _, p := range e.places(new(Session)) {
		readsWorkbook = readsWorkbook || p.IsWorkbook(files.Options)
		if p.IsWorkbook(files.Options) && isDelimited(p.Base(), reading.Format) {
			return nil
		}
	}
	e.Output.Delimiter = cmp.Or(e.Output.Delimiter, reading.Delimiter)
	e.Output.Decimal = cmp.Or(e.Output.Decimal, reading.Decimal)
	reading.Delimiter = ""
	if !readsWorkbook { // whose text may have numbers in it
		reading.Decimal = ""
	}
	e.Source = files
	return nil
}

// isDelimited reports whether a file, or a folder's files, are CSV or TSV by their format or else their name.
func isDelimited(path, format string) bool {
	name := path
	if format != "" {
		name = "." + format
	}
	return slices.Contains([]string{"", ".", ".csv", ".tsv"}, strings.ToLower(filepath.Ext(spreadsheetdb.Uncompressed(name))))
}

// Validate implements [Operation].
func (e Export) Validate() error {
	problems := []error{e.check(e.Options), checkDialect(e.Output.Dialect), e.checkPart(e.Extraction, "")}
	if _, err := location.LocalPath(e.To, ""); err != nil {
		problems = append(problems, fmt.Errorf("%s: export writes a file or a folder; to copy into a database, use load, "+
			"and to send the file on, a pipeline's upload", location.Shown(e.To)))
	}
	return errors.Join(problems...)
}

func checkDialect(name string) (err error) {
	if name != "" {
		_, err = location.Dialect(name)
	}
	return err
}

// Run implements [Operation].
func (e Export) Run(ctx context.Context, s *Session) error {
	ctx = dialect.WithJobs(ctx, e.Output.Jobs)
	file, err := s.Parse(e.To, location.Options{})
	if err != nil {
		return err
	}
	if e.reads(s, file) {
		return errors.New("the source and the file are the same, and a source is never written to")
	}
	if files, _ := e.Source.(Files); files.Options.Workbook.Delimiter != "" && e.Output.Delimiter == "" && !s.inPipeline() &&
		isDelimited(e.To, e.Output.Format) {
		s.asidef("Note: --delimiter says how the source is read; --output-delimiter sets that of the export")
	}
	e.part = e.Part
	e.part.Subset.Views = viewsFor(file.Path, e.Options)
	e.Options = e.choose(e.Options)
	output := e.Output
	output.Include = e.Options.Include
	output.Exclude = e.Options.Exclude
	output.Progress = func(doing string, rows int64, done float64) {
		s.progress(schemasync.Progress{Doing: doing, Rows: rows, Done: done})
	}
	// What an attempt that was killed may have written is this run's to replace.
	output.Force = output.Force || s.Recall("began") != ""
	if _, err := os.Lstat(file.Path); err == nil && !output.Force && output.Format != "sql" && s.inPipeline() {
		return fmt.Errorf("%s exists; set --force to replace it", file.Path)
	}
	return e.withRows(ctx, s, e.Options, func(_ dialect.Source, prepared *pipeline.Prepared) error {
		if err := errors.Join(s.Remember("began", "yes"), s.makeFolderFor(file.Path)); err != nil {
			return err
		}
		source, err := schemasync.Described(ctx, prepared.Source, prepared.Options)
		if err != nil {
			return errors.Join(err, s.Remember("began", ""))
		}
		exported, err := location.Export(ctx, source, file.Path, output)
		if err != nil {
			return errors.Join(err, s.Remember("began", ""))
		}
		s.show(&Exported{exported, file.Path})
		s.wrote(e.To)
		return nil
	})
}

// Exported is the [Output] of an [Export].
type Exported struct {
	*spreadsheetdb.Exported
	path string
}

// Print implements [Output].
func (e *Exported) Print(to Console) error {
	var rows int64
	for _, table := range e.Tables {
		rows += table.Rows
	}
	out := tabwriter.NewWriter(to.Out, 0, 0, 2, ' ', 0)
	for _, table := range e.Tables {
		sheets := ""
		if table.Sheets != nil {
			sheets = "  in " + names.Printable(strings.Join(table.Sheets, ", "))
		}
		fmt.Fprintf(out, "%s\t%*s%s\n", names.Printable(table.Name), len(names.Number(rows)), names.Number(table.Rows), sheets)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	to.notes(to.Out, e.Skipped, e.Notes.Grouped(subjectsInNote))
	counts := ""
	if e.Tables != nil {
		counts = ": " + names.Count(len(e.Tables), "table") + ", " + names.Count(rows, "row")
	}
	_, err := fmt.Fprintf(to.Out, "Wrote %s%s.\n", names.Printable(e.path), counts)
	return err
}
