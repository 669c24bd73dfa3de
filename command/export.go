package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (a *App) exportCommand() *cobra.Command {
	var source sourceFlags
	var options location.ExportOptions
	cmd := &cobra.Command{
		Use:   "export SOURCE FILE",
		Short: "Write a new workbook or SQL dump, from one snapshot",
		Long: `Export writes the schema and the rows to a new file, whose extension says the format:

  .xlsx  .json  .yaml    a whole workbook, with its __schema sheet
  a folder               a CSV file for each table, and __schema.csv
  .csv  .tsv  .jsonl     one table, with its schema in a file beside it
  .sql                   a script that the engine's own client restores

Text formats may end in .gz or .zst. Loading the file gives back every value. Loaded into the
database that it came from, it writes only what has been edited in it.`,
		Example: `  schemactl export shop.sqlite shop.xlsx
  schemactl export postgres://app@localhost/shop shop/
  schemactl export shop.sqlite orders.csv.gz
  schemactl export shop.sqlite template.xlsx --schema-only
  schemactl export shop.xlsx shop.sql --dialect postgres`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Include, options.Exclude = source.include, source.exclude
			return a.export(cmd.Context(), args[0], args[1], &source, options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.SchemaOnly, "schema-only", false, "write no rows: a blank template")
	flags.BoolVar(&options.Force, "force", false, "replace FILE if it exists")
	flags.StringVar(&options.Format, "format", "", "the `FORMAT` of a folder's files: csv (the default), tsv or jsonl, also with .gz or .zst")
	flags.StringVar(&options.Dialect, "dialect", "", "the `ENGINE` that a .sql dump is for: sqlite, postgres, mysql or mariadb (default the source's)")
	flags.BoolVar(&options.NoRecord, "no-record", false, "leave out the hidden record of the rows, so that the file always loads whole")
	a.registerJSONFlag(cmd)
	source.register(cmd)
	return cmd
}

func (a *App) export(ctx context.Context, name, path string, flags *sourceFlags, options location.ExportOptions) error {
	if location.Same(name, path) {
		return errors.New("the source and the file are the same, and a source is never written to")
	}
	source, err := a.openSource(ctx, name, flags)
	if err != nil {
		return err
	}
	defer source.Close()
	bar := a.newProgress()
	options.Progress = func(doing string, rows int64, done float64) {
		bar.report(schemasync.Progress{Doing: doing, Rows: rows, Done: done})
	}
	exported, err := location.Export(ctx, source, path, options)
	bar.clear()
	if err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(exported)
	}
	a.printExported(exported, path)
	return nil
}

func (a *App) printExported(exported *spreadsheetdb.Exported, path string) {
	out := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	var rows int64
	for _, table := range exported.Tables {
		rows += table.Rows
	}
	for _, table := range exported.Tables {
		sheets := ""
		if table.Sheets != nil {
			sheets = "  in " + names.Printable(strings.Join(table.Sheets, ", "))
		}
		fmt.Fprintf(out, "%s\t%*s%s\n", names.Printable(table.Name), len(names.Number(rows)), names.Number(table.Rows), sheets)
	}
	_ = out.Flush() // the file is written, whether or not that can be said
	a.printAsides(exported.Skipped, exported.Notes.Lines())
	if exported.Tables == nil {
		fmt.Fprintf(a.Stdout, "Wrote %s.\n", names.Printable(path))
	} else {
		fmt.Fprintf(a.Stdout, "Wrote %s: %s, %s.\n", names.Printable(path), names.Count(len(exported.Tables), "table"), names.Count(rows, "row"))
	}
}
