package target

import "slices"

// A multiset holds hashes, each as often as it was added, and counts those that are taken.
type multiset struct {
	hashes []uint64
	// taken holds the count for each hash, at the first of its positions.
	taken []uint32
}

// sort ends the adding.
func (m *multiset) sort() {
	slices.Sort(m.hashes)
	m.taken = make([]uint32, len(m.hashes))
}

// take reports whether one of a hash was left.
func (m *multiset) take(hash uint64) bool {
	first, found := slices.BinarySearch(m.hashes, hash)
	if !found {
		return false
	}
	next := first + int(m.taken[first])
	if next == len(m.hashes) || m.hashes[next] != hash {
		return false
	}
	m.taken[first]++
	return true
}

// giveBack reports whether one of a hash had been taken.
func (m *multiset) giveBack(hash uint64) bool {
	first, found := slices.BinarySearch(m.hashes, hash)
	if !found || m.taken[first] == 0 {
		return false
	}
	m.taken[first]--
	return true
}
