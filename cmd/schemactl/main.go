// Schemactl syncs schemas and rows between workbooks and databases, and
// documents them. Run `schemactl help` for its commands.
package main

import "github.com/schemactl/schemactl/command"

func main() { command.Main(nil) }
