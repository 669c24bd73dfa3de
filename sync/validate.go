package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/screen"
)

// validate is a dry run that troubles the engine only if the rows are in doubt, and then only with what it has to see.
func (j *job) validate(ctx context.Context) (*Result, error) {
	engine := j.previewer
	if engine == nil || j.options.Reject != nil || j.options.Log != nil || j.needsDigest() {
		return j.dryRun(ctx)
	}
	j.previewer = screen.Screen{}
	result, err := j.dryRun(ctx)
	if !errors.Is(err, screen.ErrDoubt) {
		return result, err
	}
	j.previewer = engine
	if j.validating {
		j.previewer = screen.Narrow{Engine: engine}
	}
	return j.dryRun(ctx)
}

// unlimited takes an engine's own values, and refuses none for want of a target.
type unlimited struct{ dialect.Extender }

func (unlimited) Limit(*schema.Table, *schema.Column) row.Converter { return nil }

func (u unlimited) Restores(column *schema.Column, text string) bool {
	restorer, ok := u.Extender.(dialect.Restorer)
	return ok && restorer.Restores(column, text)
}

// ownValues returns what stands in for the target's limits in a validation, or nil.
func (o *Options) ownValues(declared *schema.Schema) dialect.Limiter {
	if o.Dialect == nil || declared == nil {
		return nil
	}
	engine, _ := o.Dialect(declared.Engine) // a schema for no known engine has no such values
	if extender, ok := engine.(dialect.Extender); ok {
		return unlimited{extender}
	}
	return nil
}

// withoutAbsentParents returns the schema without the foreign keys to tables for
// which the source has no sheet, and a note on each. A target may hold the parents.
func withoutAbsentParents(declared *schema.Schema, rows *feed.Feed) (_ *schema.Schema, notes schema.Notes) {
	fed := map[schema.Name]bool{}
	for _, t := range rows.Tables {
		fed[t.Source] = true
	}
	known := declared.Clone()
	tables := known.TablesByName()
	for i := range known.Tables {
		table := &known.Tables[i]
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			absent := fed[table.ID()] && tables[key.Parent] != nil && !fed[key.Parent]
			if absent {
				notes = append(notes, schema.NotChecked.OnTable(table.ID(),
					"foreign key %s is not checked: the rows of %s are not among those read", key.Label(), key.Parent))
			}
			return absent
		})
	}
	return known, notes
}
