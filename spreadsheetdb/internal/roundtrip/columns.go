package roundtrip

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// matching lines up the columns of the export, the file and the database.
type matching struct {
	// inFile and inStored are the columns that both sides have, pair by pair.
	inFile, inStored []field
	// keepsStored marks the pairs in which an empty cell means the stored value.
	keepsStored []bool
	// defaults has the hash of each pair's default, read as a value.
	defaults []uint64
	// sameType marks the pairs whose type the load leaves as it is.
	sameType []bool
	// dropped are exported columns that only the file still has, and hidden
	// those that only the database has. added are new in the file.
	dropped, hidden, added []field
}

func (j *join) matchColumns(rounded bool) error {
	exported := map[string]exportedColumn{}
	for _, column := range j.exported.Columns {
		exported[column.Name] = column
	}
	storedAt := func(name string) int {
		if j.stored.rows == nil {
			return -1
		}
		return slices.Index(j.stored.rows.Columns, name)
	}
	for at, name := range j.file.rows.Columns {
		column := j.file.table.Column(name)
		original := originalName(name, column.RenamedFrom, func(name string) bool { return exported[name].Name != "" })
		was, wasExported := exported[original]
		delete(exported, original)
		if !wasExported {
			if column.Generated != "" {
				continue
			}
			was = exportedColumn{Name: name, Kind: column.Type.Kind}
		}
		f := field{newCellHasher(was.Name, was.Kind, rounded), at, was.Key}
		f.padTo = j.paddedLength(column)
		switch stored := max(storedAt(name), storedAt(original)); {
		case stored >= 0:
			j.inFile, j.inStored = append(j.inFile, f), append(j.inStored, field{f.cellHasher, stored, f.isKey})
			j.keepsStored = append(j.keepsStored, !column.Nullable && column.Default.Kind != schema.NoDefault)
			j.defaults = append(j.defaults, f.sum(row.NewText(column.Default.Value)))
			storedColumn := j.stored.table.Column(j.stored.rows.Columns[stored])
			j.sameType = append(j.sameType,
				j.wanted != nil && j.wanted.Column(name) != nil && j.wanted.Column(name).Type.Equal(storedColumn.Type))
		case was.Key && j.stored.rows != nil:
			return j.errNoKey("the database", was.Name)
		case wasExported:
			j.dropped = append(j.dropped, f)
		default:
			j.added = append(j.added, f)
		}
	}
	for _, was := range j.exported.Columns {
		if _, lacking := exported[was.Name]; lacking && was.Key {
			return j.errNoKey("the sheet", was.Name)
		} else if at := storedAt(was.Name); lacking && at >= 0 {
			f := field{newCellHasher(was.Name, was.Kind, rounded), at, false}
			f.padTo = j.paddedLength(j.stored.table.Column(was.Name))
			j.hidden = append(j.hidden, f)
		}
	}
	return nil
}

func (j *join) paddedLength(column *schema.Column) int {
	if j.padded && column.Type.Fixed && column.Type.Kind == schema.String {
		return column.Type.Length
	}
	return 0
}

func (j *join) errNoKey(where, column string) error {
	return fmt.Errorf("%s: %s: %s no longer has the key column %s, so the rows cannot be compared with the export; %s",
		j.fileName, j.file.table.ID(), where, column, orOverwrite)
}

func total(fields []field, values []row.Value) uint64 {
	sum, _, _ := sumOf(fields, values)
	return sum
}

// differs reports whether loading the file's cell of a pair would change the stored one.
func (m *matching) differs(pair int, values, stored []row.Value) bool {
	f, v := &m.inFile[pair], values[m.inFile[pair].at]
	return f.sum(v) != f.sum(stored[m.inStored[pair].at]) && (!v.IsNull() || !m.keepsStored[pair])
}

// firstDifference returns the first pair that differs, or -1.
func (m *matching) firstDifference(values, stored []row.Value) int {
	for pair := range m.inFile {
		if m.differs(pair, values, stored) {
			return pair
		}
	}
	return -1
}

// restore gives the cells that were not edited their stored values, which may
// have more digits than the file kept, or a spelling that a load would change.
func (m *matching) restore(values, stored []row.Value) []row.Value {
	for pair := range m.inFile {
		if at := m.inFile[pair].at; !values[at].IsNull() && !m.differs(pair, values, stored) {
			values[at] = stored[m.inStored[pair].at]
			if m.sameType[pair] {
				values[at] = values[at].AsStored()
			}
		}
	}
	return values
}

// asFileRow lays a stored row out as the file's.
func (j *join) asFileRow(stored []row.Value) []row.Value {
	j.scratch = append(j.scratch[:0], make([]row.Value, len(j.file.rows.Columns))...)
	for pair := range j.inFile {
		j.scratch[j.inFile[pair].at] = stored[j.inStored[pair].at]
	}
	return j.scratch
}

// asCompared lays a stored row out for [dialect.Rows.Compared]. A value whose type
// the load changes would not be found again as it was read, so only a key is kept.
func (j *join) asCompared(stored []row.Value) []row.Value {
	j.scratch = append(j.scratch[:0], slices.Repeat([]row.Value{row.Absent()}, len(j.file.rows.Columns))...)
	for pair, f := range j.inFile {
		value := stored[j.inStored[pair].at]
		if j.sameType[pair] {
			j.scratch[f.at] = value.AsStored()
		} else if f.isKey {
			j.scratch[f.at] = value
		}
	}
	return j.scratch
}

// describeKey is `id=7`, for a row laid out as the file's.
func (j *join) describeKey(values []row.Value) string {
	var parts []string
	for _, f := range slices.Concat(j.inFile, j.dropped) {
		if f.isKey {
			parts = append(parts, j.file.rows.Columns[f.at]+"="+values[f.at].Quoted())
		}
	}
	return strings.Join(parts, ", ")
}
