// Command schemactl-temporal runs schemactl's pipeline files on Temporal.
package main

import (
	"os"

	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/temporal"
)

func main() { os.Exit(temporal.Main(job.Builtin())) }
