package parquet

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// encoding is the type of a column in the file, and how a value that is not NULL becomes one of it.
type encoding struct {
	node   parquet.Node
	encode func(to *parquet.Value, v row.Value)
}

// survey is what the values of a column are like. Parquet has one type for them all, while SQLite can hold any value in any column,
// and a decimal may declare no scale.
type survey struct {
	declared schema.Type
	// kinds has a bit for each kind of value.
	kinds uint
	// misfit is set if a value of the declared type's kind would not read back the same from that type.
	misfit bool
	// notUTF8 is set if some text is not.
	notUTF8 bool
	// lowest and highest bound the integers, or the microseconds of moments.
	lowest, highest int64
	// whole and scale are the most digits before and after the point of a number that is exact.
	whole, scale int
	// leastScale is 1 more than the fewest digits after the point. endsInZero is set if a fraction does.
	leastScale int
	endsInZero bool
	// largest is the size, without its point, of a number with the greatest scale whose digits have been counted.
	largest int64
}

func (s *survey) see(v row.Value) {
	if v.IsNull() {
		return
	}
	s.kinds |= 1 << v.Kind()
	switch kind := s.declared.Kind; v.Kind() {
	case row.Int, row.Date, row.Time, row.DateTime, row.Instant:
		s.lowest = min(s.lowest, v.Int())
		s.highest = max(s.highest, v.Int())
	case row.Decimal:
		s.seeDigits(v)
	case row.Float:
		s.misfit = s.misfit || kind == schema.SmallFloat && widen(float32(v.Float())) != v.Float() && !math.IsNaN(v.Float())
	case row.Text:
		s.notUTF8 = s.notUTF8 || !utf8.ValidString(v.Text())
		s.misfit = s.misfit || kind == schema.UUID && !cells.IsUUID(v.Text()) || isJSON(kind) && !json.Valid([]byte(v.Text()))
	}
}

func isJSON(kind schema.Kind) bool { return kind == schema.JSON || kind == schema.JSONB }

func (s *survey) seeDigits(v row.Value) {
	// Most numbers have the scale of those before them, and no more digits.
	unscaled, scale, isShort := v.Unscaled()
	size := max(unscaled, -unscaled)
	if isShort && scale == s.scale && scale+1 == s.leastScale && size <= s.largest {
		s.endsInZero = s.endsInZero || scale > 0 && unscaled%10 == 0
		return
	}
	if isShort && scale >= s.scale {
		s.largest = size
	}
	s.countDigits(v)
}

func (s *survey) countDigits(v row.Value) {
	var buffer [32]byte
	whole, fraction, _ := strings.Cut(string(v.Append(buffer[:0])), ".")
	s.whole = max(s.whole, len(strings.TrimLeft(whole, "-0")))
	s.scale = max(s.scale, len(fraction))
	s.endsInZero = s.endsInZero || strings.HasSuffix(fraction, "0")
	if s.leastScale == 0 || len(fraction) < s.leastScale {
		s.leastScale = len(fraction) + 1
	}
}

// only reports whether the column has no values but of these kinds.
func (s *survey) only(kinds ...row.Kind) bool {
	others := s.kinds
	for _, kind := range kinds {
		others &^= 1 << kind
	}
	return others == 0
}

// departs reports whether a value so far needs another type than the declared one, or would not read back from that as it is.
func (s survey) departs() bool {
	t := s.declared
	kind := usualKind(t)
	switch {
	case s.kinds == 0:
		return false
	case !s.only(kind) || s.misfit || s.notUTF8:
		return true
	case kind == row.Int:
		return !s.fitsInteger()
	case kind == row.Decimal:
		otherScale := s.scale != t.Scale || s.leastScale-1 != t.Scale
		return t.Precision == 0 || t.Precision > digitsIn128 || otherScale || s.whole > t.Precision-t.Scale
	case t.Kind.IsTemporal():
		return moment(kind, s.lowest, 0).Kind() != kind || moment(kind, s.highest, 0).Kind() != kind
	default:
		return false
	}
}

// usualKind is the kind of the values of a type.
func usualKind(t schema.Type) row.Kind {
	switch kind := t.Kind; {
	case kind == schema.Boolean:
		return row.Bool
	case kind.IsInteger():
		return row.Int
	case kind == schema.Decimal:
		return row.Decimal
	case kind.IsFloat():
		return row.Float
	case kind.IsBytes():
		return row.Bytes
	case kind == schema.Date:
		return row.Date
	case kind == schema.Time:
		return row.Time
	case kind == schema.DateTime:
		return row.DateTime
	case kind == schema.DateTimeTZ:
		return row.Instant
	default:
		return row.Text
	}
}

