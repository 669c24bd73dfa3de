// Package cases holds the engine-neutral cases that every backend must pass.
// README.md describes their form, and the package dialecttest runs them.
package cases

import "embed"

// Files has a text file for each kind of case.
//
//go:embed *.txt
var Files embed.FS
