package request

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// digest stands for the rows of a load in parts, so that a position is only ever
// applied to the rows that it counted. Targets store it, so its bytes cannot change.
type digest struct {
	hash *xxhash.Digest
	// steps is nil if the source has none.
	steps   *step.Source
	schemas []*schema.Schema

	// rows is the table being read. Of its columns, steady lists those that count,
	// and auto is the one that auto-increments, or -1.
	rows   *dialect.Rows
	steady []int
	auto   int
	buffer []byte
}

// add also raises the table's counter, since an id that is handed out in one part must be above those of the later parts.
func (d *digest) add(table schema.Name, rows *dialect.Rows, batch *row.Batch) {
	d.buffer = d.buffer[:0]
	if rows != d.rows {
		d.begin(table, rows)
	}
	toInteger := row.To(schema.Type{Kind: schema.BigInt})
	for i, line := range batch.Lines {
		values := batch.Row(i)
		d.buffer = binary.AppendVarint(d.buffer, line)
		for _, column := range d.steady {
			start := len(d.buffer)
			d.buffer = values[column].Append(d.buffer)
			d.buffer = binary.AppendUvarint(d.buffer, uint64(len(d.buffer)-start))
			d.buffer = append(d.buffer, byte(min(values[column].Kind(), 1)))
		}
		if d.auto >= 0 {
			if id, err := toInteger.Convert(values[d.auto]); err == nil {
				rows.Counter = max(rows.Counter, id.Int())
			}
		}
	}
	_, _ = d.hash.Write(d.buffer) // it never fails
}

func (d *digest) begin(table schema.Name, rows *dialect.Rows) {
	d.rows = rows
	d.steady = nil
	d.auto = -1
	for i, name := range rows.Columns {
		if d.steps == nil || d.steps.Repeats(table, name) {
			d.steady = append(d.steady, i)
		}
		if d.autoIncrements(table, name) {
			d.auto = i
		}
	}
	d.buffer = fmt.Append(d.buffer, table, rows.Columns)
}

func (d *digest) autoIncrements(table schema.Name, name string) bool {
	for _, s := range d.schemas {
		if defined := names.FindTable(s, table.String()); defined != nil {
			if column := names.FindColumn(defined, name); column != nil && column.AutoIncrement {
				return true
			}
		}
	}
	return false
}

func (d *digest) String() string { return fmt.Sprintf("%016x", d.hash.Sum64()) }
