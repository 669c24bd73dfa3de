package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/pipeline/job"
)

// App is one run of the command.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Registry holds the steps, sources and stages; nil means the built-in ones.
	Registry *job.Registry

	// json is the --json flag of whichever command runs.
	json bool
	// target names what a failed run left unchanged, once that is known.
	target string
}

// Main runs the process's command line on its standard streams, and returns
// the exit code. Ctrl-C cancels the work, which rolls back; a second one kills it.
func (a *App) Main() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// A closed terminal must end the commands that a pipeline started too, but not under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)
	// These pages are never touched. They only put off collecting while the heap
	// is small, which is a tenth of the time of a diff.
	floor := make([]byte, 16<<20)
	defer runtime.KeepAlive(floor)
	a.Stdin, a.Stdout, a.Stderr = os.Stdin, os.Stdout, os.Stderr
	return a.Run(ctx, os.Args[1:])
}

// Run runs a command line and returns the exit code.
func (a *App) Run(ctx context.Context, args []string) int {
	root := a.Command()
	root.SetArgs(args)
	return a.exit(ctx, root.ExecuteContext(ctx))
}

// Command returns the tree of commands.
func (a *App) Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "schemactl",
		Short: "Sync schemas and rows between workbooks and databases, and document them",
		Long: `schemactl makes a target match a source: its schema and, if asked, its rows, as one
operation. Either side is a workbook or a SQLite, PostgreSQL, MySQL or MariaDB database.

Locations:
  shop.xlsx  .xlsm  .ods  .csv  .tsv  .json  .jsonl  .yaml     text also as .gz or .zst
  shop/                                   a folder of CSV files, one a table
  shop.sqlite  .sqlite3  .db  sqlite:PATH
  postgres://user@host/db   mysql://user@host/db   mariadb://user@host/db
  schema.sql   https://...   s3://...   sftp://...   -         as sources only
  env:NAME                                a location held in the environment

Exit codes:
  0  done, or no differences      3  partly applied; the message says how to finish
  1  differences or problems      4  a pipeline is waiting for input
  2  failed or refused; the target is unchanged`,
		Example: `  schemactl load shop.xlsx shop.sqlite
  schemactl diff shop.xlsx postgres://app@localhost/shop
  schemactl docs shop.sqlite docs/schema`,
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetVersionTemplate("schemactl {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		a.loadCommand(),
		a.syncCommand(),
		a.diffCommand(),
		a.applyCommand(),
		a.exportCommand(),
		a.validateCommand(),
		a.inspectCommand(),
		a.docsCommand(),
		a.diagramCommand(),
		a.runCommand(),
		a.versionCommand(),
	)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee '%s --help'.", err, cmd.UseLine(), cmd.CommandPath()) //nolint:staticcheck // it is shown as it is
}

// arguments accepts from least to most arguments, and otherwise shows the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, errors.New("there are too many arguments"))
		default:
			return nil
		}
	}
}
