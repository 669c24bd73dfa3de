package command

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// sourceFlags say how a source is read, and which part of it.
type sourceFlags struct {
	location.Options
	include, exclude []string
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	flags, book := cmd.Flags(), &f.Workbook
	flags.SortFlags = false
	flags.StringArrayVar(&f.include, "include", nil, "only the tables, or table.child, that match this `GLOB` (repeatable)")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "leave out the tables, or table.child, that match this `GLOB` (repeatable)")
	flags.StringArrayVar(&book.Sheets, "sheet", nil, "read only the sheet `NAME`, or SHEET=TABLE to name its table too (repeatable)")
	flags.IntVar(&book.HeaderRow, "header-row", 0, "the header is on row `N`")
	flags.BoolVar(&book.NoHeader, "no-header", false, "the first row is data")
	flags.StringVar(&book.Delimiter, "delimiter", "", "the `CHARACTER` between the fields of a CSV file")
	flags.StringVar(&book.Quote, "quote", "", "the `CHARACTER` around the fields of a CSV file")
	flags.StringVar(&book.Escape, "escape", "", "the `CHARACTER` that escapes a quote in a CSV file")
	flags.StringVar(&book.Encoding, "encoding", "", "the `NAME` of a text file's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&book.DateOrder, "date-order", "", "the `ORDER` of dates such as 03/04/2031: dmy, mdy or ymd")
	flags.StringVar(&book.Decimal, "decimal", "", "the decimal `MARK` of numbers in text: point or comma")
	flags.StringArrayVar(&book.Null, "null", nil, "`TEXT` that stands for NULL (repeatable)")
	flags.StringVar(&book.Format, "input-format", "", "the `FORMAT` of standard input, or of a file whose name does not say")
	flags.DurationVar(&f.StallTimeout, "stall-timeout", 0, "fail a download that makes no progress for this `DURATION` (default 1m)")
	flags.StringVar(&f.Scratch, "scratch", "", "read a .sql source in a throwaway database on the server at this `URL`")
}

// openSource opens a whole source. The caller closes it.
func (a *App) openSource(ctx context.Context, name string, flags *sourceFlags) (location.Source, error) {
	flags.Stdin = a.Stdin
	return location.OpenSource(ctx, name, flags.Options)
}

// schemaFlags say how the target's schema follows the source's.
type schemaFlags struct {
	sourceFlags
	schema        string
	renames       []string
	prune, online bool
}

func (f *schemaFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.schema, "schema", "", "take the schema from this `LOCATION` instead of the source")
	flags.BoolVar(&f.prune, "prune", false, "also drop what only the target has")
	flags.StringArrayVar(&f.renames, "rename", nil, "declare the rename `OLD=NEW`, where OLD is table or table.column (repeatable)")
	flags.BoolVar(&f.online, "online", false, "on PostgreSQL, build indexes and validate constraints without blocking writes; not atomic")
	f.sourceFlags.register(cmd)
}

// ends are the open locations of a command, and the options that its flags give.
type ends struct {
	source  location.Source
	target  location.Target
	options schemasync.Options
	open    []io.Closer
}

// close reports nothing: by now the work is committed or has failed.
func (e *ends) close() {
	for _, closer := range slices.Backward(e.open) {
		_ = closer.Close()
	}
}

// openEnds opens a source and, if it is named, a target.
func (a *App) openEnds(ctx context.Context, source, target string, flags *schemaFlags) (_ *ends, err error) {
	e := &ends{options: schemasync.Options{Prune: flags.prune, Online: flags.online, Include: flags.include, Exclude: flags.exclude}}
	defer func() {
		if err != nil {
			e.close()
		}
	}()
	for _, text := range flags.renames {
		rename, err := schemasync.ParseRename(text)
		if err != nil {
			return nil, err
		}
		e.options.Renames = append(e.options.Renames, rename)
	}
	if e.source, err = a.openSource(ctx, source, &flags.sourceFlags); err != nil {
		return nil, err
	}
	e.open = append(e.open, e.source)
	if flags.schema != "" {
		other, err := location.OpenSource(ctx, flags.schema, location.Options{Scratch: flags.Scratch})
		if err != nil {
			return nil, fmt.Errorf("--schema: %w", err)
		}
		e.options.Schema, e.open = other, append(e.open, other)
	}
	if target != "" {
		if e.target, err = location.OpenTarget(ctx, target, location.Options{Scratch: flags.Scratch}); err != nil {
			return nil, err
		}
		e.open = append(e.open, e.target)
	}
	return e, nil
}

// choiceFlag registers a flag that takes one of a few words, the first by default.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	*value = choices[0]
	cmd.Flags().Var(&choice{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

type choice struct {
	value   *string
	choices []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.choices, text) {
		return fmt.Errorf("it is one of %s%s", strings.Join(c.choices, ", "), names.Hint(text, c.choices))
	}
	*c.value = text
	return nil
}
