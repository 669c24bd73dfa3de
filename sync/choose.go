package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// A database may hold values that its columns' types do not, and another engine
// then needs other types. Most hold none, so the rows are surveyed only after a
// bad cell, or where finding one would be too late.

// maySurvey reports whether there are choices left to make for a target.
func (s *snapshot) maySurvey(engine string) bool {
	return s.choices == nil && s.Source != nil && s.declared != nil && s.own == s.declared && engine != "" && s.declared.Engine != engine &&
		slices.ContainsFunc(s.declared.Tables, func(t schema.Table) bool {
			return slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return convert.MayStray(s.declared.Engine, &c) })
		})
}

// survey makes the choices, and reports whether there were any.
func (s *snapshot) survey(ctx context.Context, filter *reconcile.Filter, options *Options) (bool, error) {
	s.choices = new(convert.Choices)
	about, err := s.aboutRows(ctx)
	if err != nil || !about.Exact {
		return false, err
	}
	options.report(Progress{Doing: "looking for values that do not fit their columns"})
	choices, err := convert.Survey(ctx, s.Source, s.declared, filter)
	if err != nil {
		return false, err
	}
	s.choices = choices
	if s.Source, err = convert.Source(ctx, s.Source, choices.Conversions); err != nil {
		return false, err
	}
	s.declared, err = s.Inspect(ctx)
	s.own = s.declared
	return len(choices.Notes) > 0, err
}

// convertAsLoaded gives the rows the values that a load into another engine chooses
// for them, so that a copy compares equal.
func (s *snapshot) convertAsLoaded(ctx context.Context, engine string, filter *reconcile.Filter) error {
	if s.own == nil || engine == "" || s.own.Engine == engine || !convert.MayChooseValues(s.own.Engine) {
		return nil
	}
	choices, err := convert.Survey(ctx, s.Source, s.own, filter)
	if err == nil {
		s.Source, err = convert.Source(ctx, s.Source, choices.Conversions)
	}
	return err
}

// mustSurveyFirst reports whether a load would be approved, reject rows or narrow a
// column before a bad cell led to the choices.
func mustSurveyFirst(r *reconcile.Result, options *Options) bool {
	return options.Approved != "" || options.Reject != nil || options.Confirm != nil && len(r.Stored.Tables) > 0 || takesBackAChoice(r)
}

// takesBackAChoice reports whether the changes narrow a column that an earlier run may have widened.
func takesBackAChoice(r *reconcile.Result) bool {
	return slices.ContainsFunc(r.Changes, func(change schema.Change) bool {
		modify, ok := change.(schema.ModifyColumn)
		if !ok {
			return false
		}
		narrows := modify.Changed.Has(schema.DataType) && !modify.To.Type.Holds(modify.From.Type)
		return narrows || modify.From.Nullable && !modify.To.Nullable && modify.To.Type.Kind.IsTemporal()
	})
}

// reconsider reports whether an attempt that failed should be made again, with other choices.
func (l *loader) reconsider(ctx context.Context, failure error) (bool, error) {
	if _, partial := errors.AsType[*PartialError](failure); partial || ctx.Err() != nil || l.delivered || l.validating {
		return false, nil //nolint:nilerr // the caller has the failure
	}
	if views, ok := errors.AsType[*viewFailure](failure); ok {
		for name, why := range views.reasons {
			l.leftViews[name] = why
		}
		return true, nil
	}
	_, hasProblems := errors.AsType[*row.Problems](failure)
	if !hasProblems && !errors.Is(failure, dialect.ErrRejected) || !l.source.maySurvey(l.engine) {
		return false, nil
	}
	return l.source.survey(ctx, l.filter, l.options)
}
