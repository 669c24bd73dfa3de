package roundtrip

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// A row that was added with a blank id keeps that blank in the file. It is known
// again by its cells, and is then read as if it had the id that the database gave it.

// addedRow is a row with a blank key, as it was last loaded.
type addedRow struct {
	Line int64 `json:"line"`
	// Cells has the hash of each one that is not empty, by its column.
	Cells map[string]uint64 `json:"cells"`
	// ID is 0 if it is not known.
	ID int64 `json:"id,omitempty"`
}

// resembles reports whether at least half of the row's cells are in the other too.
func (r addedRow) resembles(other addedRow) bool {
	shared := 0
	for name, hash := range r.Cells {
		if other.Cells[name] == hash {
			shared++
		}
	}
	return 2*shared >= len(r.Cells)
}

// newRow is one that this load adds with a blank key.
type newRow struct {
	addedRow
	place row.Place
	// id and base are its entry, while it is known only by its cells.
	id   uint64
	base baseRow
}

func (j *join) asAdded(r fileCells) addedRow {
	added := addedRow{Line: r.line, Cells: map[string]uint64{}}
	for _, f := range slices.Concat(j.inFile, j.added) {
		if !r.values[f.at].IsNull() && j.takes(f) {
			added.Cells[j.file.rows.Columns[f.at]] = f.sum(r.values[f.at])
		}
	}
	return added
}

// idField returns the key, if it is one integer.
func (j *join) idField() (id field, found bool) {
	keys := slices.DeleteFunc(slices.Clone(j.inFile), func(f field) bool { return !f.isKey })
	if len(keys) != 1 || !keys[0].kind.IsInteger() {
		return id, false
	}
	return keys[0], true
}

// blankRow is one of the file's, and the earlier row that it is.
type blankRow struct {
	addedRow
	cells   fileCells
	isKnown bool
}

// recognize gives their ids to the rows that earlier loads added, and refuses a row that may or may not be one of them.
func (j *join) recognize(ctx context.Context) error {
	if len(j.history.Added)+len(j.elsewhere) == 0 {
		return nil
	}
	blanks, lost, err := j.readBlanks(ctx)
	if err != nil {
		return err
	}
	for _, same := range []func(earlier, now addedRow) bool{
		func(earlier, now addedRow) bool { return maps.Equal(earlier.Cells, now.Cells) },
		func(earlier, now addedRow) bool {
			return earlier.ID != 0 && earlier.resembles(now) && isOnlyMatch(earlier, now, lost, blanks)
		},
	} {
		for i := range blanks {
			blank := &blanks[i]
			at := slices.IndexFunc(lost, func(earlier addedRow) bool { return !blank.isKnown && same(earlier, blank.addedRow) })
			if at >= 0 {
				blank.ID, blank.isKnown = lost[at].ID, true
				j.known = append(j.known, blank.addedRow)
				lost = slices.Delete(lost, at, at+1)
			}
		}
	}
	for _, blank := range blanks {
		if !blank.isKnown {
			j.refuseDoubtful(blank, lost)
		}
	}
	j.fillIDs(blanks)
	return nil
}

// isOnlyMatch reports whether two rows resemble each other and no other. Those on one line may resemble others too.
func isOnlyMatch(earlier, now addedRow, lost []addedRow, blanks []blankRow) bool {
	open := slices.DeleteFunc(slices.Clone(blanks), func(b blankRow) bool { return b.isKnown })
	hasRival := slices.ContainsFunc(open, func(b blankRow) bool { return b.Line != now.Line && earlier.resembles(b.addedRow) }) ||
		slices.ContainsFunc(lost, func(other addedRow) bool { return other.ID != earlier.ID && other.resembles(now) })
	return !hasRival || earlier.Line == now.Line && len(open) == len(lost)
}

// readBlanks returns the file's rows with blank keys, and the earlier ones whose ids have not been typed in.
func (j *join) readBlanks(ctx context.Context) (blanks []blankRow, earlier []addedRow, err error) {
	rows, err := j.file.rows.Open(ctx)
	if err != nil {
		return nil, nil, err
	}
	id, hasID := j.idField()
	isTyped := map[uint64]bool{}
	for _, added := range j.history.Added {
		isTyped[id.sum(row.NewInt(added.ID))] = false
	}
	err = eachRow(ctx, rows, func(batch *row.Batch, i int) error {
		r := fileCells{values: batch.Row(i), origin: batch.Origin, line: batch.Lines[i]}
		if j.hasBlankKey(r.values) {
			blanks = append(blanks, blankRow{addedRow: j.asAdded(r), cells: fileCells{origin: r.origin, line: r.line}})
		} else if hasID {
			hash := id.sum(r.values[id.at])
			if _, wasAdded := isTyped[hash]; wasAdded {
				isTyped[hash] = true
			}
		}
		return nil
	})
	earlier = slices.DeleteFunc(slices.Clone(j.history.Added),
		func(r addedRow) bool { return r.ID != 0 && isTyped[id.sum(row.NewInt(r.ID))] })
	return blanks, earlier, err
}

