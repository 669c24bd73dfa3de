package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

type loadFlags struct {
	schemaFlags
	writeFlags
	badRows                              badRowFlags
	mode                                 string
	keys                                 []string
	widen, noSync, allowEmpty, overwrite bool
}

func (a *App) loadCommand() *cobra.Command {
	var f loadFlags
	cmd := &cobra.Command{
		Use:   "load SOURCE [TARGET]",
		Short: "Sync the schema and load the rows, all or nothing",
		Long: `Load gives the target the source's tables and rows in one transaction. If any row is
bad, all the bad ones are listed with their cells, and the target stays as it was.

TARGET defaults to the source's name with .sqlite. A missing SQLite file or workbook is created.

Modes:
  upsert   insert new keys, update changed rows, leave equal rows unwritten
  append   only insert, and fail on a known key
  skip     insert only new keys
  mirror   upsert, then delete the rows that the source lacks`,
		Example: `  schemactl load shop.xlsx
  schemactl load shop.xlsx postgres://app@localhost/shop --dry-run
  schemactl load prices.csv shop.sqlite --key prices=sku --mode mirror
  schemactl load shop.sqlite env:DATABASE_URL`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("mode") {
				f.mode = "" // a table's own steps may choose
			}
			return a.load(cmd.Context(), args, &f)
		},
	}
	flags := cmd.Flags()
	choiceFlag(cmd, &f.mode, "mode", "what to do with stored rows", "upsert", "append", "skip", "mirror")
	flags.StringArrayVar(&f.keys, "key", nil, keyUsage)
	flags.BoolVar(&f.allowEmpty, "allow-empty", false, "let a mirror delete every row of a table")
	flags.BoolVar(&f.widen, "widen", false, "let a source with no __schema widen a column that its values do not fit")
	flags.BoolVar(&f.noSync, "no-sync", false, "load into the target's schema as it is")
	flags.BoolVar(&f.overwrite, "overwrite", false, "let an export win over what its database has changed since")
	f.badRows.register(cmd)
	a.registerWriteFlags(cmd, &f.writeFlags)
	f.register(cmd)
	return cmd
}

func (a *App) load(ctx context.Context, args []string, f *loadFlags) error {
	if len(args) == 1 {
		target, err := location.DefaultTarget(args[0])
		if err != nil {
			return err
		}
		args = append(args, target)
	}
	keys, err := parseKeys(f.keys)
	if err != nil {
		return err
	}
	if err := refuseSame(args[0], args[1]); err != nil {
		return err
	}
	e, err := a.openEnds(ctx, args[0], args[1], &f.schemaFlags)
	if err != nil {
		return err
	}
	defer e.close()
	options := e.options
	options.Mode, options.Keys, options.AllowEmpty = dialect.Mode(f.mode), keys, f.allowEmpty
	options.Widen, options.NoSync, options.Overwrite = f.widen, f.noSync, f.overwrite
	return a.write(ctx, e.target, options, f.writeFlags, func(options schemasync.Options) (*schemasync.Result, error) {
		return a.withBadRows(ctx, &f.badRows, args, e.source, options, func(options schemasync.Options) (*schemasync.Result, error) {
			return a.extract(e.source).Load(e.target, options).Execute(ctx)
		})
	})
}

const keyUsage = "match a table's rows on these columns, given as `TABLE=A,B` (repeatable)"

func parseKeys(flags []string) (map[string][]string, error) {
	keys := map[string][]string{}
	for _, text := range flags {
		table, columns, _ := strings.Cut(text, "=")
		if table == "" || columns == "" {
			return nil, fmt.Errorf("--key takes table=column or table=a,b, not %q", text)
		}
		keys[table] = strings.Split(columns, ",")
	}
	return keys, nil
}
