package yaml

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// libraryChunk is how much text the library is given at once.
const libraryChunk = 64 << 10

// An unusualError marks text that cannot be cut into rows, valid or not.
type unusualError struct {
	line  int
	cause error
}

func (e *unusualError) Error() string {
	if e.cause != nil {
		return fmt.Sprintf("counting from line %d: %v", e.line, e.cause)
	}
	return fmt.Sprintf("line %d is neither a sheet's name nor part of a row", e.line)
}

// A cutter cuts block-style YAML into rows.
type cutter struct {
	*builder
	records *grid.Records
	// bare is set if the document is one list, and closed if the sheet was `[]`.
	bare, closed bool
	// indent is that of the sheet's dashes, or -1 before the first.
	indent int

	// pending holds rows for the library, and from rowStart the current one.
	pending            []byte
	rowStart           int
	line               int
	firstLine, rowLine int
	// shape and members are those of a simple row.
	shape   grid.Shape
	members []member
	plain   []byte
	// pieces is nil unless the file is to be edited. offset is that of the current line.
	pieces *pieceList
	offset int64
}

type member struct {
	key   []byte
	value row.Value
}

func (b *builder) stream(text io.Reader) error {
	return (&cutter{builder: b, indent: -1}).cut(text)
}

func (c *cutter) cut(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 16<<10), 2*grid.MaxCell)
	lines.Split(func(data []byte, ended bool) (int, []byte, error) {
		if at := bytes.IndexByte(data, '\n'); at >= 0 {
			return at + 1, data[:at+1], nil
		} else if ended && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	var err error
	for err == nil && lines.Scan() {
		c.line++
		err = c.add(lines.Bytes())
		c.offset += int64(len(lines.Bytes()))
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return grid.ErrTooLong
	case lines.Err() != nil:
		return lines.Err()
	case err != nil:
		return err
	case c.records == nil:
		return &unusualError{line: 1}
	default:
		return c.endSheet()
	}
}

func (c *cutter) add(whole []byte) error {
	line := chomp(whole)
	indent := 0
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	content := line[indent:]
	inRow := len(c.pending) > c.rowStart
	switch {
	case inRow && indent > c.indent:
	case len(content) == 0 || content[0] == '#':
		if !isPrintable(content) {
			return &unusualError{line: c.line}
		} else if !inRow {
			return nil
		}
	case content[0] == '-' && (len(content) == 1 || content[1] == ' ') && !c.closed && (c.indent < 0 || indent == c.indent):
		if c.records == nil {
			c.records = grid.NewRecords(&c.book, &c.store, "", true)
			c.bare = true
			c.pieces.startSheet(c, "")
		}
		if err := c.endRow(); err != nil {
			return err
		}
		c.pieces.startRow(c)
		c.indent = indent
		c.rowLine = c.line
		if len(c.pending) == 0 {
			c.firstLine = c.line
		}
	case string(line) == "---" && c.records == nil:
		return nil
	default:
		return c.startSheet(line)
	}
	if c.pending = append(c.pending, whole...); len(c.pending) > 2*grid.MaxCell {
		return grid.ErrTooLong
	}
	return nil
}

func chomp(line []byte) []byte {
	if n := len(line); n > 0 && line[n-1] == '\n' {
		if line = line[:n-1]; n > 1 && line[n-2] == '\r' {
			return line[:n-2]
		}
	}
	return line
}

func (c *cutter) startSheet(line []byte) error {
	var name, value []byte
	ok := !c.bare && len(line) > 0 && line[0] != ' ' && isPrintable(line)
	if ok {
		name, value, ok = c.splitMember(bytes.TrimRight(line, " "))
	}
	if !ok || len(value) > 0 && string(value) != "[]" {
		return &unusualError{line: c.line}
	}
	sheet := string(name)
	if err := cmp.Or(c.endSheet(), c.book.CheckRoom()); err != nil {
		return err
	}
	c.records = grid.NewRecords(&c.book, &c.store, sheet, false)
	c.pieces.startSheet(c, sheet)
	c.indent = -1
	c.closed = len(value) > 0
	return nil
}

func (c *cutter) endSheet() error {
	if c.records == nil {
		return nil
	}
	if err := c.endRow(); err != nil {
		return err
	}
	if err := c.flush(); err != nil {
		return err
	}
	c.pieces.endRows(c.records)
	return c.records.Finish()
}

// endRow adds the current row if it is simple, and else leaves it for the library.
func (c *cutter) endRow() error {
	if len(c.pending) == c.rowStart {
		return nil
	}
	if !c.parseSimple(c.pending[c.rowStart:]) {
		if c.rowStart = len(c.pending); c.rowStart > libraryChunk {
			return c.flush()
		}
		return nil
	}
	if err := c.flush(); err != nil {
		return err
	}
	if err := c.addSimple(); err != nil {
		return &unusualError{c.rowLine, c.records.Fail(err)}
	}
	return nil
}

func (c *cutter) addSimple() (err error) {
	if err := c.records.Begin(c.shape); err != nil {
		return err
	}
	for column, m := range c.members {
		if c.shape == grid.Objects {
			if column, err = c.records.Column(m.key); err != nil {
				return err
			}
		}
		if err := c.records.Set(column, m.value); err != nil {
			return err
		}
	}
	return c.records.End()
}

// flush has the library parse the rows before the current one, and drops that one.
func (c *cutter) flush() error {
	rows := c.pending[:c.rowStart]
	c.pending = c.pending[:0]
	c.rowStart = 0
	if len(rows) == 0 {
		return nil
	}
	// The library sees other line ends than the cutter does.
	if hasOtherLineEnd(rows) {
		return &unusualError{line: c.firstLine}
	}
	if isTooLarge(rows) {
		return fmt.Errorf("line %d: a row that is not one plain value a line is past the limit of %d MiB or a million values",
			c.firstLine, maxWhole>>20)
	}
	list, err := parseDocument(rows)
	if err == nil && list != nil && list.Kind == yaml.SequenceNode {
		c.budget += 16 * len(rows) // only what aliases add counts
		if err = c.rows(c.records, list.Content); err == nil || errors.Is(err, errAliases) {
			return err
		}
	}
	return &unusualError{c.firstLine, err}
}

func hasOtherLineEnd(text []byte) bool {
	return bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) || bytes.Contains(text, []byte("\u0085")) ||
		bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029"))
}
