package roundtrip

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Stored records hold these hashes, so they must never change.
func TestMixIsXXH64(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		a, b := random.Uint64(), random.Uint64()
		if want := xxhash.Sum64(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, a), b)); mix(a, b) != want {
			t.Fatalf("mix(%d, %d) = %d, want %d", a, b, mix(a, b), want)
		}
	}
}

func TestAFloatHashesAsItsShortestDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	h := newCellHasher("weight", schema.Float, false)
	for range 10_000 {
		f := row.NewDecimal(random.Int64N(1e17)>>random.IntN(57)*int64(1-2*random.IntN(2)), random.IntN(6)).Float()
		digits, _ := row.ParseDecimal(strconv.FormatFloat(f, 'f', -1, 64))
		if h.sum(row.NewFloat(f)) != h.ofDecimal(digits) {
			t.Fatalf("%v does not hash as %v", f, digits)
		}
	}
}
