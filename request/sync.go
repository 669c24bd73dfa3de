package request

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Sync gives each target the source's schema, and loads no rows.
type Sync struct {
	Extraction
	Destination
	Options schemasync.Options `options:"sync"`
}

// Describe implements [Operation].
func (Sync) Describe() Description {
	return Description{
		Name: "sync", Effect: ChangesTarget,
		Summary: "Give the target the source's schema",
		Details: `Sync creates and alters the target's tables to match the source. It loads no rows.

Nothing is dropped without --prune, and nothing is renamed without --rename or renamed_from.
Before a column narrows or a constraint is added, the stored rows are checked: if any would
be cut, rounded or rejected, the run is refused with their count and keys.`,
		Examples: []string{
			"shop.xlsx shop.sqlite",
			"schema.yaml env:DATABASE_URL --rename customers.tel=phone",
			"staging.sqlite shop.sqlite --prune --exclude 'audit_*'",
		},
	}
}

// Validate implements [Operation].
func (r Sync) Validate() error {
	return errors.Join(r.Extraction.check(r.Options), r.Destination.check())
}

// Run implements [Operation].
func (r Sync) Run(ctx context.Context, s *Session) error {
	targets, err := r.resolveApart(ctx, s, r.Extraction)
	if err != nil {
		return err
	}
	return r.withoutRows(ctx, s, r.Options, func(x *extracted) error {
		prepared, err := x.steps.Prepare(ctx, x.options)
		if err != nil {
			return err
		}
		defer prepared.Close()
		free, err := shareAmong(ctx, targets, prepared, false)
		if err != nil {
			return err
		}
		defer free()
		return r.changeEach(ctx, s, targets, prepared.Options,
			func(target location.Target, _ TargetResult, options schemasync.Options) (*schemasync.Result, error) {
				return schemasync.Sync(ctx, prepared.Source, target, options)
			})
	})
}
