package roundtrip

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

var _ dialect.Rememberer = (*Edits)(nil)

// advance is what a row's base becomes, unless the load leaves that row out.
type advance struct {
	id    uint64
	base  baseRow
	place row.Place
	// removes is set if the file has fewer such rows than it had.
	removes bool
}

func (j *join) advance(e *entry, base baseRow) {
	j.advances = append(j.advances, advance{id: e.id, base: base, place: e.origin.Place(e.line, -1), removes: e.inFile < e.inExport})
}

// advanceEdited makes the file's row the base. An edit in a column that is not loaded stays an edit.
func (j *join) advanceEdited(e *entry, r fileCells, oneSided uint64, changedInDatabase []int) {
	sum := oneSided
	for _, f := range j.added {
		if j.takes(f) {
			sum += f.sum(r.values[f.at])
		}
	}
	for pair, f := range j.inFile {
		if j.takes(f) || slices.Contains(changedInDatabase, pair) {
			sum += f.sum(r.values[f.at])
		} else if e.stored != nil {
			sum += f.sum(e.stored[j.inStored[pair].at])
		}
	}
	j.advance(e, baseRow{Sum: sum, Count: 1})
}

// Remember implements [dialect.Rememberer].
func (e *Edits) Remember(ctx context.Context, leftOut []row.Place) (func(committed bool), error) {
	changes := slices.ContainsFunc(e.joins, func(j *join) bool {
		return len(j.advances)+len(j.newRows) > 0 || len(j.known) != len(j.history.Added)
	})
	if e.histories == nil || !changes && e.histories.pending == nil {
		return func(bool) {}, nil
	}
	isLeftOut := map[row.Place]bool{}
	for _, place := range leftOut {
		place.Cell = ""
		isLeftOut[place] = true
	}
	next := history{Fingerprint: e.fingerprint(), Tables: map[string]*tableHistory{}}
	maps.Copy(next.Tables, e.histories.own.Tables)
	for _, j := range e.joins {
		table := &tableHistory{Rows: map[uint64]baseRow{}, Added: j.known}
		maps.Copy(table.Rows, j.history.Rows)
		for _, a := range j.advances {
			if !isLeftOut[a.place] {
				table.Rows[a.id] = a.base
			}
		}
		j.newRows = slices.DeleteFunc(j.newRows, func(r newRow) bool { return isLeftOut[r.place] })
		if err := j.rememberNewRows(ctx, e.target.Target, table); err != nil {
			return nil, err
		}
		next.Tables[j.exported.Name.String()] = table
	}
	settle, err := e.histories.propose(next)
	if err != nil {
		return nil, fmt.Errorf("save what is loaded from %s: %w", e.file.Name, err)
	}
	return settle, nil
}

func (e *Edits) fingerprint() (sum uint64) {
	for _, j := range e.joins {
		sum += j.fingerprint
	}
	return sum
}
