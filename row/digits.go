package row

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// Numbers and dates are most of what an export writes. Their digits are worked out eight at a time in one word, with no
// loop whose end the processor would have to guess.

// eightDigits returns the digits of a number below 1e8, one to a byte, with the first in the lowest.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F_0000007F
	twos := hundreds | (fours-hundreds*100)<<16
	tens := twos * 103 >> 10 & 0x000F_000F_000F_000F
	return tens | (twos-tens*10)<<8
}

// appendDigits appends the first so many digits of a word.
func appendDigits(to []byte, digits uint64, count int) []byte {
	const zeros = 0x30303030_30303030
	return binary.LittleEndian.AppendUint64(to, digits|zeros)[:len(to)+count]
}

// appendPadded appends a number with zeros in front, to a width of at most 8.
func appendPadded(to []byte, n uint64, width int) []byte {
	return appendDigits(to, eightDigits(n)>>(64-8*width), width)
}

func appendInt(to []byte, n int64) []byte {
	if n <= 0 || n >= 1e8 {
		return strconv.AppendInt(to, n, 10)
	}
	digits := eightDigits(uint64(n))
	zeros := bits.TrailingZeros64(digits) / 8
	return appendDigits(to, digits>>(8*zeros), 8-zeros)
}

// appendFraction appends so many millionths with their point and no zeros at the end, or nothing for none.
func appendFraction(to []byte, millionths int64) []byte {
	if millionths == 0 {
		return to
	}
	digits := eightDigits(uint64(millionths) * 100)
	return appendDigits(append(to, '.'), digits, 8-bits.LeadingZeros64(digits)/8)
}

// appendThree appends a number's digits as a first part of some width, and then two pairs with a separator before each.
func appendThree(to []byte, n uint64, width int, separator byte) []byte {
	digits := eightDigits(n)
	to = appendDigits(to, digits>>(32-8*width), width)
	return append(to, separator, '0'+byte(digits>>32), '0'+byte(digits>>40), separator, '0'+byte(digits>>48), '0'+byte(digits>>56))
}
