package cells

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/schemactl/schemactl/row"
)

// KeySet tells whether values are distinct. Ids that count up cost no memory, and others eight bytes each.
type KeySet struct {
	// The ids from start up to next came first, in order.
	start, next int64
	count       int64
	others      []int64
	seed        maphash.Seed
}

// NewKeySet returns an empty set.
func NewKeySet() *KeySet { return &KeySet{seed: maphash.MakeSeed()} }

func (k *KeySet) add(cell row.Value, r guess) {
	key := r.integer
	if !r.isInteger || r.traits&code != 0 {
		key = int64(maphash.String(k.seed, cell.String()))
	}
	k.count++
	if k.count == 1 {
		k.start, k.next = key, key
	}
	if key == k.next && key < math.MaxInt64 && k.others == nil {
		k.next++
	} else {
		k.others = append(k.others, key)
	}
}

// Identifies reports whether each of so many rows has a value of its own.
func (k *KeySet) Identifies(rows int64) bool {
	slices.Sort(k.others)
	for i, key := range k.others {
		if i > 0 && key == k.others[i-1] || key >= k.start && key < k.next {
			return false
		}
	}
	return rows > 0 && k.count == rows
}
