package roundtrip

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// shownDigits is how many digits of a double survive a spreadsheet program.
const shownDigits = 15

// cellHasher hashes what a cell means, so that the hash is the same whether the
// value comes from the database or from any program's copy of the file. A row's
// hash is the sum of its cells', so a column that one side lacks can be made up
// from the other. NULL is 0.
type cellHasher struct {
	seed    uint64
	kind    schema.Kind
	convert row.Converter
	// unchanged is the kind of value that convert gives back as it is.
	unchanged row.Kind
	// rounded is set if floats count to [shownDigits] only.
	rounded bool
	// padTo is the length that text is padded to with spaces, or 0.
	padTo int
}

// converters holds a [row.Converter] by [schema.Kind], since making one for each of thousands of columns takes a while.
var converters sync.Map

func converterTo(kind schema.Kind) row.Converter {
	convert, known := converters.Load(kind)
	if !known {
		convert = row.To(schema.Type{Kind: kind})
		converters.Store(kind, convert)
	}
	return convert.(row.Converter)
}

func newCellHasher(name string, kind schema.Kind, rounded bool) cellHasher {
	h := cellHasher{seed: xxhash.Sum64String(name), kind: kind, rounded: rounded}
	switch {
	case kind.IsFloat():
		h.convert = converterTo(schema.Float)
	case kind.IsNumber():
		h.convert = converterTo(schema.Decimal)
		h.unchanged = row.Decimal
	case kind == schema.Date:
		h.convert = converterTo(schema.DateTime)
	case kind.IsTemporal(), kind.IsBytes(), kind == schema.Boolean:
		h.convert = converterTo(kind)
	}
	if kind == schema.Boolean {
		h.unchanged = row.Bool
	}
	return h
}

func (h *cellHasher) sum(v row.Value) uint64 {
	switch kind := v.Kind(); {
	case kind == row.Null:
		return 0
	case kind == row.Int && h.kind.IsInteger():
		return h.ofNumber(v.Int(), 0)
	case kind == h.unchanged, kind == row.Float && h.kind.IsNumber(), kind == row.Invalid:
	case h.convert != nil:
		converted, err := h.convert(v)
		if err != nil {
			return h.ofText(v.String())
		}
		v = converted
	}
	switch kind := v.Kind(); {
	case kind == row.Text || kind == row.Bytes:
		return h.ofText(v.Text())
	case kind == row.Float && v.Float()*0 == 0:
		return h.ofFloat(v.Float())
	case h.convert == nil || kind == row.Invalid || kind == row.Float:
		return h.ofText(v.String())
	case kind == row.Int:
		return h.ofNumber(v.Int(), 0)
	case kind == row.Decimal:
		return h.ofDecimal(v)
	default:
		return h.ofNumber(v.Micros(), math.MaxInt32) // a moment, or a boolean
	}
}

// mayBeStray reports whether a reader could take the value for something else.
func (h *cellHasher) mayBeStray(v row.Value) bool {
	return h.convert != nil && (v.Kind() == row.Text || h.kind.IsTemporal() && v.Kind() > row.Null && v.Kind() < row.Text)
}

func (h *cellHasher) ofText(text string) uint64 {
	if h.padTo > 0 {
		text += strings.Repeat(" ", max(h.padTo-utf8.RuneCountInString(text), 0))
	}
	return mix(xxhash.Sum64String(text), h.seed)
}

// ofNumber hashes digits times a power of ten.
func (h *cellHasher) ofNumber(digits int64, power int) uint64 {
	if digits == 0 {
		power = 0
	}
	if digits != 0 && digits%1e6 == 0 { // as nearly every moment is
		digits /= 1e6
		power += 6
	}
	for ; digits != 0 && digits%10 == 0; digits /= 10 {
		power++
	}
	return mix(uint64(digits), h.seed+uint64(power)+1<<40)
}

func (h *cellHasher) ofDecimal(v row.Value) uint64 {
	if unscaled, scale, short := v.Unscaled(); short {
		return h.ofNumber(unscaled, -scale)
	}
	whole, fraction, _ := strings.Cut(v.String(), ".")
	digits := strings.TrimRight(whole+fraction, "0")
	power := len(whole) - len(digits)
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil || digits == "" {
		return h.ofNumber(n, power)
	}
	return h.ofText(digits + "e" + strconv.Itoa(power))
}

// ofFloat rounds as LibreOffice does: half up, from the shortest digits.
func (h *cellHasher) ofFloat(f float64) uint64 {
	// No two decimals of 15 digits give one double, so these are its shortest digits.
	if thousandths := math.Round(f * 1e3); h.convert != nil && math.Abs(thousandths) < 1e15 && thousandths/1e3 == f {
		return h.ofNumber(int64(thousandths), -3)
	}
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], math.Abs(f), 'e', -1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	var digits int64
	count := 0
	for _, c := range mantissa {
		if c == '.' {
			continue
		}
		if h.rounded && count == shownDigits {
			if c >= '5' {
				digits++
			}
			break
		}
		digits, count = digits*10+int64(c-'0'), count+1
	}
	power -= count - 1
	if f < 0 {
		digits = -digits
	}
	if h.convert == nil {
		// With no type to go by, a number and its text are the same cell.
		f, _ = strconv.ParseFloat(strconv.FormatInt(digits, 10)+"e"+strconv.Itoa(power), 64)
		return h.ofText(row.NewFloat(f).String())
	}
	return h.ofNumber(digits, power)
}

// mix is XXH64 of the two numbers, lowest byte first. Spelled out for that length, it takes a third of the library's time.
func mix(a, b uint64) uint64 {
	const (
		prime1 = 11400714785074694791
		prime2 = 14029467366897019727
		prime3 = 1609587929392839161
		prime4 = 9650029242287828579
		prime5 = 2870177450012600261
		length = 16
	)
	h := uint64(prime5 + length)
	h = bits.RotateLeft64(h^(bits.RotateLeft64(a*prime2, 31)*prime1), 27)*prime1 + prime4
	h = bits.RotateLeft64(h^(bits.RotateLeft64(b*prime2, 31)*prime1), 27)*prime1 + prime4
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return h ^ h>>32
}

// field is a column to hash, and where it is in a row.
type field struct {
	cellHasher
	at    int
	isKey bool
}

// sumOf returns the hash of some cells, and of those among them that are the
// key. A key with NULL in it identifies nothing, so it is not usable.
func sumOf(fields []field, values []row.Value) (sum, key uint64, usable bool) {
	nulls := false
	for i := range fields {
		f := &fields[i]
		cell := f.sum(values[f.at])
		sum += cell
		if f.isKey {
			key, usable, nulls = key+cell, true, nulls || values[f.at].IsNull()
		}
	}
	return sum, key, usable && !nulls
}
