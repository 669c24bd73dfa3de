package hashset

import (
	"math/rand/v2"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSetsOnDiskAgreeWithMaps(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		disk := &Store{held: 16}
		sets := disk.NewSets(2)
		seen := []map[uint64]bool{{}, {}}
		for i, s := range sets {
			for range random.IntN(200) {
				hash := random.Uint64N(150)
				seen[i][hash] = true
				must(t, s.Add(hash))
			}
			must(t, s.Finish())
		}
		var want int64
		for hash := range seen[0] {
			if !seen[1][hash] {
				want++
			}
		}
		missing, err := sets[0].CountNotIn(sets[1])
		must(t, err)
		if missing != want || sets[0].Distinct != int64(len(seen[0])) {
			t.Errorf("seed %d: %d missing of %d, want %d of %d", seed, missing, sets[0].Distinct, want, len(seen[0]))
		}
		must(t, disk.Close())
	}
}
