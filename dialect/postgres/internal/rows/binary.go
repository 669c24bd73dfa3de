package rows

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	// serverEpoch is 2000-01-01, from which the server counts time.
	serverEpoch = 946_684_800_000_000
)

func hasBinaryForm(t schema.Type) bool { return t.Kind != schema.Other && t.Kind != schema.Interval }

// form is how the values of a column are written in binary.
type form uint8

const (
	asIs form = iota
	asBool
	asInt2
	asInt4
	asInt8
	asFloat4
	asFloat8
	asNumeric
	asDate
	asTime
	asTimestamp
	asJSONB
	asUUID
)

var forms = map[schema.Kind]form{
	schema.Boolean: asBool, schema.SmallInt: asInt2, schema.Integer: asInt4, schema.BigInt: asInt8,
	schema.SmallFloat: asFloat4, schema.Float: asFloat8, schema.Decimal: asNumeric, schema.Date: asDate, schema.Time: asTime,
	schema.DateTime: asTimestamp, schema.DateTimeTZ: asTimestamp, schema.JSONB: asJSONB, schema.UUID: asUUID,
}

// binaryEncoder writes rows in the binary format of COPY, with no allocation for
// an ordinary value. The driver's codecs take the rest.
type binaryEncoder struct {
	columns []*schema.Column
	forms   []form
	codecs  *pgtype.Map
}

func newBinaryEncoder(columns []*schema.Column) *binaryEncoder {
	return &binaryEncoder{columns, spell.Each(columns, func(c *schema.Column) form { return forms[c.Type.Kind] }), pgtype.NewMap()}
}

func (e *binaryEncoder) append(to []byte, batch *row.Batch) ([]byte, error) {
	if batch.IsPacked() {
		return append(to, batch.Packed...), nil
	}
	be := binary.BigEndian
	for i := range batch.Len() {
		to = be.AppendUint16(to, uint16(batch.Width))
		for c, value := range batch.Row(i) {
			kind := value.Kind()
			switch f := e.forms[c]; {
			case kind == row.Null:
				to = be.AppendUint32(to, math.MaxUint32)
			case f == asIs && (kind == row.Text || kind == row.Bytes):
				to = append(be.AppendUint32(to, uint32(len(value.Text()))), value.Text()...)
			case f == asInt4 && kind == row.Int && int64(int32(value.Int())) == value.Int():
				to = be.AppendUint64(to, 4<<32|uint64(uint32(value.Int())))
			case f == asInt8 && kind == row.Int, f == asTime && kind == row.Time:
				to = be.AppendUint64(be.AppendUint32(to, 8), uint64(value.Int()))
			case f == asInt2 && kind == row.Int && int64(int16(value.Int())) == value.Int():
				to = be.AppendUint16(be.AppendUint32(to, 2), uint16(value.Int()))
			case f == asBool && kind == row.Bool:
				to = append(to, 0, 0, 0, 1, byte(value.Int()))
			case f == asFloat8 && kind == row.Float:
				to = be.AppendUint64(be.AppendUint32(to, 8), math.Float64bits(value.Float()))
			case f == asFloat4 && kind == row.Float:
				to = be.AppendUint64(to, 4<<32|uint64(math.Float32bits(float32(value.Float()))))
			case f == asTimestamp && (kind == row.DateTime || kind == row.Instant):
				to = be.AppendUint64(be.AppendUint32(to, 8), uint64(value.Micros()-serverEpoch))
			case f == asDate && kind == row.Date:
				to = be.AppendUint64(to, 4<<32|uint64(uint32((value.Micros()-serverEpoch)/row.MicrosPerDay)))
			case f == asJSONB && kind == row.Text:
				to = append(append(be.AppendUint32(to, uint32(len(value.Text())+1)), 1), value.Text()...)
			default:
				if unscaled, scale, short := value.Unscaled(); f == asNumeric && kind == row.Decimal && short {
					to = appendNumeric(to, unscaled, scale)
					continue
				}
				if f == asUUID {
					if longer, ok := appendUUID(to, value.Text()); ok {
						to = longer
						continue
					}
				}
				var err error
				if to, err = e.appendParsed(to, f, value); err != nil {
					return to, row.Problem{
						Place: batch.Place(i, c), Column: e.columns[c].Name,
						Message: fmt.Sprintf("%s does not fit %s", value.Quoted(), e.columns[c].Type),
					}
				}
			}
		}
	}
	return to, nil
}

