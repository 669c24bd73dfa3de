package reading

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// The errors in this file follow the name of their option.

func choose[T any](setting *T, value, choices string, meanings map[string]T) error {
	meaning, known := meanings[names.Fold(value)]
	if !known {
		return fmt.Errorf("is %s, not %q", choices, value)
	}
	*setting = meaning
	return nil
}

func setHeaderRow(s *Settings, value string) error {
	const mostRows = 40
	from, to, isRun := strings.Cut(value, "-")
	if !isRun {
		to = from
	}
	first, firstErr := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
	last, lastErr := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
	if firstErr != nil || lastErr != nil || first < 1 || last < first || last-first >= mostRows {
		return fmt.Errorf("is a row counted from 1, such as 3, or a run of up to %d, such as 3-4, not %q", mostRows, value)
	}
	s.Header = Lines{first, last}
	s.NoHeader = false
	return nil
}

func setNoHeader(s *Settings, value string) error {
	err := choose(&s.NoHeader, value, "true or false", map[string]bool{"": true, "true": true, "yes": true, "false": false, "no": false})
	if s.NoHeader {
		s.Header = Lines{}
	}
	return err
}

var rangePattern = grid.Pattern(`^([A-Z]{0,3})([1-9]\d{0,14})?(?::([A-Z]{0,3})([1-9]\d{0,14})?)?$`)

func setRange(s *Settings, value string) error {
	var area grid.Range
	if parts := rangePattern().FindStringSubmatch(strings.ToUpper(strings.ReplaceAll(value, "$", ""))); parts != nil {
		area.Left = grid.ColumnNumber(parts[1])
		area.Right = grid.ColumnNumber(parts[3])
		area.Top, _ = strconv.ParseInt(parts[2], 10, 64) // it is 0 if there are no digits
		area.Bottom, _ = strconv.ParseInt(parts[4], 10, 64)
	}
	backwards := area.Left > cmp.Or(area.Right, grid.MaxColumns) || area.Top > cmp.Or(area.Bottom, area.Top)
	if area == (grid.Range{}) || backwards {
		return fmt.Errorf("is a block such as B3:D60, or B3:D or B3 for one with an open end, not %q", value)
	}
	s.Range = area
	return nil
}

// Delimiter returns the text that the value of an option stands for.
func Delimiter(value string) (string, error) {
	if !utf8.ValidString(value) || strings.ContainsAny(value, "\r\n") {
		return "", fmt.Errorf("%q cannot hold a line end", value)
	}
	named := map[string]string{`\t`: "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
	return cmp.Or(named[strings.ToLower(value)], value), nil
}

func setDelimiter(s *Settings, value string) (err error) {
	s.Delimiter, err = Delimiter(value)
	return err
}

func setCharacter(setting *byte, value string) error {
	switch {
	case strings.EqualFold(value, "none"):
		*setting = 0
	case len(value) != 1 || value[0] <= ' ' || value[0] >= utf8.RuneSelf:
		return fmt.Errorf("is one ASCII character or none, not %q", value)
	default:
		*setting = value[0]
	}
	return nil
}

func setEncoding(s *Settings, name string) error {
	found, err := htmlindex.Get(name)
	// Browsers lack the DOS code pages, and take ISO 8859-1 for Windows-1252.
	if registered, _ := ianaindex.IANA.Encoding(name); err != nil || registered == charmap.ISO8859_1 {
		found = registered
	}
	switch found {
	case nil:
		return errors.New(strconv.Quote(name) + " is not known; use a name such as windows-1252, shift_jis or utf-16le")
	case unicode.UTF8: // its decoder would hide invalid bytes
		s.Encoding = nil
	default:
		s.Encoding = found
	}
	return nil
}
