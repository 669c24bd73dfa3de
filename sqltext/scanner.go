package sqltext

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Scanner cuts a script into statements, as the engine's own client does. It holds little more than one statement, so a dump of any
// size passes.
type Scanner struct {
	// Lexicon is the scanner's own copy. It may be changed between statements, as when a script turns backslash escapes off.
	Lexicon Lexicon
	// OnComment, if set, is given each comment.
	OnComment func(text string)

	file *bufio.Reader
	// text holds the whole lines that have been read and not yet used, and line the number of the first.
	text      string
	line      int
	ended     bool
	delimiter string
}

// Statement is a piece of a script.
type Statement struct {
	// SQL runs from the first token through the last before the delimiter.
	SQL string
	// Line is where it starts. With an error, it is where the fault is.
	Line int
	// IsCommand marks a line that starts with the [Lexicon.CommandPrefix].
	IsCommand bool
}

// readSize is the least that a scanner reads at a time.
const readSize = 64 << 10

// NewScanner reads a script in UTF-8, or in the encoding that its byte order mark names.
func (l *Lexicon) NewScanner(script io.Reader) *Scanner {
	decoded := transform.NewReader(script, unicode.BOMOverride(transform.Nop))
	return &Scanner{Lexicon: *l, file: bufio.NewReader(decoded), line: 1, delimiter: ";"}
}

// Next returns the next statement, or io.EOF. The last one needs no delimiter.
func (s *Scanner) Next() (Statement, error) {
	for {
		if err := s.skipToStatement(); err != nil {
			return Statement{Line: s.line}, err
		}
		if prefix := s.Lexicon.CommandPrefix; prefix != "" && strings.HasPrefix(s.text, prefix) {
			return s.takeLine(true), nil
		}
		if !s.Lexicon.DelimiterCommand {
			return s.statement()
		}
		switch words := s.firstWords(); {
		case len(words) >= 2 && strings.EqualFold(words[0], "DELIMITER"):
			s.delimiter = words[1]
			if unquoted := strings.Trim(words[1], `'"`); unquoted != "" {
				s.delimiter = unquoted
			}
			s.takeLine(false)
		case len(words) == 2 && strings.EqualFold(words[0], "USE") && !strings.Contains(words[1], s.delimiter):
			return s.takeLine(false), nil
		default:
			return s.statement()
		}
	}
}

// Line is the line that the scanner has reached: that of a comment between statements, or of the start of the current statement.
func (s *Scanner) Line() int { return s.line }

func (s *Scanner) firstWords() []string {
	const longestCommand = 200
	line, _, _ := strings.Cut(s.text[:min(len(s.text), longestCommand)], "\n")
	return strings.Fields(line)
}

func (s *Scanner) takeLine(isCommand bool) Statement {
	line, _, _ := strings.Cut(s.text, "\n")
	s.skip(len(line))
	return Statement{SQL: strings.TrimSpace(line), Line: s.line, IsCommand: isCommand}
}

// skipToStatement passes over spaces, comments and empty statements.
func (s *Scanner) skipToStatement() error {
	for {
		switch {
		case s.text == "" && s.ended:
			return io.EOF
		case s.text == "":
			if err := s.readMore(); err != nil {
				return err
			}
		case isSpace(s.text[0]):
			s.skip(1)
		case strings.HasPrefix(s.text, s.delimiter):
			s.skip(len(s.delimiter))
		case strings.HasPrefix(s.text, "--"): // here it is a comment even with no space after it
			s.skipComment(s.Lexicon.lineCommentSize(s.text))
		default:
			token, err := s.token(0)
			if err != nil || token.Kind != 0 {
				return err
			}
			s.skipComment(len(token.Text))
		}
	}
}

func (s *Scanner) skipComment(size int) {
	s.noteComment(s.text[:size])
	s.skip(size)
}

func (s *Scanner) noteComment(text string) {
	if s.OnComment != nil {
		s.OnComment(text)
	}
}

