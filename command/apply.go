package command

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (a *App) applyCommand() *cobra.Command {
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "apply PLAN TARGET",
		Short: "Run a plan that diff saved",
		Long: `Apply runs exactly the statements of a saved plan, and repeats its checks on the stored
rows under the lock. It refuses a target whose schema has changed since the plan was made.`,
		Example: `  schemactl diff schema.yaml env:DATABASE_URL --out release.plan
  schemactl apply release.plan env:DATABASE_URL`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := readPlan(args[0])
			if err != nil {
				return err
			}
			target, err := location.OpenTarget(cmd.Context(), args[1], location.Options{})
			if err != nil {
				return err
			}
			defer target.Close()
			return a.write(cmd.Context(), target, schemasync.Options{}, write, func(options schemasync.Options) (*schemasync.Result, error) {
				return schemasync.Apply(cmd.Context(), plan, target, options)
			})
		},
	}
	a.registerWriteFlags(cmd, &write)
	return cmd
}

func readPlan(path string) (*schemasync.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plan, err := schemasync.ReadPlan(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}
