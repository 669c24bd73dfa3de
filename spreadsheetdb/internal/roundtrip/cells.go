package roundtrip

import (
	"math/bits"

	"github.com/schemactl/schemactl/row"
)

// mostDiffering bounds the cells of a row that are told apart, since each one doubles the search.
const mostDiffering = 20

// changedInDatabase works out which of the cells that differ were changed in the database, if each was
// changed on one side only. The base is the hash that the pairs had in the export. Hashes add up, so
// taking each cell from the side that left it alone gives that hash, and any other choice does not.
//
// If the row was loaded from the file before, a cell that was empty then may have got its default.
func (m *matching) changedInDatabase(values, stored []row.Value, base uint64, wasLoaded bool) (pairs []int, found bool) {
	const defaulted = -1
	var differing []int
	var steps []uint64
	var sum uint64
	for pair := range m.inFile {
		f := &m.inFile[pair]
		inFile, inStored := f.sum(values[f.at]), f.sum(stored[m.inStored[pair].at])
		sum += inStored
		if inFile != inStored {
			differing, steps = append(differing, pair), append(steps, inFile-inStored)
		}
		if wasLoaded && inStored != 0 && inStored == m.defaults[pair] {
			differing, steps = append(differing, defaulted), append(steps, -inStored)
		}
	}
	if len(differing) > mostDiffering {
		return nil, false
	}
	// In the order of a Gray code, each choice differs from the last in one cell.
	var chosen uint
	for n := uint(1); sum != base; n++ {
		at := bits.TrailingZeros(n)
		if at == len(differing) {
			return nil, false
		}
		chosen ^= 1 << at
		sum += steps[at]
		steps[at] = -steps[at]
	}
	for at, pair := range differing {
		if chosen&(1<<at) != 0 && pair != defaulted {
			pairs = append(pairs, pair)
		}
	}
	return pairs, true
}
