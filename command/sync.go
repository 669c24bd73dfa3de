package command

import (
	"github.com/spf13/cobra"

	schemasync "github.com/schemactl/schemactl/sync"
)

func (a *App) syncCommand() *cobra.Command {
	var schema schemaFlags
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Give the target the source's schema",
		Long: `Sync creates and alters the target's tables to match the source. It loads no rows.

Nothing is dropped without --prune, and nothing is renamed without --rename or renamed_from.
Before a column narrows or a constraint is added, the stored rows are checked: if any would
be cut, rounded or rejected, the run is refused with their count and keys.`,
		Example: `  schemactl sync shop.xlsx shop.sqlite
  schemactl sync schema.yaml env:DATABASE_URL --rename customers.tel=phone
  schemactl sync staging.sqlite shop.sqlite --prune --exclude 'audit_*'`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseSame(args[0], args[1]); err != nil {
				return err
			}
			e, err := a.openEnds(cmd.Context(), args[0], args[1], &schema)
			if err != nil {
				return err
			}
			defer e.close()
			return a.write(cmd.Context(), e.target, e.options, write, func(options schemasync.Options) (*schemasync.Result, error) {
				return afterSteps(cmd.Context(), a.extract(e.source), e.target, options, schemasync.Sync)
			})
		},
	}
	a.registerWriteFlags(cmd, &write)
	schema.register(cmd)
	return cmd
}
