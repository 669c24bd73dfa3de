package command

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

// App is one run of the command.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Registry holds the steps, sources and stages; nil means the built-in ones.
	Registry *job.Registry

	// jsonFlag is that of whichever command runs.
	jsonFlag
	// args is the command line, whose passwords must stay out of messages.
	args []string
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
	// is small, which saves an eighth of the time of a diff.
	floor := make([]byte, 16<<20)
	defer runtime.KeepAlive(floor)
	a.Stdin = os.Stdin
	a.Stdout = os.Stdout
	a.Stderr = os.Stderr
	return a.Run(ctx, os.Args[1:])
}

// Run runs a command line and returns the exit code.
func (a *App) Run(ctx context.Context, args []string) int {
	operations := request.Operations()
	// Declaring every command's flags would take a millisecond of each start.
	isNamed := func(o request.Operation) bool { return len(args) > 0 && o.Describe().Name == args[0] }
	if at := slices.IndexFunc(operations, isNamed); at >= 0 {
		operations = operations[at : at+1]
	}
	root := a.commandWith(operations)
	root.SetArgs(args)
	a.args = args
	return a.exit(ctx, root.ExecuteContext(ctx))
}

// Command returns the tree of commands.
func (a *App) Command() *cobra.Command { return a.commandWith(request.Operations()) }

func (a *App) commandWith(operations []request.Operation) *cobra.Command {
	known := location.Known()
	root := &cobra.Command{
		Use:   "schemactl",
		Short: "Sync schemas and rows between workbooks and databases, and document them",
		Long: `schemactl makes a target match a source: its schema and, if asked, its rows, as one
operation. Either side is a workbook or a SQLite, PostgreSQL, MySQL or MariaDB database.

Locations:
  a workbook          ` + strings.Join(known.Workbooks, " ") + `; text also as .gz or .zst
  shop/               a folder of CSV files, one a table
  a SQLite file       ` + strings.Join(known.Databases, " ") + `, or sqlite:PATH
  a server            ` + strings.Join(known.Servers, " ") + `, then user@host/db
  as sources only     schema.sql  https://...  s3://...  sftp://...  -  'in/*.csv'
  git:REF:PATH        a source, or the target of a diff, as it was at a commit
  env:NAME            a location held in the environment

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
	for _, operation := range operations {
		root.AddCommand(a.operationCommand(operation))
	}
	root.AddCommand(a.runCommand(), a.environmentsCommand(), a.versionCommand())
	groupCommands(root)
	return root
}

func (a *App) registry() *job.Registry {
	if a.Registry == nil {
		return job.Builtin()
	}
	return a.Registry
}
