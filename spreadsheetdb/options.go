package spreadsheetdb

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// Options says what a file cannot say for itself. The zero value reads most files. The fields take what the command's
// flags do.
type Options struct {
	// Format is the name of one of the [Formats]. Empty means what the extension says or, for a reader whose name has none, csv.
	Format string `flag:"input-format" group:"text" help:"Read the source as this <FORMAT>, whatever its name says."`

	// Name is how messages refer to the file, if not by its path.
	Name string

	// Sheets limits the rows to these sheets. `Sheet1=orders` also names a sheet's table. For a file whose one sheet has no
	// name, such as a CSV file, it is the name.
	Sheets []string `flag:"sheet" group:"layout" help:"Read only the sheet <NAME>; NAME=TABLE also names its table."`

	// HeaderRow is the row of the column names, from 1; 0 detects it.
	HeaderRow int

	// HeaderRows takes the place of HeaderRow: `3`, or `3-4` for a header of several rows, which are joined.
	HeaderRows string `name:"header_row" group:"layout" help:"The header is in these <ROWS> of the sheet, such as 3 or 3-4."`

	// Range may leave an end open: `B3:D`, `B3`.
	Range string `group:"layout" help:"Read only these <CELLS>, such as B3:D60; the header is at their top."`

	// Merged is fill or first. Empty fills text down, and refuses a merged number.
	Merged string `group:"layout" enum:"fill,first" help:"Give the value of merged cells to each of them, or only to the first."`

	ShortRows string `group:"layout" enum:"pad,refuse" help:"Take the fields that a line of CSV lacks as empty, or refuse the line."`

	NoHeader bool `group:"layout" help:"Take every row as data, and columns by their position."`

	// Delimiter may be `tab` or `\t`. Empty detects a comma, a semicolon, a tab or a bar.
	Delimiter string `group:"text" help:"The <TEXT> between the fields of CSV, or tab."`

	// Quote is one character, or `none`. Empty means `"`.
	Quote string `name:"enclosure" flag:"quote" group:"text" help:"The <CHARACTER> around a field of CSV, or none."`

	Escape string `group:"text" help:"The <CHARACTER> that makes the next quote, delimiter or line end of CSV plain text."`

	// Encoding is that of text with no byte-order mark. Empty means UTF-8.
	Encoding string `group:"text" help:"The <NAME> of the encoding, such as windows-1252, if the text is not UTF-8."`

	// DateOrder is dmy, mdy or ymd. Empty lets each column's values show it.
	DateOrder string `group:"values" help:"The <ORDER> of the parts in 03/04/2031: dmy, mdy or ymd."`

	// Decimal is `point` or `comma`, or the character. Empty lets each column's values show it.
	Decimal string `group:"values" help:"The decimal <MARK> of numbers that are written as text: point or comma."`

	Null []string `name:"nulls" flag:"null" group:"values" help:"A <WORD> that stands for NULL, such as NA."`

	// LeadingZeros matters only for a column whose type the workbook's `__schema` does not declare.
	LeadingZeros string `group:"values" enum:"drop,refuse" help:"Let 01067 and +49 into a numeric column, or refuse them."`

	// For wins over the options above, which win over those that `__schema` stores.
	For []Override `group:"layout" help:"One option for one sheet or column: <SHEET.COLUMN:OPTION=VALUE>, as in stock.country:null=NA."`

	// Schema is another workbook, whose `__schema` is read as this one's own: with its aliases and its options for reading,
	// and completed from these rows if it is partial. The caller closes it, after this one.
	Schema *Workbook
}

// Override is an option for one sheet or one column. As text it is `SCOPE:OPTION=VALUE`.
type Override struct {
	// Scope is a sheet or its table, `sheet.column`, or `*.column` for that column of every sheet.
	Scope string
	// Option is named as its flag is, without the dashes in front: `header-row`.
	Option, Value string
}

var overridePattern = grid.Pattern(`(?s)^(.+?):([a-z_-]+)(?:=(.*))?$`)

// UnmarshalText reads `orders:header-row=3-4`.
func (o *Override) UnmarshalText(text []byte) error {
	parts := overridePattern().FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf("%q is not SHEET:OPTION=VALUE or SHEET.COLUMN:OPTION=VALUE, as in orders:header-row=3", text)
	}
	*o = Override{Scope: parts[1], Option: parts[2], Value: parts[3]}
	return nil
}

// String spells the override as [Override.UnmarshalText] reads it.
func (o Override) String() string { return o.Scope + ":" + o.Option + "=" + o.Value }

// MarshalText implements [encoding.TextMarshaler].
func (o Override) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Validate reports the options that have no meaning, whatever file they are for.
func (o Options) Validate() error {
	err := o.rules().Check()
	if o.Format != "" && files.FormatNamed(files.Uncompressed(o.Format)) == nil {
		all := files.FormatNames("", func(*format.Format) bool { return true })
		err = errors.Join(err, fmt.Errorf("--input-format is %s, not %q", all, o.Format))
	}
	if o.NoHeader && (o.HeaderRow != 0 || o.HeaderRows != "") {
		err = errors.Join(err, errors.New("--header-row cannot go with --no-header"))
	}
	return err
}

func (o Options) forBook() book.Options {
	options := book.Options{Sheets: o.Sheets, Rules: o.rules()}
	if o.Schema != nil {
		options.Describer = o.Schema.book
	}
	return options
}

// rules returns the options for the whole workbook, and then the overrides.
func (o Options) rules() reading.Rules {
	if o.HeaderRow != 0 && o.HeaderRows == "" {
		o.HeaderRows = strconv.Itoa(o.HeaderRow)
	}
	options := givenOptions(
		"header-row", o.HeaderRows, "range", o.Range, "merged", o.Merged, "short-rows", o.ShortRows,
		"delimiter", o.Delimiter, "quote", o.Quote, "escape", o.Escape, "encoding", o.Encoding,
		"date-order", o.DateOrder, "decimal", o.Decimal, "leading-zeros", o.LeadingZeros)
	if o.NoHeader {
		options = append(options, reading.Option{Name: "no-header"})
	}
	for _, word := range o.Null {
		options = append(options, reading.Option{Name: "null", Value: word})
	}
	var rules reading.Rules
	for _, option := range options {
		rules = append(rules, reading.Rule{Option: option})
	}
	for _, override := range o.For {
		option := reading.Option{Name: strings.ReplaceAll(override.Option, "_", "-"), Value: override.Value}
		rules = append(rules, reading.Rule{Scope: override.Scope, Option: option})
	}
	return rules
}

// givenOptions takes names and values in turns, and returns the options that have a value.
func givenOptions(pairs ...string) []reading.Option {
	var options []reading.Option
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			options = append(options, reading.Option{Name: pair[0], Value: pair[1]})
		}
	}
	return options
}