func (j *join) refuseDoubtful(blank blankRow, lost []addedRow) {
	if len(lost) > 0 {
		way := "export again"
		if lost[0].ID != 0 {
			way = "if it is, type its id, " + strconv.FormatInt(lost[0].ID, 10) + "; if not, load the file once without it"
		}
		j.conflict(blank.cells, -1, "the row has no id, and may be the one that an earlier load added from row %d; %s", lost[0].Line, way)
		return
	}
	for _, file := range slices.Sorted(maps.Keys(j.elsewhere)) {
		added := j.elsewhere[file]
		isCopy := slices.ContainsFunc(added, func(r addedRow) bool { return maps.Equal(r.Cells, blank.Cells) })
		if !isCopy && slices.ContainsFunc(added, func(r addedRow) bool { return r.resembles(blank.addedRow) }) {
			j.conflict(blank.cells, -1, "the row has no id, and is much like one that was loaded from another copy of this export; "+
				"make the edit in %s, or type a new id if it is another row", file)
			return
		}
	}
}

// fillIDs makes the file's rows read with the ids of the blank ones, which come in this order.
func (j *join) fillIDs(blanks []blankRow) {
	id, hasID := j.idField()
	if !hasID || len(j.known) == 0 {
		return
	}
	filled, open := *j.file.rows, j.file.rows.Open
	filled.Open = func(ctx context.Context) (row.Reader, error) {
		rows, err := open(ctx)
		if err != nil {
			return nil, err
		}
		rest := blanks
		return row.Map(rows, func(batch *row.Batch) error {
			for i := range batch.Len() {
				if len(rest) == 0 || !batch.Row(i)[id.at].IsNull() {
					continue
				}
				if rest[0].ID != 0 {
					batch.Row(i)[id.at] = row.NewInt(rest[0].ID)
				}
				rest = rest[1:]
			}
			return nil
		}), nil
	}
	j.file.rows = &filled
}

// rememberNewRows puts the new rows in a history, under the ids that they now have in the target.
func (j *join) rememberNewRows(ctx context.Context, target dialect.Source, into *tableHistory) error {
	id, hasID := j.idField()
	if hasID && len(j.newRows) > 0 {
		if err := j.findIDs(ctx, target, id); err != nil {
			return err
		}
	}
	for _, r := range j.newRows {
		if r.ID != 0 {
			r.id = id.sum(row.NewInt(r.ID))
			r.base = baseRow{Sum: r.base.Sum + r.id, Count: 1}
		}
		into.Rows[r.id] = r.base
		into.Added = append(into.Added, r.addedRow)
	}
	return nil
}

// findIDs gives each new row the id of a stored row that has its cells, and that the file did not have.
func (j *join) findIDs(ctx context.Context, target dialect.Source, id field) error {
	contents, err := target.Rows(ctx, &schema.Schema{Tables: []schema.Table{*j.wanted}})
	if err != nil || contents.Tables[j.wanted.ID()] == nil {
		return err
	}
	stored := contents.Tables[j.wanted.ID()]
	idAt := slices.Index(stored.Columns, j.file.rows.Columns[id.at])
	if idAt < 0 {
		return nil
	}
	// Rows are grouped by the columns that they fill, since defaults may have filled the others.
	shapes, waiting := map[uint64][]field{}, map[uint64][]*newRow{}
	for i := range j.newRows {
		var shape, sum uint64
		var fields []field
		for _, f := range slices.Concat(j.inFile, j.added) {
			name := j.file.rows.Columns[f.at]
			if hash, filled := j.newRows[i].Cells[name]; filled && slices.Contains(stored.Columns, name) {
				fields = append(fields, field{cellHasher: f.cellHasher, at: slices.Index(stored.Columns, name)})
				shape += f.seed
				sum += hash
			}
		}
		shapes[shape], waiting[sum] = fields, append(waiting[sum], &j.newRows[i])
	}
	rows, err := stored.Open(ctx)
	if err != nil {
		return err
	}
	found := map[uint64][]int64{}
	err = eachRow(ctx, rows, func(batch *row.Batch, i int) error {
		if key := batch.Row(i)[idAt]; key.Kind() == row.Int && key.Int() > j.highestID {
			for _, fields := range shapes {
				if sum := total(fields, batch.Row(i)); waiting[sum] != nil {
					found[sum] = append(found[sum], key.Int())
				}
			}
		}
		return nil
	})
	// A stored row that fits more new rows than it should is no proof of any.
	claims := map[int64]int{}
	for sum, ids := range found {
		slices.Sort(ids)
		found[sum] = ids[max(len(ids)-len(waiting[sum]), 0):]
		for _, id := range found[sum] {
			claims[id]++
		}
	}
	for sum, ids := range found {
		for i, id := range ids {
			if claims[id] == 1 {
				waiting[sum][i].ID = id
			}
		}
	}
	return err
}
