package row

import "slices"

// Arranger returns a function for [Map] that keeps the columns at these positions,
// in this order, with their places. A position of -1 adds an [Absent] column. The
// function serves one pass.
func Arranger(positions []int) func(*Batch) error {
	var original, arranged *Origin
	return func(batch *Batch) error {
		if batch.Origin != original {
			original = batch.Origin
			arranged = original.arranged(positions)
		}
		for i := range batch.Len() {
			keepRowFault(batch.Row(i), positions)
		}
		batch.Select(positions)
		batch.Origin = arranged
		return nil
	}
}

// keepRowFault moves the fault of a broken line out of a column that goes.
func keepRowFault(values []Value, positions []int) {
	fault := slices.IndexFunc(values, Value.IsRowFault)
	if fault < 0 || slices.Contains(positions, fault) {
		return
	}
	if kept := slices.IndexFunc(positions, func(at int) bool { return at >= 0 }); kept >= 0 {
		values[positions[kept]] = values[fault]
	}
}

func (o *Origin) arranged(positions []int) *Origin {
	if o == nil || o.Cells == nil {
		return o
	}
	arranged := *o
	arranged.Cells = make([]int, len(positions))
	for i, at := range positions {
		if at >= 0 && at < len(o.Cells) {
			arranged.Cells[i] = o.Cells[at]
		}
	}
	return &arranged
}
