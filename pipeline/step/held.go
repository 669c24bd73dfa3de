package step

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
)

// budget is how many bytes a step keeps in memory before it turns to the disk.
func (t *Table) budget() int { return cmp.Or(t.source.options.Memory, spill.DefaultBudget) }

// heldRows keeps rows in a spool, in order and with their places.
type heldRows struct {
	spool row.Spool
	batch row.Batch
	count int64
}

// add returns the row's number, from 0.
func (h *heldRows) add(r *Row) (int64, error) {
	if h.count == 0 || r.origin != h.batch.Origin || h.batch.Full() {
		if err := h.spool.Write(&h.batch); err != nil {
			return 0, err
		}
		h.batch.Reset(len(r.values), r.origin)
	}
	copy(h.batch.Add(r.line), r.values)
	h.count++
	return h.count - 1, nil
}

// replay gives each row, with the record that the cursor has under its number
// if there is one, until do returns false.
func (h *heldRows) replay(records *spill.Cursor, do func(r *Row, record []row.Value, found bool) bool) error {
	if err := h.spool.Write(&h.batch); err != nil {
		return err
	}
	var r Row
	number := int64(0)
	more := records.Next()
	err := row.Each(h.spool.Reader(), func(batch *row.Batch) error {
		for i, line := range batch.Lines {
			r = Row{batch.Row(i), batch.Origin, line}
			found := more && records.Number == number
			if records.Err != nil || !do(&r, records.Values, found) {
				return errStopped
			}
			number++
			if found {
				more = records.Next()
			}
		}
		return nil
	})
	if errors.Is(err, errStopped) {
		return records.Err
	}
	return err
}

// appendKey appends a text that is the same for rows with the same values in the
// fields. 7, 7.0 and "7" are the same, so that tables of other types can match.
func appendKey(key []byte, values []row.Value, fields []Field) []byte {
	for _, f := range fields {
		v := values[f.slot]
		start := len(key)
		key = v.Append(key)
		if v.Kind() == row.Decimal && strings.Contains(string(key[start:]), ".") {
			key = key[:start+len(strings.TrimSuffix(strings.TrimRight(string(key[start:]), "0"), "."))]
		}
		length := uint32(len(key) - start + 1)
		if v.IsNull() {
			length = 0
		}
		key = binary.BigEndian.AppendUint32(key, length)
	}
	return key
}

func countNulls(values []row.Value, fields []Field) (nulls int) {
	for _, f := range fields {
		if values[f.slot].IsNull() {
			nulls++
		}
	}
	return nulls
}
