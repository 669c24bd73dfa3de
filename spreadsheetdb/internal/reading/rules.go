package reading

import (
	"errors"
	"slices"

	"github.com/schemactl/schemactl/base/names"
)

// Rule is an option with what it is for.
type Rule struct {
	// Scope is "" for the whole workbook, a sheet or its table, `sheet.column`, or `*.column`.
	Scope string
	Option
}

// Rules holds options in the order in which they apply, so that a later one wins.
type Rules []Rule

// Names reports whether the rule names a sheet, given the names that the sheet goes by. With a column, it reports
// whether the rule names that column of the sheet.
func (r Rule) Names(sheet []string, column string) bool {
	if column != "" {
		column = "." + names.Fold(column)
	}
	scope := names.Fold(r.Scope)
	return scope == "*"+column || slices.ContainsFunc(sheet, func(name string) bool { return scope == names.Fold(name)+column })
}

// For returns the settings of a sheet or, unless that is "", of one of its columns.
func (rules Rules) For(sheet []string, column string) (Settings, error) {
	s := Usual()
	var err error
	for _, r := range rules {
		if r.Scope == "" || r.Names(sheet, "") || column != "" && r.Names(sheet, column) {
			err = errors.Join(err, s.Set(r.Option))
		}
	}
	return s, errors.Join(err, s.check())
}

// Check reports the values that have no meaning.
func (rules Rules) Check() error {
	_, err := rules.For(nil, "")
	for _, r := range rules {
		if r.Scope != "" && r.Scope != "*" {
			err = errors.Join(err, new(Usual()).Set(r.Option))
		}
	}
	return err
}