// choose returns the declared type if it holds every value, and otherwise one that does. It adds the hint that the column needs.
func (s *survey) choose(name string, h *hints) encoding {
	if s.kinds == 0 {
		s.kinds = 1 << usualKind(s.declared)
	}
	switch kind := s.declared.Kind; {
	case s.only(row.Int) && kind != schema.Decimal:
		return s.integers()
	case s.only(row.Int, row.Decimal):
		return s.decimals(name, h)
	case s.only(row.Bool):
		return encoding{parquet.Leaf(parquet.BooleanType), encodeBool}
	case s.only(row.Float) && kind == schema.SmallFloat && !s.misfit:
		return encoding{parquet.Leaf(parquet.FloatType), encodeFloat}
	case s.only(row.Float):
		return encoding{parquet.Leaf(parquet.DoubleType), encodeDouble}
	case s.only(row.Bytes):
		return encoding{parquet.Leaf(parquet.ByteArrayType), encodeBytes}
	case s.only(row.Date):
		return encoding{parquet.Date(), encodeDate}
	case s.only(row.Time):
		return encoding{parquet.TimeAdjusted(parquet.Microsecond, false), encodeMicros}
	case s.only(row.DateTime), s.only(row.Instant):
		return encoding{parquet.TimestampAdjusted(parquet.Microsecond, s.only(row.Instant)), encodeMicros}
	case !s.only(row.Text) || s.notUTF8:
		h.Mixed = append(h.Mixed, name)
		return encoding{parquet.String(), encodeMixed}
	case kind == schema.UUID && !s.misfit:
		return encoding{parquet.UUID(), encodeUUID}
	case isJSON(kind) && !s.misfit:
		return encoding{parquet.JSON(), encodeBytes}
	default:
		return encoding{parquet.String(), encodeBytes}
	}
}

func (s *survey) fitsInteger() bool {
	lowest, highest := s.declared.IntegerRange()
	return lowest <= s.lowest && uint64(s.highest) <= highest
}

func (s *survey) integers() encoding {
	_, highest := s.declared.IntegerRange()
	fits := s.fitsInteger()
	switch {
	case fits && highest <= math.MaxInt16:
		return encoding{parquet.Int(16), encodeInt32}
	case fits && highest <= math.MaxInt32:
		return encoding{parquet.Int(32), encodeInt32}
	default:
		return encoding{parquet.Int(64), encodeInt64}
	}
}

func (s *survey) decimals(name string, h *hints) encoding {
	if s.kinds&(1<<row.Int) != 0 {
		s.countDigits(row.NewInt(s.lowest))
		s.countDigits(row.NewInt(s.highest))
	}
	t := s.declared
	isDeclared := t.Kind == schema.Decimal && t.Precision > 0 && s.scale <= t.Scale && s.whole <= t.Precision-t.Scale
	scalesDiffer := s.leastScale-1 < s.scale && s.leastScale > 0
	switch {
	case isDeclared && t.Precision <= digitsIn128:
		return decimalEncoding(t.Precision, t.Scale)
	case s.whole+s.scale > digitsIn128, scalesDiffer && s.endsInZero:
		return encoding{parquet.String(), encodeAsText}
	case scalesDiffer:
		h.Padded = append(h.Padded, name)
	}
	return decimalEncoding(digitsIn128, s.scale)
}

func encodeBool(to *parquet.Value, v row.Value)   { *to = parquet.BooleanValue(v.Bool()) }
func encodeInt32(to *parquet.Value, v row.Value)  { *to = parquet.Int32Value(int32(v.Int())) }
func encodeInt64(to *parquet.Value, v row.Value)  { *to = parquet.Int64Value(v.Int()) }
func encodeFloat(to *parquet.Value, v row.Value)  { *to = parquet.FloatValue(float32(v.Float())) }
func encodeDouble(to *parquet.Value, v row.Value) { *to = parquet.DoubleValue(v.Float()) }
func encodeMicros(to *parquet.Value, v row.Value) { *to = parquet.Int64Value(v.Micros()) }
func encodeAsText(to *parquet.Value, v row.Value) { *to = parquet.ByteArrayValue(v.Append(nil)) }

func encodeDate(to *parquet.Value, v row.Value) {
	*to = parquet.Int32Value(int32(v.Micros() / row.MicrosPerDay))
}

// encodeBytes makes no copy, since the library only reads a value's bytes.
func encodeBytes(to *parquet.Value, v row.Value) {
	*to = parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(v.Text()), len(v.Text())))
}

func encodeUUID(to *parquet.Value, v row.Value) {
	id := make([]byte, 16)
	_, _ = hex.Decode(id, []byte(strings.ReplaceAll(v.Text(), "-", ""))) // the survey has checked its spelling
	*to = parquet.FixedLenByteArrayValue(id)
}

func encodeMixed(to *parquet.Value, v row.Value) {
	if v.Kind() == row.Text {
		v = row.NewText(grid.Escape(grid.MarkUntyped(v).Text(), grid.ForRecords))
	}
	encodeAsText(to, v)
}

// levelField is the library's private field that tells a value from NULL. It is set in place only if it is still one byte.
var (
	levelField, _ = reflect.TypeFor[parquet.Value]().FieldByName("definitionLevel")
	inPlace       = levelField.Type == reflect.TypeFor[uint8]()
)

// markPresent gives a value the level of one that is not NULL. [parquet.Value.Level] copies the value around in a way that
// stalls the processor, which took more than half of the time of writing a file.
func markPresent(v *parquet.Value, column int) {
	if inPlace {
		*(*uint8)(unsafe.Add(unsafe.Pointer(v), levelField.Offset)) = 1
	} else {
		*v = v.Level(0, 1, column)
	}
}
