package roundtrip

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

func (e *entry) storedSum() uint64 { return asHash(e.stored[len(e.stored)-1]) }

func (j *join) hasBlankKey(values []row.Value) bool {
	return slices.ContainsFunc(j.inFile, func(f field) bool { return f.isKey && values[f.at].IsNull() })
}

// keyedRow decides what becomes of a row of the file.
func (j *join) keyedRow(e *entry, r fileCells) error {
	if j.hasBlankKey(r.values) {
		if e.inFile <= e.inExport {
			return r.addTo(&j.omitted)
		}
		j.blanks++
		j.edited++
		base := baseRow{Sum: r.sum + total(j.added, r.values), Count: e.inFile}
		j.newRows = append(j.newRows, newRow{addedRow: j.asAdded(r), place: r.origin.Place(r.line, -1), id: e.id, base: base})
		return r.addTo(&j.edits)
	}
	if e.inFile > 1 {
		first := e.origin.Place(e.line, -1)
		first.File = ""
		j.conflict(r, -1, "the key %s is also on %s", j.describeKey(r.values), first)
		return nil
	}
	e.origin, e.line = r.origin, r.line
	added, oneSided := total(j.added, r.values), total(j.dropped, r.values)
	if e.stored != nil {
		oneSided += total(j.hidden, e.stored)
	}
	edited := e.inExport == 0 || r.sum+added+oneSided != e.sum
	j.count(e, r, edited)
	if e.stored == nil {
		if edited {
			j.advanceEdited(e, r, oneSided, nil)
		}
		return j.unstoredRow(e, r, edited)
	}
	newer := e.inExport == 0 || e.storedSum()+oneSided != e.sum
	if !newer {
		j.shared++
	}
	if !edited {
		if newer {
			j.newer++
		}
		return j.omitted.Add(r.origin, r.line, j.asFileRow(e.stored))
	}
	return j.editedRow(e, r, oneSided, newer)
}

func (j *join) count(e *entry, r fileCells, edited bool) {
	if edited {
		j.edited++
	}
	for i := range j.inFile {
		if f := &j.inFile[i]; f.isKey && e.inExport > 0 && r.values[f.at].Kind() == row.Int {
			j.highestID = max(j.highestID, r.values[f.at].Int())
		}
	}
}

// editedRow decides what becomes of a stored row that the file has edited. oneSided is the
// hash of the exported cells that one side lacks.
func (j *join) editedRow(e *entry, r fileCells, oneSided uint64, newer bool) error {
	difference := j.firstDifference(r.values, e.stored)
	if difference < 0 && total(j.added, r.values) == 0 && len(j.dropped) == 0 {
		j.advanceEdited(e, r, oneSided, nil)
		return j.omitted.Add(r.origin, r.line, j.asFileRow(e.stored))
	}
	var changedInDatabase []int
	if newer && j.mode != dialect.Skip {
		j.contested++
		if e.inExport == 0 {
			j.differentRow(r, e.stored, difference, "was added both here and in the database")
			return nil
		}
		_, wasLoaded := j.history.Rows[e.id]
		var apart bool
		if changedInDatabase, apart = j.changedInDatabase(r.values, e.stored, e.sum-oneSided, wasLoaded); !apart {
			j.differentRow(r, e.stored, difference, "was changed both here and in the database")
			return nil
		}
	}
	if j.mode != dialect.Skip {
		j.advanceEdited(e, r, oneSided, changedInDatabase)
	}
	for _, pair := range changedInDatabase {
		r.values[j.inFile[pair].at] = e.stored[j.inStored[pair].at]
	}
	if err := j.replaced.Add(nil, 0, j.asCompared(e.stored)); err != nil {
		return err
	}
	return j.edits.Add(r.origin, r.line, j.restore(r.values, e.stored))
}

func (j *join) unstoredRow(e *entry, r fileCells, edited bool) error {
	switch {
	case !edited:
		j.newer++
		return r.addTo(&j.omitted)
	case j.stored.rows == nil:
		j.conflict(r, -1, "the row was edited here, and the database has dropped its table")
	case e.inExport > 0:
		j.conflict(r, -1, "the row with %s was changed here, and deleted in the database", j.describeKey(r.values))
	default:
		return r.addTo(&j.edits)
	}
	return nil
}

func (j *join) differentRow(r fileCells, stored []row.Value, pair int, what string) {
	key := j.describeKey(j.asFileRow(stored))
	if pair < 0 {
		j.conflict(r, -1, "the row with %s %s", key, what)
		return
	}
	at := j.inFile[pair].at
	j.conflict(r, at, "the row with %s %s: the database has %s, and the file %s",
		key, what, stored[j.inStored[pair].at].Quoted(), r.values[at].Quoted())
}

// keyedLeftOver decides what becomes of a stored row that the file lacks.
func (j *join) keyedLeftOver(e *entry) error {
	if e.inFile == 0 && e.inExport > 0 && j.mode == dialect.Mirror {
		j.advance(e, baseRow{})
	}
	switch {
	case e.inFile > 0 || e.stored == nil:
	case e.inExport == 0:
		return j.gain(e.stored)
	case j.mode == dialect.Mirror && e.storedSum()+total(j.hidden, e.stored) != e.sum:
		j.conflicts.Add(row.Problem{
			Place: row.Place{File: j.fileName, Sheet: j.file.table.ID().String()}, Table: j.file.table.ID().String(),
			Message: "the row with " + j.describeKey(j.asFileRow(e.stored)) + " was removed here, and changed in the database",
		})
	default:
		return j.removed.Add(nil, 0, j.asCompared(e.stored))
	}
	return nil
}

// gain records a row that only the database has.
func (j *join) gain(stored []row.Value) error {
	if len(j.added) > 0 {
		if err := j.gained.Add(nil, 0, j.asCompared(stored)); err != nil {
			return err
		}
	}
	return j.spare.Add(nil, 0, j.asFileRow(stored))
}

// checkBlankRows refuses a new row with no id that a load would match, by the
// table's other unique key, to a different row that the database has gained.
func (j *join) checkBlankRows(ctx context.Context) error {
	keys := j.file.table.UniqueKeys()
	if j.blanks == 0 || j.spare.Len() == 0 || len(keys) != 2 || j.mode == dialect.Skip {
		return nil
	}
	fields := slices.Clone(j.inFile)
	for i := range fields {
		fields[i].isKey = slices.Contains(keys[1], j.file.rows.Columns[fields[i].at])
	}
	gained := map[uint64][]row.Value{}
	err := eachRow(ctx, j.spare.Reader(), func(batch *row.Batch, i int) error {
		if _, key, usable := sumOf(fields, batch.Row(i)); usable {
			stored := make([]row.Value, len(j.stored.rows.Columns))
			for pair, f := range j.inFile {
				stored[j.inStored[pair].at] = batch.Row(i)[f.at]
			}
			gained[key] = stored
		}
		return nil
	})
	if err != nil {
		return err
	}
	return eachRow(ctx, j.edits.Reader(), func(batch *row.Batch, i int) error {
		r := fileCells{values: batch.Row(i), origin: batch.Origin, line: batch.Lines[i]}
		_, key, usable := sumOf(fields, r.values)
		if stored := gained[key]; usable && stored != nil && j.hasBlankKey(r.values) {
			for pair := range j.inFile {
				if !j.inFile[pair].isKey && j.differs(pair, r.values, stored) {
					j.differentRow(r, stored, pair, "was added both here and in the database")
					break
				}
			}
		}
		return nil
	})
}
