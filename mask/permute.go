package mask

import (
	"crypto/aes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// bandTops keep ordinary ids ordinary: far from the end of a 32-bit counter, and exact in a spreadsheet.
var bandTops = []uint64{1e9 - 1, 1e15 - 1, math.MaxInt64}

// permute maps whole numbers one to one. Each stays within its band, so it keeps its sign and fits every type that it did.
func (m *masker) permute(n int64) int64 {
	if n < 0 {
		return ^m.permute(^n)
	}
	value := uint64(n)
	low, high := uint64(0), uint64(math.MaxInt64)
	for _, top := range slices.Concat(bandTops, m.highest) {
		if top < value {
			low = max(low, top+1)
		} else {
			high = min(high, top)
		}
	}
	// The cipher is over a power of two. Repeating it until it lands in the band is one to one as well.
	half := (bits.Len64(high-low) + 1) / 2
	offset := m.encipher(value-low, half)
	for offset > high-low {
		offset = m.encipher(offset, half)
	}
	return int64(low + offset)
}

// encipher is a Feistel network over numbers of twice so many bits.
func (m *masker) encipher(number uint64, half int) uint64 {
	const rounds = 10
	lowBits := uint64(1)<<half - 1
	left, right := number>>half, number&lowBits
	m.buffer = slices.Grow(m.buffer[:0], aes.BlockSize)[:aes.BlockSize]
	for round := range uint64(rounds) {
		binary.BigEndian.PutUint64(m.buffer, right)
		binary.BigEndian.PutUint64(m.buffer[8:], round<<8|uint64(half))
		m.block.Encrypt(m.buffer, m.buffer)
		left, right = right, left^binary.BigEndian.Uint64(m.buffer)&lowBits
	}
	return left<<half | right
}
