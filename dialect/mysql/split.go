package mysql

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// splitter cuts a script into statements as the mysql client does.
type splitter struct {
	lines     *bufio.Reader
	delimiter string
	// backslashes is set while a backslash escapes in quoted text.
	backslashes bool
	// rest is what is left of the current line, whose number is line.
	rest []byte
	line int
	// comment, if set, is given each comment that runs to the end of its line.
	comment func(text string)
}

func newSplitter(r io.Reader) *splitter {
	return &splitter{lines: bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10), delimiter: ";", backslashes: true}
}

// next returns a statement and the line that it starts on, or io.EOF.
func (s *splitter) next() (sql string, start int, err error) {
	var statement []byte
	// closer ends the quote or comment that is open.
	closer, opened := "", 0
	for {
		if len(s.rest) == 0 {
			if s.rest, err = s.lines.ReadBytes('\n'); len(s.rest) == 0 {
				switch {
				case !errors.Is(err, io.EOF):
					return "", s.line, err
				case closer != "":
					return "", opened, fmt.Errorf("a quote or a comment starts here and is not closed with %s", closer)
				case start == 0:
					return "", s.line, io.EOF
				}
				return string(statement), start, nil
			}
			s.line++
			if start == 0 && closer == "" && s.command() {
				continue
			}
		}
		size := 1
		switch rest := s.rest; {
		case len(rest) == 0:
			continue
		case closer != "":
			size, closer = s.through(closer)
		case bytes.HasPrefix(rest, []byte(s.delimiter)):
			s.rest = rest[len(s.delimiter):]
			if start > 0 {
				return string(statement), start, nil
			}
			continue
		case rest[0] == '#' || bytes.HasPrefix(rest, []byte("--")) && (len(rest) == 2 || rest[2] <= ' ' || start == 0):
			size = len(rest)
			if s.comment != nil {
				s.comment(string(rest))
			}
		case bytes.HasPrefix(rest, []byte("/*")) && !bytes.HasPrefix(rest, []byte("/*!")) && !bytes.HasPrefix(rest, []byte("/*M!")):
			size, closer, opened = 2, "*/", s.line
		case rest[0] > ' ':
			if start == 0 {
				start = s.line
			}
			if c := rest[0]; c == '\'' || c == '"' || c == '`' {
				closer, opened = string(c), s.line
			}
		}
		if start > 0 {
			statement = append(statement, s.rest[:size]...)
		}
		s.rest = s.rest[size:]
	}
}

// through returns how much of the line belongs to the open quote or comment, and
// its closer if it is still open. A doubled quote closes and opens again.
func (s *splitter) through(closer string) (int, string) {
	escapes := s.backslashes && (closer == "'" || closer == `"`)
	for i := 0; i < len(s.rest); i++ {
		if c := s.rest[i]; escapes && c == '\\' {
			i++
		} else if c == closer[0] && bytes.HasPrefix(s.rest[i:], []byte(closer)) {
			return i + len(closer), ""
		}
	}
	return len(s.rest), closer
}

// command takes a line that is for the client: DELIMITER, or USE, which needs no delimiter.
func (s *splitter) command() bool {
	fields := strings.Fields(string(s.rest[:min(len(s.rest), 200)]))
	switch {
	case len(fields) >= 2 && strings.EqualFold(fields[0], "DELIMITER"):
		s.delimiter, s.rest = fields[1], nil
		if unquoted := strings.Trim(s.delimiter, `'"`); unquoted != "" {
			s.delimiter = unquoted
		}
		return true
	case len(fields) == 2 && strings.EqualFold(fields[0], "USE") && !strings.Contains(fields[1], s.delimiter):
		s.rest = append(append(s.rest, s.delimiter...), '\n')
	}
	return false
}
