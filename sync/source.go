package sync

import (
	"context"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Select returns the part of a source that [Options.Include] and [Options.Exclude] would choose.
func Select(source dialect.Source, include, exclude []string) dialect.Source {
	if len(include)+len(exclude) == 0 {
		return source
	}
	return compose.Map(source, compose.Mapping{Schema: func(ctx context.Context, inner dialect.Source) (*schema.Schema, error) {
		selected, _, err := InspectSelected(ctx, inner, include, exclude)
		return selected, err
	}})
}

// InspectSelected returns the schema that [Select] gives, with a note for each
// foreign key that is left out because its parent is.
func InspectSelected(ctx context.Context, source dialect.Source, include, exclude []string) (*schema.Schema, schema.Notes, error) {
	filter, err := reconcile.NewFilter(include, exclude, nil)
	if err != nil {
		return nil, nil, err
	}
	whole, err := source.Inspect(ctx)
	if err != nil || len(include)+len(exclude) == 0 {
		return whole, nil, err
	}
	selected, notes := reconcile.Select(whole, filter)
	_, err = filter.Unused()
	return selected, notes, err
}

// Typed returns a source whose values have the types that Rows is asked for. A
// reader fails at its end with every cell that does not fit, as [*row.Problems].
// The values that an engine stored pass as they are.
func Typed(source dialect.Source) dialect.Source {
	return compose.Map(source, compose.Mapping{Contents: func(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
		for i := 0; i < len(want.Tables) && contents.Engine == ""; i++ {
			if rows := contents.Tables[want.Tables[i].ID()]; rows != nil {
				feed.Typed(rows, &want.Tables[i])
			}
		}
		return nil
	}})
}

// Described returns the rows of a source under [Options.Schema], as a load would
// take them: each table and column of a database must have a place there, unless
// [Options.Include] and [Options.Exclude] leave it out.
func Described(ctx context.Context, source dialect.Source, options Options) (dialect.Source, error) {
	filter, err := options.validFilter()
	if err != nil {
		return source, err
	}
	if options.Schema == nil {
		return convert.Source(ctx, source, options.Conversions)
	}
	s, err := newSnapshot(ctx, source, &options)
	if err != nil {
		return nil, err
	}
	var mapping compose.Mapping
	if s.own != nil {
		if mapping, err = feed.Under(s.own, s.declared, filter); err != nil {
			return nil, err
		}
	}
	mapping.Schema = func(context.Context, dialect.Source) (*schema.Schema, error) { return s.declared.Clone(), nil }
	return compose.Map(s.Source, mapping), nil
}
