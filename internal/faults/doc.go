// Package faults holds only tests. They run the command as a process, make
// something go wrong at a chosen moment, and judge what is left of the target
// with the engine's own driver. They need Linux; docs/internals/testing.md lists their flags.
package faults
