package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

// writeFlags belong to the commands that change a target.
type writeFlags struct{ dryRun, yes bool }

func (a *App) registerWriteFlags(cmd *cobra.Command, f *writeFlags) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "check everything and show what would change, but change nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before altering or deleting anything")
	a.registerJSONFlag(cmd)
}

func (a *App) registerJSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print the result, or the errors, as JSON")
}

func refuseSame(source, target string) error {
	if location.Same(source, target) {
		return errors.New("the source and the target are the same")
	}
	return nil
}

// write runs an operation on a target, with progress and the confirmation, and
// prints its result.
func (a *App) write(ctx context.Context, target location.Target, options schemasync.Options, flags writeFlags,
	operation func(schemasync.Options) (*schemasync.Result, error)) error {
	a.target = target.String()
	bar := a.newProgress()
	options.DryRun, options.Progress = flags.dryRun, bar.report
	if a.interactive() && !flags.yes {
		options.Confirm = func(preview *schemasync.Result) error {
			bar.clear()
			return a.confirm(ctx, preview)
		}
	}
	result, err := operation(options)
	bar.clear()
	if err != nil {
		return err
	}
	if a.json {
		err = a.writeJSON(result)
	} else {
		err = review.Result(a.Stdout, result, a.target, styleFor(a.Stdout))
	}
	if err != nil {
		// The work is done, so the exit code must not say that it was not.
		fmt.Fprintln(a.Stderr, "done, but the result could not be printed:", err)
	}
	return nil
}
