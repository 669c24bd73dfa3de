package feed

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
	"github.com/schemactl/schemactl/schema"
)

// rejectedBytes is what one table's rejected rows, and their problems, each hold in memory.
const rejectedBytes = 1 << 20

// Rejected is a bad row that a load left out.
type Rejected struct {
	// Table and Columns are as the source names them.
	Table   schema.Name
	Columns []string
	// Values are as the source gave them, before conversion.
	Values   []row.Value
	Place    row.Place
	Problems []row.Problem
}

// Rejects is the rows that a load leaves out. They and their problems are kept on disk. A nil one has none.
type Rejects struct {
	most int
	// tables has the rows of each table, by its name in the target.
	tables map[string]*rejectedRows
	// listed has the first problems, for when there are too many.
	listed row.Problems
	// rows counts those that are left out, and found those that the pass under way adds.
	rows, found int
	err         error
}

// rejectedRows are those of one table.
type rejectedRows struct {
	leftOut, found placeSet
	// problems has every pass's, and values the rows that the last one left out. Both are in the order of their places.
	problems, values spill.Sorter
}

// NewRejects returns an empty set, which takes at most so many rows. The caller closes it.
func NewRejects(most, problemLimit int) *Rejects {
	return &Rejects{most: most, tables: map[string]*rejectedRows{}, listed: row.Problems{Limit: problemLimit}}
}

// Close deletes what is on disk.
func (r *Rejects) Close() {
	if r == nil {
		return
	}
	for _, table := range r.tables {
		_ = errors.Join(table.problems.Close(), table.values.Close()) // the rows are no longer needed
	}
}

// Note takes a problem of the pass under way. [Rejects.LeaveOut] reports a failure to keep it.
func (r *Rejects) Note(ctx context.Context, p row.Problem) {
	r.listed.Add(p)
	// A problem with no place is of a stored row, which may be in the way only of rows that are now left out.
	if p.Row == 0 || r.err != nil || r.rows+r.found > r.most {
		return
	}
	table := r.tables[p.Table]
	if table == nil {
		table = &rejectedRows{leftOut: placeSet{}, found: placeSet{}}
		table.problems.Budget = rejectedBytes
		r.tables[p.Table] = table
	}
	if !table.leftOut.has(p.Place) && !table.found.has(p.Place) {
		table.found.add(p.Place)
		r.found++
	}
	r.err = table.problems.Add(ctx, placeKey(p.Place), r.listed.Total, row.NewText(p.Cell), row.NewText(p.Column),
		row.NewText(p.Value), row.NewText(p.Message), row.NewText(p.Cause), row.NewText(p.Remedy))
}

// LeaveOut ends a pass that found these problems: later ones go without their rows. It fails if that would not solve them, or if
// there are too many.
func (r *Rejects) LeaveOut(problems *row.Problems) error {
	switch {
	case r.err != nil:
		return r.err
	case r.found == 0:
		return problems
	case r.rows+r.found > r.most:
		r.listed.Grouped = problems.Grouped
		return fmt.Errorf("more than %s would be rejected, which is the limit of --max-rejects:\n%w",
			names.Count(r.most, "row"), r.listed.Err())
	}
	r.rows += r.found
	r.found = 0
	for _, table := range r.tables {
		for block, lines := range table.found {
			table.leftOut[block] |= lines
		}
		clear(table.found)
	}
	return nil
}

// of returns nil if none of a table's rows is left out.
func (r *Rejects) of(t *Table) *rejectedRows {
	if r == nil {
		return nil
	}
	if table := r.tables[t.name()]; table != nil && len(table.leftOut) > 0 {
		return table
	}
	return nil
}

// restart forgets the rows of an earlier reading.
func (r *rejectedRows) restart() {
	_ = r.values.Close() // they are no longer needed
	r.values.Budget = rejectedBytes
}