// statement takes the statement that the text starts with.
func (s *Scanner) statement() (Statement, error) {
	var tracker bodyTracker
	if s.delimiter == ";" {
		tracker.bodies = s.Lexicon.Bodies
	}
	// at is the place in the text, and end that of the last token.
	var at, end int
	take := func(through int) (Statement, error) {
		statement := Statement{SQL: s.text[:end], Line: s.line}
		s.skip(through)
		return statement, nil
	}
	for {
		switch {
		case at == len(s.text) && s.ended:
			return take(at)
		case at == len(s.text):
			if err := s.readMore(); err != nil {
				return Statement{Line: s.line}, err
			}
			continue
		case isSpace(s.text[at]):
			at++
			continue
		case s.text[at] == s.delimiter[0] && strings.HasPrefix(s.text[at:], s.delimiter) && tracker.mayEnd():
			return take(at + len(s.delimiter))
		}
		token, err := s.token(at)
		if err != nil {
			return Statement{Line: s.line + strings.Count(s.text[:at], "\n")}, err
		}
		at = token.End()
		if token.Kind == 0 {
			s.noteComment(token.Text)
			continue
		}
		end = at
		if tracker.bodies != 0 {
			tracker.add(token)
		}
	}
}

// token returns the token or comment at a place in the text, and reads as far as its end.
func (s *Scanner) token(at int) (Token, error) {
	token, size := s.Lexicon.scan(s.text[at:])
	for size < 0 {
		if s.ended {
			return Token{}, errNotClosed
		}
		if err := s.readMore(); err != nil {
			return Token{}, err
		}
		token, size = s.Lexicon.scan(s.text[at:])
	}
	if s.delimiter != ";" && token.Kind != 0 && token.Kind != String && token.Kind != Identifier {
		// A chosen delimiter can start inside a word, as in END$$.
		reach := min(at+size+len(s.delimiter)-1, len(s.text))
		if inside := strings.Index(s.text[at+1:reach], s.delimiter); inside >= 0 {
			size = inside + 1
		}
	}
	token.Start = at
	token.Text = s.text[at : at+size]
	return token, nil
}

// readMore at least doubles the text, so that a long token is scanned only a few times.
func (s *Scanner) readMore() error {
	var text strings.Builder
	wanted := len(s.text) + max(len(s.text), readSize)
	if s.line > 1 { // most files end within the first read
		text.Grow(wanted + readSize/8)
	}
	text.WriteString(s.text)
	for !s.ended {
		line, err := s.file.ReadSlice('\n')
		text.Write(line)
		s.ended = errors.Is(err, io.EOF)
		if err != nil && !s.ended && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if err == nil && text.Len() >= wanted {
			break
		}
	}
	s.text = text.String()
	return nil
}

func (s *Scanner) skip(size int) {
	s.line += strings.Count(s.text[:size], "\n")
	s.text = s.text[size:]
}

// Data is the lines that follow COPY ... FROM stdin, up to the one that is \. alone.
type Data struct {
	scanner *Scanner
	// pending is what is left of the current line.
	pending string
	err     error
}

// Data starts to read the rows of the statement that Next has just returned. Read them all before the next statement.
func (s *Scanner) Data() *Data {
	_, rest, _ := strings.Cut(s.text, "\n")
	s.skip(len(s.text) - len(rest))
	return &Data{scanner: s}
}

func (d *Data) Read(to []byte) (n int, err error) {
	for n < len(to) && d.err == nil {
		if d.pending == "" {
			d.pending, d.err = d.scanner.dataLine()
		}
		copied := copy(to[n:], d.pending)
		d.pending = d.pending[copied:]
		n += copied
	}
	return n, d.err
}

// Err returns why the rows could not all be read, for when the reader's user has put that in other words.
func (d *Data) Err() error {
	if errors.Is(d.err, io.EOF) {
		return nil
	}
	return d.err
}

func (s *Scanner) dataLine() (string, error) {
	if s.text == "" {
		if err := s.readMore(); err != nil {
			return "", err
		}
	}
	if s.text == "" {
		return "", errors.New(`the rows of COPY do not end with \. as they must; is the file cut short?`)
	}
	_, rest, _ := strings.Cut(s.text, "\n")
	line := s.text[:len(s.text)-len(rest)]
	s.skip(len(line))
	if line[0] == '\\' && strings.TrimRight(line, "\r\n") == `\.` {
		return "", io.EOF
	}
	return line, nil
}
