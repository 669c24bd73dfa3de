package roundtrip

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// keylessTally is what is known of a table whose rows are told apart only by
// their cells. An edit there is one row removed and another added.
type keylessTally struct {
	inFile, removed int64
	// contested is set if both sides have removed or changed the same row.
	contested bool
	// firstAdded stands for all the added rows in a message.
	firstAdded fileCells
}

// keylessRow takes a row as new unless the export or the database has as many like it.
func (j *join) keylessRow(e *entry, r fileCells) error {
	j.keyless.inFile++
	e.origin, e.line = r.origin, r.line
	if e.inFile <= max(e.inExport, e.inStored) {
		return nil
	}
	j.edited++
	if j.edits.Len() == 0 {
		j.keyless.firstAdded = fileCells{origin: r.origin, line: r.line}
	}
	return r.addTo(&j.edits)
}

// keylessLeftOver puts the stored rows that stay among the omitted ones.
func (j *join) keylessLeftOver(e *entry) error {
	byPerson, byDatabase := max(e.inExport-e.inFile, 0), max(e.inExport-e.inStored, 0)
	removed := max(byPerson-byDatabase, 0)
	j.keyless.removed += int64(removed)
	if e.inFile != e.inExport {
		j.advance(e, baseRow{Sum: e.id, Count: e.inFile})
	}
	j.keyless.contested = j.keyless.contested || byPerson > 0 && byDatabase > 0
	j.newer += int64(max(byDatabase-byPerson, 0))
	for range removed {
		if err := j.removed.Add(nil, 0, j.asCompared(e.stored)); err != nil {
			return err
		}
	}
	for range e.inStored - removed {
		if err := j.replaced.Add(nil, 0, j.asCompared(e.stored)); err != nil {
			return err
		}
		if err := j.omitted.Add(nil, 0, j.restore(j.asFileRow(e.stored), e.stored)); err != nil {
			return err
		}
	}
	return nil
}

// keylessRows appends the added rows if that is all there is to do. Otherwise it
// gives the whole table as it should be, for a mirror or a named key.
func (j *join) keylessRows() (*dialect.Rows, error) {
	rows, tally := *j.file.rows, &j.keyless
	switch {
	case j.edits.Len() > 0 && j.stored.rows == nil:
		j.conflict(tally.firstAdded, -1, "the row was edited here, and the database has dropped its table")
	case j.edits.Len() > 0 && tally.contested:
		j.conflict(tally.firstAdded, -1,
			"the table has no key, and a row of it was changed or removed both here and in the database; this may be that row")
	case tally.removed > 0 && (j.mode == dialect.Mirror || j.mode == dialect.Upsert && j.edits.Len() > 0):
		for _, column := range j.stored.table.Columns {
			if column.Generated == "" &&
				!slices.ContainsFunc(j.inStored, func(f field) bool { return j.stored.rows.Columns[f.at] == column.Name }) {
				return nil, fmt.Errorf("%s: %s has no key, so its rows must be replaced, "+
					"and that would lose the column %s, which the sheet lacks; %s",
					j.fileName, j.file.table.ID(), column.Name, orOverwrite)
			}
		}
		rows.Open = func(context.Context) (row.Reader, error) {
			return row.Concat(j.omitted.Reader(), j.edits.Reader()), nil
		}
		rows.Compared = func(context.Context) (row.Reader, error) {
			return row.Concat(j.replaced.Reader(), j.removed.Reader()), nil
		}
		return &rows, nil
	}
	if tally.removed > 0 {
		// The removed rows stay in the database, so their removal is still an edit.
		j.advances = slices.DeleteFunc(j.advances, func(a advance) bool { return a.removes })
	}
	rows.Open, rows.AllNew, rows.Unchanged = opener(&j.edits), true, tally.inFile-j.edits.Len()
	return &rows, nil
}
