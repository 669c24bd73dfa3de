// Package command is the schemactl command: flags, output and exit codes. A
// program calls [Main] to be schemactl with steps, sources and stages of its own.
package command

import (
	"context"
	"io"
	"os"

	"github.com/schemactl/schemactl/pipeline/job"
)

// Main runs the process's command line, and exits. Pipeline files may name all
// that the registry has, and workbooks its pure steps. Start from [job.Builtin].
func Main(registry *job.Registry) { os.Exit((&App{Registry: registry}).Main()) }

// Run is like [Main], but takes the arguments and the streams, and returns the
// exit code. It has no standard input, so it asks nothing.
func Run(ctx context.Context, registry *job.Registry, args []string, stdout, stderr io.Writer) int {
	app := App{Registry: registry, Stdout: stdout, Stderr: stderr}
	return app.Run(ctx, args)
}
