// Package xmlscan is a streaming XML tokenizer that allocates nothing per
// token, for the parts of a spreadsheet. It knows names without their prefixes,
// reads only UTF-8, and refuses a DOCTYPE, so no entity can be defined.
package xmlscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Kind is the sort of a token.
type Kind uint8

// The kinds of token. An empty element gives a Start and then an End.
const (
	Start Kind = iota + 1
	End
	Text
)

const bufferSize = 128 << 10

// Attribute is a name without its prefix, and a value that still has its
// character references.
type Attribute struct{ Name, Value []byte }

// Scanner reads one document. Its slices last until the next token.
type Scanner struct {
	Kind       Kind
	Name       []byte
	Attributes []Attribute
	// Depth counts the open elements, with that of a Start.
	Depth int

	source io.Reader
	buffer []byte
	// rest is the end of buffer that has not been scanned.
	rest            []byte
	text            []byte
	empty, verbatim bool
	ended           bool
	err             error
}

// New returns a scanner for a document of about size bytes.
func New(source io.Reader, size int64) *Scanner {
	return &Scanner{source: source, buffer: make([]byte, min(max(size, 0)+1, bufferSize))}
}

// Over returns a scanner for XML that is in memory.
func Over(xml []byte) *Scanner { return &Scanner{rest: xml, ended: true} }

// Remaining is the number of bytes after the token, in a scanner from [Over].
func (s *Scanner) Remaining() int { return len(s.rest) }

// Err is the error that ended the scan, or nil at a clean end.
func (s *Scanner) Err() error { return s.err }

// Fail ends the scan with an error, unless it has one.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Scanner) malformed(what string) {
	s.Fail(fmt.Errorf("the workbook is damaged: its XML %s", what))
}

// Is reports whether the token is the start of an element with this name.
func (s *Scanner) Is(name string) bool { return s.Kind == Start && string(s.Name) == name }

// Pending returns some of the bytes after the token, for a caller that can
// [Scanner.Skip] whole elements in them faster than by tokens.
func (s *Scanner) Pending() []byte {
	if s.empty {
		return nil
	}
	return s.rest
}

// Skip passes over n of the pending bytes.
func (s *Scanner) Skip(n int) { s.rest = s.rest[n:] }

// Within moves to the next token inside the element at a depth. It reports
// false at the element's end.
func (s *Scanner) Within(depth int) bool { return s.Next() && s.Depth >= depth }

// SkipElement moves from a Start to its End.
func (s *Scanner) SkipElement() {
	for depth := s.Depth; s.Within(depth); {
		continue
	}
}

// Next moves to the next token, and reports whether there is one.
func (s *Scanner) Next() bool {
	if s.empty {
		s.empty = false
		s.Kind = End
		s.Depth--
		return s.err == nil
	}
	for s.err == nil {
		s.Kind = 0
		if size := s.token(s.rest); size == 0 {
			if !s.fill() {
				return false
			}
		} else {
			s.rest = s.rest[size:]
			if s.Kind != 0 {
				return s.err == nil
			}
		}
	}
	return false
}

// fill reads more, and reports whether there may be another token.
func (s *Scanner) fill() bool {
	switch {
	case s.ended:
		if s.Depth != 0 || bytes.IndexByte(s.rest, '<') >= 0 {
			s.malformed("ends too soon")
		}
		return false
	case len(s.rest) > grid.MaxCell:
		s.Fail(grid.ErrTooLong)
		return false
	case len(s.rest) > len(s.buffer)/2:
		s.buffer = make([]byte, min(2*len(s.buffer), grid.MaxCell+1))
	}
	size := copy(s.buffer, s.rest)
	for size < len(s.buffer) && !s.ended {
		n, err := s.source.Read(s.buffer[size:])
		if size, s.ended = size+n, err != nil; s.ended && !errors.Is(err, io.EOF) {
			s.Fail(err)
		}
	}
	s.rest = s.buffer[:size]
	return s.err == nil
}

