package spreadsheetdb

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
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
	HeaderRow int `group:"layout" help:"The header is in row <N>."`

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
}

// Validate reports the options that have no meaning, whatever file they are for.
func (o Options) Validate() error {
	_, err := o.check()
	return err
}

// settings is Options, checked.
type settings struct {
	Options
	syntax   format.Syntax
	encoding encoding.Encoding
	// order and mark are 0 unless they were given.
	order, mark local.Style
}

func (o Options) check() (*settings, error) {
	s := &settings{Options: o}
	var errs [7]error
	s.order, errs[0] = pick("--date-order", o.DateOrder, "dmy, mdy or ymd",
		map[string]local.Style{"dmy": local.DayFirst, "mdy": local.MonthFirst, "ymd": local.YearFirst})
	s.mark, errs[1] = pick("--decimal", o.Decimal, "point or comma",
		map[string]local.Style{".": local.Point, "point": local.Point, "dot": local.Point, ",": local.Comma, "comma": local.Comma})
	s.encoding, errs[2] = lookUpEncoding(o.Encoding)
	s.syntax.Quote, errs[3] = character("--quote", o.Quote, '"')
	s.syntax.Escape, errs[4] = character("--escape", o.Escape, 0)
	if s.syntax.Escape == s.syntax.Quote {
		s.syntax.Escape = 0 // a doubled quote is always understood
	}
	s.syntax.Nulls, s.syntax.Delimiter = o.Null, o.Delimiter
	if named, ok := map[string]string{`\t`: "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}[strings.ToLower(o.Delimiter)]; ok {
		s.syntax.Delimiter = named
	}
	if d := s.syntax.Delimiter; !utf8.ValidString(d) || strings.ContainsAny(d, "\r\n") ||
		strings.ContainsFunc(d, func(r rune) bool { return r != 0 && (r == rune(s.syntax.Quote) || r == rune(s.syntax.Escape)) }) {
		errs[5] = fmt.Errorf("--delimiter %q cannot hold a line end, the quote or the escape", d)
	}
	if o.HeaderRow < 0 || o.HeaderRow > 0 && o.NoHeader {
		errs[6] = errors.New("--header-row counts from 1, and cannot go with --no-header")
	}
	return s, errors.Join(errs[:]...)
}

func pick(flag, given, choices string, meanings map[string]local.Style) (local.Style, error) {
	meaning, known := meanings[names.Fold(given)]
	if !known && given != "" {
		return 0, fmt.Errorf("%s is %s, not %q", flag, choices, given)
	}
	return meaning, nil
}

func character(flag, given string, usual byte) (byte, error) {
	switch {
	case given == "":
		return usual, nil
	case strings.EqualFold(given, "none"):
		return 0, nil
	case len(given) > 1 || given[0] <= ' ' || given[0] >= utf8.RuneSelf:
		return 0, fmt.Errorf("%s is one ASCII character or none, not %q", flag, given)
	default:
		return given[0], nil
	}
}

// lookUpEncoding returns nil for UTF-8, whose decoder would hide invalid bytes.
func lookUpEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(name)
	if err != nil { // browsers lack the DOS code pages
		found, _ = ianaindex.IANA.Encoding(name)
	}
	switch {
	case name == "" || found == unicode.UTF8:
		return nil, nil
	case found == nil:
		return nil, fmt.Errorf("--encoding %q is not known; use a name such as windows-1252, shift_jis or utf-16le", name)
	default:
		return found, nil
	}
}