// takeFrom moves the rejected rows out of a batch of the source's, and counts them.
func (r *rejectedRows) takeFrom(ctx context.Context, batch *row.Batch, count *int64) (err error) {
	var record []row.Value
	batch.Keep(func(i int) bool {
		place := batch.Place(i, -1)
		if !r.leftOut.has(place) {
			return true
		}
		*count++
		record = append(append(record[:0], row.NewText(place.File), row.NewText(place.Sheet), row.NewInt(place.Row)), batch.Row(i)...)
		err = cmp.Or(err, r.values.Add(ctx, placeKey(place), *count, record...))
		return false
	})
	return err
}

// splitRecord reads what takeFrom keeps of a row.
func splitRecord(record []row.Value) (row.Place, []row.Value) {
	return row.Place{File: record[0].Text(), Sheet: record[1].Text(), Row: record[2].Int()}, record[3:]
}

// each calls do with every row that was left out, and its problems.
func (r *rejectedRows) each(ctx context.Context, t *Table, do func(Rejected) error) error {
	rows, problems := r.values.Sorted(ctx), r.problems.Sorted(ctx)
	more := problems.Next()
	var reasons row.Problems
	for key := ""; rows.Next(); key = rows.Key {
		place, values := splitRecord(rows.Values)
		if rows.Key != key { // a step can make several rows of one
			reasons = row.Problems{}
		}
		for ; more && problems.Key <= rows.Key; more = problems.Next() {
			if problems.Key == rows.Key {
				v := problems.Values
				p := row.Problem{Place: place, Table: t.name(), Column: v[1].Text(), Value: v[2].Text(), Message: v[3].Text()}
				p.Cell = v[0].Text()
				p.Cause = v[4].Text()
				p.Remedy = v[5].Text()
				reasons.List = append(reasons.List, p)
				reasons.Total++
			}
		}
		if problems.Err != nil {
			return problems.Err
		}
		_ = reasons.Err() // it sorts them by their cells
		rejected := Rejected{Table: t.Source, Columns: t.rows.Columns, Values: slices.Clone(values), Place: place, Problems: reasons.List}
		if err := do(rejected); err != nil {
			return err
		}
	}
	return rows.Err
}

// keyedRows reads a table's rejected rows for a mirror, which keeps the stored rows with their keys.
type keyedRows struct {
	table   *Table
	records *spill.Cursor
}

func (k keyedRows) Read(batch *row.Batch) error {
	batch.Reset(len(k.table.rows.Columns), nil)
	for !batch.Full() && k.records.Next() {
		place, values := splitRecord(k.records.Values)
		for _, rule := range k.table.cells {
			key, err := rule.apply(values[rule.position])
			if slices.Contains(k.table.Load.Key, rule.column.Name) && (err != nil || key.IsNull()) {
				return fmt.Errorf("%s is rejected and has no usable key, so a mirror cannot tell which stored row to keep for it", place)
			}
		}
		copy(batch.Add(place.Row), values)
	}
	if batch.Len() == 0 {
		return cmp.Or(k.records.Err, io.EOF)
	}
	return k.records.Err
}

func (keyedRows) Close() error { return nil }

// placeKey orders rows by their places.
func placeKey(place row.Place) []byte {
	return binary.BigEndian.AppendUint64([]byte(place.File+"\x00"+place.Sheet+"\x00"), uint64(place.Row))
}

// placeSet holds rows by their places, with a bit for each line. Its keys are the places of blocks of lines.
type placeSet map[row.Place]uint64

const linesInBlock = 64

func blockOf(place row.Place) (block row.Place, bit uint64) {
	return row.Place{File: place.File, Sheet: place.Sheet, Row: place.Row / linesInBlock}, 1 << (uint64(place.Row) % linesInBlock)
}

func (s placeSet) has(place row.Place) bool {
	block, bit := blockOf(place)
	return s[block]&bit != 0
}

func (s placeSet) add(place row.Place) {
	block, bit := blockOf(place)
	s[block] |= bit
}
