package csv

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Chunks start small, for the many passes that want only a header.
const (
	firstChunk = 4 << 10
	fullChunk  = 128 << 10
)

// A cursor feeds the parser with chunks of text. Each is one string that its
// fields share, so that a field costs no allocation.
type cursor struct {
	*parser
	// text is nil if the parser has been given all of it.
	text   *input.Text
	buffer []byte
}

func (c *cursor) Next() (int64, []row.Value, error) {
	for {
		line, err := c.record()
		if err == nil {
			return line, c.cells, nil
		}
		if errors.Is(err, errShort) {
			err = c.refill()
		}
		if err != nil {
			return 0, nil, err
		}
	}
}

func (c *cursor) refill() error {
	if len(c.rest) > grid.MaxCell {
		return fmt.Errorf("line %d: the row is longer than the limit of %d MiB; is a closing quote missing?", c.line+1, grid.MaxCell>>20)
	}
	// Doubling keeps the parsing of one long row linear.
	size := min(max(firstChunk, min(4*len(c.buffer), fullChunk), 2*len(c.rest)), grid.MaxCell+1)
	c.buffer = slices.Grow(c.buffer[:0], size)[:size]
	kept := copy(c.buffer, c.rest)
	n, err := c.text.Read(c.buffer[kept:])
	if c.final = errors.Is(err, io.EOF); err != nil && !c.final {
		return err
	}
	c.rest = string(c.buffer[:kept+n])
	return nil
}

func (c *cursor) Merged() []grid.Range { return nil }

func (c *cursor) Progress() float64 {
	if c.text == nil {
		return 1
	}
	return c.text.Progress()
}

func (c *cursor) Close() error {
	if c.text == nil {
		return nil
	}
	return c.text.Close()
}
