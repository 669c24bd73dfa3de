package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// rowsAtOnce is how many rows the library is asked for in one call.
const rowsAtOnce = 128

// cursor reads the row groups in turn. It holds one page of each column.
type cursor struct {
	*table
	groups []parquet.RowGroup
	// rows reads the current group, and is nil between two.
	rows parquet.Rows
	// pending is the part of buffer that has been read and not yet given.
	buffer, pending []parquet.Row
	// leaves holds the values of one nested cell, for each column at the bottom of the schema.
	leaves [][]parquet.Value
	cells  []row.Value
	line   int64
}

func newCursor(t *table) *cursor {
	return &cursor{table: t, groups: t.file.RowGroups(), buffer: make([]parquet.Row, rowsAtOnce)}
}

func (c *cursor) Next() (_ int64, _ []row.Value, err error) {
	defer recoverDamage(&err)
	for len(c.pending) == 0 {
		if err := c.fill(); err != nil {
			return 0, nil, err
		}
	}
	values := c.pending[0]
	c.pending = c.pending[1:]
	c.line++

	c.cells = c.cells[:0]
	for i := range c.columns {
		column := &c.columns[i]
		var cell row.Value
		if column.nested {
			values = c.takeLeaves(values, column.leaves)
			cell = column.nestedCell(c.leaves)
		} else {
			cell = column.flatCell(&values[0])
			values = values[1:]
		}
		if len(cell.Text()) > grid.MaxCell {
			return 0, nil, fmt.Errorf("row %d: %w", c.line, grid.ErrTooLong)
		}
		c.cells = append(c.cells, cell)
	}
	return c.line, c.cells, nil
}

// takeLeaves splits the values of so many leaves off the start of a row, and returns the rest.
func (c *cursor) takeLeaves(values parquet.Row, count int) parquet.Row {
	c.leaves = c.leaves[:0]
	for range count {
		end := 1
		for end < len(values) && values[end].Column() == values[0].Column() {
			end++
		}
		c.leaves = append(c.leaves, values[:end])
		values = values[end:]
	}
	return values
}

// fill reads some rows, or moves to the next group.
func (c *cursor) fill() error {
	if c.rows == nil {
		if err := c.bytes.CheckUnchanged(); err != nil {
			return err
		}
		if len(c.groups) == 0 {
			return c.end()
		}
		c.rows = c.groups[0].Rows()
		c.groups = c.groups[1:]
	}
	n, err := c.rows.ReadRows(c.buffer)
	c.pending = c.buffer[:n]
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return errors.Join(c.bytes.CheckUnchanged(), damaged(err))
	case n > 0:
		return nil // the values belong to the reader, so it stays open until they are used
	default:
		return c.closeGroup()
	}
}

func (c *cursor) end() error {
	var stated int64
	for _, group := range c.file.RowGroups() {
		stated += group.NumRows()
	}
	if c.line != stated {
		return damaged(fmt.Errorf("it has %d of its %d rows", c.line, stated))
	}
	return io.EOF
}

func (c *cursor) closeGroup() error {
	rows := c.rows
	c.rows = nil
	if rows == nil {
		return nil
	}
	return rows.Close()
}

func (c *cursor) Progress() float64 {
	return float64(c.line) / float64(max(c.file.NumRows(), c.line, 1))
}

func (c *cursor) Merged() []grid.Range { return nil }

func (c *cursor) Close() error { return errors.Join(c.closeGroup(), c.bytes.Close()) }
