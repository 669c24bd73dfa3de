package sync

import (
	"errors"

	"github.com/schemactl/schemactl/dialect"
)

// ChangeLog takes every change that a load makes to rows, or that a dry run would.
// The package changes saves them in a file.
type ChangeLog interface {
	dialect.ChangeLog
	// Begin discards what was logged before, since a load may start again.
	Begin(engine string, dryRun bool) error
	// Complete is called after the last row, and before the rows are committed.
	// An error stops the run.
	Complete() error
}

// logged returns the load with the run's log, if it has one.
func (j *job) logged(load *dialect.Load) (*dialect.Load, error) {
	if j.options.Log == nil {
		return load, nil
	}
	if !j.previews() {
		return nil, errors.New("the target cannot tell which rows a load changes")
	}
	load.Log = j.options.Log
	return load, j.options.Log.Begin(j.reconciled.Engine.Name, j.options.DryRun)
}

// beforeRowsCommit completes what must be on disk by then.
func (j *job) beforeRowsCommit() error {
	if j.options.Log == nil {
		return nil
	}
	return j.options.Log.Complete()
}
