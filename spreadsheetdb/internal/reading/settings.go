// Package reading holds the options that say how to read a sheet, each of which may be given for a whole workbook, one
// sheet or one column.
package reading

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// Settings is the options that apply to a sheet or a column, checked.
type Settings struct {
	format.Syntax
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding

	// Header is zero unless its lines were given.
	Header   Lines
	NoHeader bool
	// Range is the part of the sheet to read. A side that is 0 is open.
	Range   grid.Range
	Merged  Merging
	PadRows bool

	// Order and Mark are 0 unless they were given.
	Order, Mark local.Style
	// DropZeros lets a number lose its leading zeros or its plus sign.
	DropZeros bool
}

// Lines is a run of lines, from 1.
type Lines struct{ First, Last int64 }

// Merging says which of some merged cells have their value.
type Merging uint8

// The ways to read merged cells.
const (
	// MergeText fills text down, and refuses a number.
	MergeText Merging = iota
	MergeFill
	MergeFirst
)

// Usual returns the settings where no option is given.
func Usual() Settings { return Settings{Syntax: format.UsualSyntax()} }

// Option is one option, named as its flag is, with its value.
type Option struct{ Name, Value string }

// Needs says which sheets an option has a meaning for.
type Needs uint8

// What an option may need.
const (
	AnyCells Needs = iota // it is the only one that a single column can have
	Rows
	Text
	Delimited
	Spreadsheet
)

type definition struct {
	name  string
	needs Needs
	set   func(s *Settings, value string) error
}

var definitions = []definition{
	{"header-row", Rows, setHeaderRow},
	{"no-header", Rows, setNoHeader},
	{"range", Rows, setRange},
	{"merged", Spreadsheet, func(s *Settings, value string) error {
		return choose(&s.Merged, value, "fill or first", map[string]Merging{"fill": MergeFill, "first": MergeFirst})
	}},
	{"short-rows", Delimited, func(s *Settings, value string) error {
		return choose(&s.PadRows, value, "pad or refuse", map[string]bool{"pad": true, "refuse": false})
	}},
	{"delimiter", Delimited, setDelimiter},
	{"quote", Delimited, func(s *Settings, value string) error { return setCharacter(&s.Quote, value) }},
	{"escape", Delimited, func(s *Settings, value string) error { return setCharacter(&s.Escape, value) }},
	{"encoding", Text, setEncoding},
	{"date-order", AnyCells, func(s *Settings, value string) error { return choose(&s.Order, value, "dmy, mdy or ymd", orders) }},
	{"decimal", AnyCells, func(s *Settings, value string) error { return choose(&s.Mark, value, "point or comma", marks) }},
	{"leading-zeros", AnyCells, func(s *Settings, value string) error {
		return choose(&s.DropZeros, value, "drop or refuse", map[string]bool{"drop": true, "refuse": false})
	}},
	{"null", AnyCells, func(s *Settings, value string) error {
		s.Nulls = append(slices.Clip(s.Nulls), value)
		return nil
	}},
}

var (
	orders = map[string]local.Style{"dmy": local.DayFirst, "mdy": local.MonthFirst, "ymd": local.YearFirst}
	marks  = map[string]local.Style{".": local.Point, "point": local.Point, "dot": local.Point, ",": local.Comma, "comma": local.Comma}
)

// OptionOf returns the option that gives a decimal mark or an order of dates.
func OptionOf(style local.Style) Option {
	switch style {
	case local.Point:
		return Option{"decimal", "point"}
	case local.Comma:
		return Option{"decimal", "comma"}
	case local.MonthFirst:
		return Option{"date-order", "mdy"}
	default:
		return Option{"date-order", "dmy"}
	}
}

func (o Option) definition() (definition, error) {
	var known []string
	for _, d := range definitions {
		if d.name == o.Name {
			return d, nil
		}
		known = append(known, d.name)
	}
	hint := names.Hint(o.Name, known)
	if hint == "" {
		hint = "; they are " + strings.Join(known, ", ")
	}
	return definition{}, fmt.Errorf("%q is not an option for reading%s", o.Name, hint)
}

// Needs returns what the option needs of a sheet.
func (o Option) Needs() Needs {
	d, _ := o.definition()
	return d.needs
}

// Set applies an option.
func (s *Settings) Set(o Option) error {
	d, err := o.definition()
	if err != nil {
		return err
	}
	if err := d.set(s, o.Value); err != nil {
		return fmt.Errorf("%s %w", o.Flag(), err)
	}
	return nil
}

// Flag is the option's name in messages.
func (o Option) Flag() string { return "--" + o.Name }

// check refuses options that do not go together.
func (s *Settings) check() error {
	if s.Escape == s.Quote {
		s.Escape = 0 // a doubled quote is always understood
	}
	isSpecial := func(r rune) bool { return r != 0 && (r == rune(s.Quote) || r == rune(s.Escape)) }
	if strings.ContainsFunc(s.Delimiter, isSpecial) {
		return fmt.Errorf("--delimiter %q cannot hold the quote or the escape", s.Delimiter)
	}
	if s.Range.Bottom > 0 && s.Header.First > s.Range.Bottom {
		return fmt.Errorf("--header-row %d is below --range; both count the sheet's own rows", s.Header.First)
	}
	return nil
}
