package csv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// errShort means that the text at hand ends within a record.
var errShort = errors.New("more text is needed")

type parser struct {
	Syntax
	// stops marks the bytes that may end a field without quotes.
	stops [256]bool
	// rest is the text not yet parsed; final says that no more follows it.
	rest  string
	final bool
	// line counts the line ends before rest.
	line  int64
	cells []row.Value
	texts grid.Texts
	plain []byte
}

func newParser(syntax Syntax) *parser {
	p := &parser{Syntax: syntax}
	p.stops['\n'], p.stops['\r'], p.stops[p.Delimiter[0]] = true, true, true
	if p.Escape != 0 {
		p.stops[p.Escape] = true
	}
	return p
}

// record parses the next record into cells, and returns the line it starts on.
func (p *parser) record() (int64, error) {
	for {
		if p.rest == "" && p.final {
			return 0, io.EOF
		}
		line := p.line + 1
		if err := p.fields(); err != nil || line > 1 || !p.announced {
			return line, err
		}
	}
}

func (p *parser) fields() error {
	s := p.rest
	at := 0
	cells := p.cells[:0]
	delimiter := p.Delimiter[0]
	delimiters := uint64(delimiter) * eachByte
	simple := len(p.Delimiter) == 1 && !p.padded && p.Escape == 0
	inner := int64(0) // line ends within fields
	for {
		start := at
		// Eight bytes at a time, the end of a short field is found with no branch that is hard to predict.
		for simple && at+8 <= len(s) {
			if found := mayStop(s[at:at+8], delimiters); found != 0 {
				at += bits.TrailingZeros64(found) / 8
				break
			}
			at += 8
		}
		for at < len(s) && !p.stops[s[at]] {
			at++
		}
		var cell row.Value
		if !simple || start < len(s) && s[start] == p.Quote {
			var err error
			if cell, at, err = p.field(s, start, p.line+inner+1); err != nil {
				return err
			}
			inner += countLines(s[start:at])
		} else if at > start {
			cell = row.NewText(s[start:at])
		}
		cells = append(cells, cell)
		if at < len(s) && s[at] == delimiter {
			at += len(p.Delimiter)
			if len(cells) == grid.MaxColumns {
				return fmt.Errorf("line %d: %w", p.line+1, grid.ErrTooWide)
			}
			continue
		}
		p.cells = cells
		if at+1 >= len(s) && !p.final {
			return errShort // a line feed may yet follow a carriage return
		}
		if at+1 < len(s) && s[at] == '\r' && s[at+1] == '\n' {
			at++
		}
		p.rest = s[min(at+1, len(s)):]
		p.line = p.line + inner + 1
		return nil
	}
}

const eachByte = 0x0101010101010101

// mayStop sets the top bit of the first of eight bytes that is the delimiter or no higher than a carriage return.
func mayStop(text string, delimiters uint64) uint64 {
	word := binary.LittleEndian.Uint64([]byte(text))
	others := word ^ delimiters
	return ((others-eachByte)&^others | (word-('\r'+1)*eachByte)&^word) & (0x80 * eachByte)
}

func countLines(text string) (lines int64) {
	lines = int64(strings.Count(text, "\n"))
	if returns := strings.Count(text, "\r"); returns > 0 {
		lines += int64(returns - strings.Count(text, "\r\n"))
	}
	return lines
}

// field parses any field, and returns the position of the delimiter, line end
// or end of text after it.
func (p *parser) field(s string, at int, line int64) (row.Value, int, error) {
	for p.padded && at < len(s) && s[at] == ' ' {
		at++
	}
	if at < len(s) && s[at] == p.Quote && p.Quote != 0 {
		return p.quoted(s, at+1, line)
	}
	start := at
	for at < len(s) && (!p.stops[s[at]] || !p.ends(s, at)) {
		if s[at] == p.Escape && p.Escape != 0 && at+1 < len(s) {
			at++
		}
		at++
	}
	return p.cell(s[start:at], false), at, nil
}

func (p *parser) ends(s string, at int) bool {
	return at == len(s) || s[at] == '\n' || s[at] == '\r' || strings.HasPrefix(s[at:], p.Delimiter)
}

func (p *parser) quoted(s string, start int, line int64) (row.Value, int, error) {
	at := start
	for {
		if p.Escape == 0 {
			next := strings.IndexByte(s[at:], p.Quote)
			at += next
			if next < 0 {
				at = len(s)
			}
		}
		for ; at < len(s) && s[at] != p.Quote; at++ {
			if s[at] == p.Escape {
				at++
			}
		}
		if at+1 >= len(s) || s[at+1] != p.Quote {
			break
		}
		at += 2
	}
	end := min(at+1, len(s))
	for end < len(s) && s[end] == ' ' && !p.ends(s, end) {
		end++
	}
	switch {
	case end+len(p.Delimiter) > len(s) && !p.final:
		return row.Value{}, 0, errShort
	case at >= len(s):
		return row.Value{}, 0, fmt.Errorf("line %d: a quote is never closed; if quotes are plain text in this file, use --quote none", line)
	case !p.ends(s, end):
		return row.Value{}, 0, fmt.Errorf("line %d: text follows the closing quote of %s; double a quote inside a field, or check "+
			"--delimiter, --quote and --escape",
			line, row.NewText(s[start:at]).Quoted())
	}
	return p.cell(s[start:at], true), end, nil
}

// cell returns the value of a field's text, with its quotes and escapes undone.
func (p *parser) cell(raw string, quoted bool) row.Value {
	escaped := p.Escape != 0
	if raw == "" || escaped && slices.Contains(p.Nulls, raw) {
		return row.Value{}
	}
	if (!quoted || strings.IndexByte(raw, p.Quote) < 0) && (!escaped || strings.IndexByte(raw, p.Escape) < 0) {
		return row.NewText(raw)
	}
	plain := p.plain[:0]
	for !escaped { // whole runs between the doubled quotes
		at := strings.IndexByte(raw, p.Quote)
		if at < 0 {
			plain = append(plain, raw...)
			raw = ""
			break
		}
		plain = append(plain, raw[:at+1]...)
		raw = raw[at+2:]
	}
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if quoted && c == p.Quote {
			i++
		} else if escaped && c == p.Escape && i+1 < len(raw) {
			if meant, ok := p.unescape(raw[i+1]); ok {
				c = meant
				i++
			}
		}
		plain = append(plain, c)
	}
	p.plain = plain
	return row.NewText(p.texts.Keep(plain))
}

// unescape returns what a character means after the escape. Text with
// backslashes and no quotes is what databases dump, where `\n` is a line feed.
// Before any other character the escape is plain text, as in `C:\data`.
func (p *parser) unescape(c byte) (byte, bool) {
	if p.stops[c] || c == p.Quote && c != 0 {
		return c, true
	}
	if at := strings.IndexByte("0bfnrtvZ", c); at >= 0 && p.Quote == 0 && p.Escape == '\\' {
		return "\x00\b\f\n\r\t\v\x1a"[at], true
	}
	return 0, false
}