// appendNumeric writes unscaled / 10^scale in digits of base 10,000, which are
// aligned at the point. The server strips zeros at either end.
func appendNumeric(to []byte, unscaled int64, scale int) []byte {
	var sign uint16
	if unscaled < 0 {
		sign = 0x4000
		unscaled = -unscaled
	}
	var digits [6]uint16
	count := 0
	if part := scale % 4; part > 0 {
		unit := [...]int64{1, 10, 100, 1000}[part]
		digits[0] = uint16(unscaled % unit * (10000 / unit))
		unscaled /= unit
		count = 1
	}
	for ; unscaled > 0; unscaled /= 10000 {
		digits[count] = uint16(unscaled % 10000)
		count++
	}
	weight := count - 1 - (scale+3)/4
	to = binary.BigEndian.AppendUint32(to, uint32(8+2*count))
	to = binary.BigEndian.AppendUint64(to, uint64(count)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
	for count--; count >= 0; count-- {
		to = binary.BigEndian.AppendUint16(to, digits[count])
	}
	return to
}

// appendUUID reports false for any spelling but the usual one.
func appendUUID(to []byte, id string) ([]byte, bool) {
	if len(id) != 36 {
		return to, false
	}
	digits := make([]byte, 0, 32)
	for _, part := range [...]string{id[:8], id[9:13], id[14:18], id[19:23], id[24:]} {
		digits = append(digits, part...)
	}
	to, err := hex.AppendDecode(binary.BigEndian.AppendUint32(to, 16), digits)
	return to, err == nil
}

// appendParsed writes a value by way of its text: a bare UUID, a long decimal, and
// what only this engine has, such as infinity and dates before Christ.
func (e *binaryEncoder) appendParsed(to []byte, f form, value row.Value) ([]byte, error) {
	oid, parsed, err := parseAs(e.codecs, f, value.String())
	if err != nil {
		return to, err
	}
	start := len(to) + 4
	if to, err = e.codecs.Encode(oid, pgtype.BinaryFormatCode, parsed, append(to, 0, 0, 0, 0)); err == nil {
		binary.BigEndian.PutUint32(to[start-4:], uint32(len(to)-start))
	}
	return to, err
}

// parseAs reads text into the driver's type for a form.
func parseAs(codecs *pgtype.Map, f form, spelled string) (oid uint32, parsed any, err error) {
	switch f {
	case asUUID:
		oid = pgtype.UUIDOID
		parsed = new(pgtype.UUID)
	case asNumeric:
		oid = pgtype.NumericOID
		parsed = new(pgtype.Numeric)
	case asDate:
		oid = pgtype.DateOID
		parsed = new(pgtype.Date)
	case asTime:
		oid = pgtype.TimeOID
		parsed = new(pgtype.Time)
	case asTimestamp:
		oid = pgtype.TimestampOID
		parsed = new(pgtype.Timestamp)
		if zoned := new(pgtype.Timestamptz); codecs.Scan(pgtype.TimestamptzOID, pgtype.TextFormatCode, []byte(spelled), zoned) == nil {
			oid = pgtype.TimestamptzOID
			parsed = zoned
		}
	default:
		return 0, nil, fmt.Errorf("no binary form for %q", spelled)
	}
	return oid, parsed, codecs.Scan(oid, pgtype.TextFormatCode, []byte(spelled), parsed)
}