// token scans the start of data, and returns its size, or 0 if data ends within
// it. A comment or an instruction leaves Kind at 0.
func (s *Scanner) token(data []byte) int {
	switch {
	case len(data) < 2:
		return 0
	case data[0] != '<':
		size := bytes.IndexByte(data, '<')
		if size < 0 {
			return 0
		}
		if s.Depth > 0 {
			s.Kind = Text
			s.text = data[:size]
			s.verbatim = false
		} else if data[0] >= 0xFE {
			s.Fail(errors.New("the workbook's XML is in UTF-16; save it again from a spreadsheet"))
		}
		return size
	case data[1] == '/':
		return s.endTag(data)
	case data[1] == '?':
		return through(data, "<?", "?>")
	case data[1] != '!':
		return s.startTag(data)
	case bytes.HasPrefix(data, []byte("<!--")):
		return through(data, "<!--", "-->")
	case bytes.HasPrefix(data, []byte(cdata)):
		size := through(data, cdata, "]]>")
		if size > 0 {
			s.Kind = Text
			s.text = data[len(cdata) : size-len("]]>")]
			s.verbatim = true
		}
		return size
	case len(data) >= len(cdata):
		s.malformed("has a DOCTYPE, which no spreadsheet writes")
	}
	return 0
}

const cdata = "<![CDATA["

// through is the size of what data starts with, whose two ends share no byte.
func through(data []byte, start, end string) int {
	if at := bytes.Index(data[len(start):], []byte(end)); at >= 0 {
		return len(start) + at + len(end)
	}
	return 0
}

// endsName marks the bytes that end a name or its prefix. It is never written to.
var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true, '=': true, ':': true}

func name(data []byte, at int) (local []byte, end int) {
	for start := at; at < len(data); at++ {
		if c := data[at]; endsName[c] {
			if c != ':' {
				return data[start:at], at
			}
			start = at + 1
		}
	}
	return nil, at
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' {
		at++
	}
	return at
}

func (s *Scanner) endTag(data []byte) int {
	local, at := name(data, 2)
	if at = skipSpace(data, at); at == len(data) {
		return 0
	}
	if data[at] != '>' || s.Depth == 0 {
		s.malformed("has a broken end tag")
	}
	s.Kind = End
	s.Name = local
	s.Depth--
	return at + 1
}

func (s *Scanner) startTag(data []byte) int {
	local, at := name(data, 1)
	attributes := s.Attributes[:0]
	for {
		if at = skipSpace(data, at); at == len(data) || data[at] == '/' && at+1 == len(data) {
			return 0
		}
		if data[at] == '>' || data[at] == '/' && data[at+1] == '>' {
			break
		}
		var key []byte
		key, at = name(data, at)
		equals := skipSpace(data, at)
		if at = skipSpace(data, min(equals+1, len(data))); at == len(data) {
			return 0
		}
		if data[equals] != '=' || data[at] != '"' && data[at] != '\'' || len(attributes) == maxAttributes {
			s.malformed("has a broken attribute")
			return 0
		}
		size := bytes.IndexByte(data[at+1:], data[at])
		if size < 0 {
			return 0
		}
		attributes = append(attributes, Attribute{key, data[at+1 : at+1+size]})
		at += size + 2
	}
	s.Kind = Start
	s.Name = local
	s.Attributes = attributes
	s.Depth++
	if s.empty = data[at] == '/'; s.empty {
		at++
	}
	return at + 1
}

const maxAttributes = 1000

// Raw returns the value of an attribute as it is written, or nil.
func (s *Scanner) Raw(name string) []byte {
	if at := slices.IndexFunc(s.Attributes, func(a Attribute) bool { return string(a.Name) == name }); at >= 0 {
		return s.Attributes[at].Value
	}
	return nil
}

// Attribute returns the value of an attribute, or "".
func (s *Scanner) Attribute(name string) string { return string(s.Decode(nil, s.Raw(name))) }

// Explain puts a place before the error that ended the scan.
func (s *Scanner) Explain(place string) { s.err = fmt.Errorf("%s: %w", place, s.err) }
