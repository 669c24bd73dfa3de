package postgres

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// piece is a statement without its semicolon or, with no tokens, a psql command.
type piece struct {
	sql    string
	tokens []sqltext.Token
	line   int
}

// lineOf is the line that an error points to.
func (p piece) lineOf(err error) int {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return p.line
	}
	if match := copyContext.FindStringSubmatch(server.Where); match != nil {
		return p.line + strings.Count(p.sql, "\n") + int(number(match[1]))
	}
	characters := []rune(p.sql)
	return p.line + strings.Count(string(characters[:min(int(server.Position), len(characters))]), "\n")
}

// splitter reads a script a statement at a time, so that a dump of any size passes.
type splitter struct {
	file *bufio.Reader
	// ahead is text that has been read and not yet given, and line its number.
	ahead string
	line  int
	ended bool
}

func newSplitter(file io.Reader) *splitter {
	return &splitter{file: bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), 64<<10), line: 1}
}

func (s *splitter) skip(size int) {
	s.line += strings.Count(s.ahead[:size], "\n")
	s.ahead = s.ahead[size:]
}

// window returns whole lines of at least a size, or all that is left.
func (s *splitter) window(size int) (string, error) {
	if len(s.ahead) < size && !s.ended {
		text := []byte(s.ahead)
		for len(text) < size && !s.ended {
			line, err := s.file.ReadBytes('\n')
			if text, s.ended = append(text, line...), errors.Is(err, io.EOF); err != nil && !s.ended {
				return "", err
			}
		}
		s.ahead = string(text)
	}
	from := min(size, len(s.ahead)+1) - 1
	if end := strings.IndexByte(s.ahead[from:], '\n'); end >= 0 {
		return s.ahead[:from+end+1], nil
	}
	return s.ahead, nil
}

// next returns io.EOF at the end. The window doubles until it holds a statement,
// which keeps the work in proportion to the file.
func (s *splitter) next() (piece, error) {
	for size := 256; ; size *= 2 {
		text, err := s.window(size)
		if err != nil {
			return piece{line: s.line}, err
		}
		last := s.ended && len(text) == len(s.ahead)
		tokens, unclosed := sqltext.Tokenize(schema.Postgres, text)
		for len(tokens) > 0 && tokens[0].Is(";") {
			tokens = tokens[1:]
		}
		if len(tokens) == 0 {
			if last && unclosed == nil {
				return piece{}, io.EOF
			} else if last {
				return piece{line: s.line}, unclosed
			}
			continue
		}
		start := tokens[0].Start
		p := piece{line: s.line + strings.Count(text[:start], "\n")}
		switch end := statementEnd(tokens); {
		case tokens[0].Is(`\`):
			p.sql, _, _ = strings.Cut(text[start:], "\n")
			s.skip(start + len(p.sql))
			return p, nil
		case end >= 0:
			p.sql = sqltext.Span(text, tokens[:end])
			s.skip(tokens[end].End())
		case !last:
			continue
		case unclosed != nil:
			return p, unclosed
		default:
			p.sql = sqltext.Span(text, tokens)
			s.skip(len(text))
		}
		p.tokens = tokenize(p.sql)
		return p, nil
	}
}

// copyData is the lines after COPY ... FROM stdin, up to `\.`.
type copyData struct {
	*splitter
	pending []byte
	// inLine is set while a line longer than the buffer is being given.
	inLine, done bool
	err          error
}

func (s *splitter) data() *copyData {
	s.skip(strings.IndexByte(s.ahead, '\n') + 1)
	return &copyData{splitter: s}
}

func (d *copyData) Read(to []byte) (n int, err error) {
	for n < len(to) && !d.done {
		if len(d.pending) == 0 {
			if d.err = d.nextLine(); d.err != nil {
				return n, d.err
			}
		}
		copied := copy(to[n:], d.pending)
		n, d.pending = n+copied, d.pending[copied:]
	}
	if d.done {
		return n, io.EOF
	}
	return n, nil
}

func (d *copyData) nextLine() (err error) {
	end := strings.IndexByte(d.ahead, '\n')
	if d.ahead != "" {
		if end < 0 {
			end = len(d.ahead) - 1
		}
		d.pending, d.ahead = []byte(d.ahead[:end+1]), d.ahead[end+1:]
	} else if d.pending, err = d.file.ReadSlice('\n'); errors.Is(err, io.EOF) && len(d.pending) == 0 {
		return errors.New(`the rows of COPY do not end with \. as they must; is the file cut short?`)
	} else if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	d.done = !d.inLine && string(bytes.TrimRight(d.pending, "\r\n")) == `\.`
	if d.inLine = !bytes.HasSuffix(d.pending, []byte("\n")); !d.inLine {
		d.line++
	}
	if d.done {
		d.pending = nil
	}
	return nil
}
