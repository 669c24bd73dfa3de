// Schemactl syncs schemas and rows between workbooks and databases, and
// documents them. Run `schemactl help` for its commands.
package main

import (
	"os"

	"github.com/schemactl/schemactl/internal/cli"
)

func main() { os.Exit(cli.Main(cli.App{})) }
