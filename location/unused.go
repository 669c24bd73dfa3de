package location

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/settings"
)

// RefuseUnused refuses the options that opening the sources would ignore. The
// others are places that are opened with those that are not about workbooks.
func (o Options) RefuseUnused(sources, others []Place) error {
	if len(sources) == 0 {
		return nil
	}
	all := slices.Concat(sources, others)
	mayBe := func(wanted kind) func(Place) bool {
		return func(p Place) bool {
			return p.kind(o) == wanted || p.kind(Options{}) == unknown || wanted == script && p.IsSQL(o)
		}
	}
	var problems []error
	refuse := func(flag, purpose string, places []Place, uses func(Place) bool) {
		if !slices.ContainsFunc(places, uses) {
			problems = append(problems, fmt.Errorf("--%s is for %s, which %s is not; leave it out", flag, purpose, sources[0]))
		}
	}
	for _, option := range settings.Options(o.Workbook) {
		isForAny := option.Name == "nulls" || option.Name == "format" && o.Workbook.Format == sqlFormat
		if option.IsSet() && option.Help != "" && !isForAny {
			refuse(option.Flag, "a workbook", sources, mayBe(workbook))
		}
	}
	if o.Scratch != "" {
		refuse("scratch", "SQL", all, mayBe(script))
	}
	if o.SQLDialect != "" {
		refuse("sql-dialect", "SQL", all, mayBe(script))
	}
	if o.StallTimeout != 0 {
		refuse("stall-timeout", "a remote file", all, func(p Place) bool { return p.Remote != nil })
	}
	if len(o.Headers) > 0 {
		refuse("http-header", "an https source", sources, func(p Place) bool { return p.Remote != nil && p.Remote.IsWeb() })
	}
	return errors.Join(problems...)
}
