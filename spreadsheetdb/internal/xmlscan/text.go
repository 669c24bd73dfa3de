package xmlscan

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// AppendText appends the characters of a Text token.
func (s *Scanner) AppendText(to []byte) []byte {
	if len(to)+len(s.text) > grid.MaxCell {
		s.Fail(grid.ErrTooLong)
		return to
	}
	return s.decode(to, s.text, !s.verbatim)
}

// AppendContent appends all the text from a Start to its End.
func (s *Scanner) AppendContent(to []byte) []byte {
	for depth := s.Depth; s.Within(depth); {
		if s.Kind == Text {
			to = s.AppendText(to)
		}
	}
	return to
}

// Decode appends the characters that a piece of the document stands for.
func (s *Scanner) Decode(to, raw []byte) []byte { return s.decode(to, raw, true) }

func (s *Scanner) decode(to, raw []byte, references bool) []byte {
	if !utf8.Valid(raw) {
		s.malformed("is not valid UTF-8")
		return to
	}
	for references {
		at := bytes.IndexByte(raw, '&')
		if at < 0 {
			break
		}
		reference, rest, closed := bytes.Cut(raw[at+1:], []byte{';'})
		r, known := character(reference)
		if !closed || !known {
			s.malformed("has an unknown character reference")
			return to
		}
		to = utf8.AppendRune(appendLines(to, raw[:at]), r)
		raw = rest
	}
	return appendLines(to, raw)
}

// appendLines makes every line end a line feed, as XML requires.
func appendLines(to, raw []byte) []byte {
	for {
		at := bytes.IndexByte(raw, '\r')
		if at < 0 {
			return append(to, raw...)
		}
		to = append(append(to, raw[:at]...), '\n')
		raw = bytes.TrimPrefix(raw[at+1:], []byte{'\n'})
	}
}

func character(reference []byte) (rune, bool) {
	switch string(reference) {
	case "amp":
		return '&', true
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "quot":
		return '"', true
	case "apos":
		return '\'', true
	}
	digits, numeric := bytes.CutPrefix(reference, []byte{'#'})
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte{'x'}); ok {
		digits = hex
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	return rune(code), numeric && err == nil && utf8.ValidRune(rune(code))
}

// Number reads a whole number of up to nine digits, such as an index or a count.
func Number(digits []byte) (int, bool) {
	n := 0
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, len(digits) > 0 && len(digits) <= 9
}
