package request

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/changes"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Undo takes back the changes to rows that a load saved.
type Undo struct {
	File string `setting:"required" arg:"FILE" help:"The .jsonl file of changes that a load saved."`
	Destination
	Options schemasync.Options `options:"undo"`
}

// Describe implements [Operation].
func (Undo) Describe() Description {
	return Description{
		Name: "undo", Effect: ChangesTarget,
		Summary: "Take back the row changes of a load",
		Details: `Undo deletes the rows that a load inserted, inserts those that it deleted, and gives updated
cells their old values, in one transaction. It is refused, by cell, where the target has
changed them again. It leaves the schema alone. Save a load's changes with load --changes FILE.`,
		Examples: []string{"last-night.jsonl env:DATABASE_URL", "last-night.jsonl shop.sqlite --dry-run"},
	}
}

// Validate implements [Operation].
func (u Undo) Validate() error {
	return errors.Join(checkLocal(u.File), u.check(), u.Options.Validate())
}

// Inputs implements [Inputter].
func (u Undo) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.VersionsOf(ctx, []string{u.File}, location.Options{})
}

// Run implements [Operation].
func (u Undo) Run(ctx context.Context, s *Session) error {
	targets, err := u.resolve(ctx, s)
	if err != nil {
		return err
	}
	return u.changeEach(ctx, s, targets, u.Options,
		func(target location.Target, _ TargetResult, options schemasync.Options) (*schemasync.Result, error) {
			return changes.Undo(ctx, s.Path(u.File), target, options)
		})
}
