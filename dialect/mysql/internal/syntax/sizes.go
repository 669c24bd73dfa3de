package syntax

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// ColumnBytes is the most that a value of the column takes in a row or a key.
func (s Server) ColumnBytes(table *schema.Table, column *schema.Column) int {
	charset, _ := TextOf(table, column)
	return storedBytes(column.Type, s.CharWidth(charset))
}

// Shares returns the length that each of the columns may have in an index, or 0
// for those that fit whole. The long ones share what the others leave.
func (s Server) Shares(table *schema.Table, columns []string) []int {
	size := func(i int) int {
		column := table.Column(columns[i])
		switch {
		case column == nil:
			return 8
		case IsLong(column.Type):
			return MaxRowBytes
		default:
			return s.ColumnBytes(table, column)
		}
	}
	order := make([]int, len(columns))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return size(a) - size(b) })
	lengths := make([]int, len(columns))
	room := MaxKeyBytes
	for done, i := range order {
		share := room / (len(order) - done)
		room -= min(size(i), share)
		if size(i) > share {
			column := table.Column(columns[i])
			lengths[i] = share
			if HasCollation(column.Type) {
				charset, _ := TextOf(table, column)
				lengths[i] /= s.CharWidth(charset)
			}
		}
	}
	return lengths
}

// storedBytes is the most that a value takes in a row or a key, lengths aside.
func storedBytes(t schema.Type, width int) int {
	switch t.Kind {
	case schema.String:
		return t.Length * width
	case schema.Binary:
		return t.Length
	case schema.Decimal:
		return t.Precision/2 + 2
	case schema.Text, schema.Blob, schema.JSON, schema.UUID, schema.Other:
		return 16
	default:
		return 8
	}
}
