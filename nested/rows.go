package nested

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const madeKeyBytes = 16

// rows returns a member's rows, which each pass makes from the sheet's.
func (f *family) rows(m *member, sheet *dialect.Rows) *dialect.Rows {
	rows := &dialect.Rows{Columns: m.table.ColumnNames(), Size: sheet.Size}
	if len(m.lists) == 0 {
		rows.Counter = sheet.Counter
		rows.Dropped = sheet.Dropped
	}
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		input, err := sheet.Open(ctx)
		if err != nil {
			return nil, err
		}
		return &reader{Reader: input, family: f, member: m, columns: sheet.Columns}, nil
	}
	return rows
}

// reader gives, for each batch of the sheet, one of a member.
type reader struct {
	row.Reader
	*family
	*member
	// columns names those of the sheet's batches.
	columns []string
	input   row.Batch
	// sheetOrigin is that of the latest batch, and origin the same without its cells.
	sheetOrigin, origin *row.Origin
}

func (r *reader) Read(batch *row.Batch) error {
	if err := r.Reader.Read(&r.input); err != nil {
		return err
	}
	if from := r.input.Origin; from != r.sheetOrigin && from != nil {
		r.sheetOrigin = from
		r.origin = &row.Origin{File: from.File, Sheet: from.Sheet}
	}
	batch.Reset(len(r.table.Columns), r.origin)
	batch.Progress = r.input.Progress
	for i := range r.input.Len() {
		nodes, err := r.parseRow(r.columns, &r.input, i)
		if err != nil {
			return err
		}
		if len(r.lists) == 0 {
			r.addOwnRow(batch, i, nodes)
		} else {
			first := r.lists[0]
			r.addItems(batch, r.input.Lines[i], r.keyOf(i), nodes[first[0]].at(first[1:]), r.lists[1:])
		}
	}
	return nil
}

// cell returns a row's value in a column of the sheet.
func (r *reader) cell(i int, column string) row.Value {
	if at := slices.Index(r.columns, column); at >= 0 {
		return r.input.Row(i)[at]
	}
	return row.Absent()
}

func (r *reader) addOwnRow(batch *row.Batch, i int, nodes map[string]*node) {
	values := batch.Add(r.input.Lines[i])
	for at, path := range r.leaves {
		if cell := r.cell(i, path[0]); r.spread[path[0]] == nil || cell.IsNull() {
			values[at] = cell
		} else {
			values[at] = nodes[path[0]].at(path[1:]).value(r.table.Columns[at].Type.Kind == schema.JSON)
		}
	}
	if r.hasMadeKey {
		values[len(values)-1] = r.keyOf(i)[0]
	}
}

// keyOf returns the key of a row of the sheet. A made one stands for the row's place
// and its values, so that the same file gives it again and no other row has it.
func (r *reader) keyOf(i int) (key []row.Value) {
	for _, name := range r.key {
		key = append(key, r.cell(i, name))
	}
	if !r.hasMadeKey {
		return key
	}
	data := binary.AppendVarint(nil, r.input.Lines[i])
	for _, value := range r.input.Row(i) {
		if !value.IsNull() {
			data = append(value.Append(data), 0)
		}
	}
	sum := sha256.Sum256(data)
	return []row.Value{row.NewText(hex.EncodeToString(sum[:madeKeyBytes]))}
}

// addItems adds a row for each item of a list or, if more lists follow, for each of theirs.
func (r *reader) addItems(batch *row.Batch, line int64, parentKey []row.Value, list *node, further [][]string) {
	if list == nil {
		return
	}
	for position, item := range list.children {
		key := append(slices.Clip(parentKey), row.NewInt(int64(position+1)))
		if len(further) > 0 {
			r.addItems(batch, line, key, item.at(further[0]), further[1:])
			continue
		}
		values := batch.Add(line)
		copy(values, key)
		for at, path := range r.leaves {
			values[len(key)+at] = item.at(path).value(r.table.Columns[len(key)+at].Type.Kind == schema.JSON)
		}
	}
}
