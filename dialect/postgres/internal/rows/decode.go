package rows

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
)

// The days that a value can be, in microseconds since 1970: the years 1 to 9999.
const (
	firstMoment = -719_162 * row.MicrosPerDay
	lastMoment  = 2_932_897*row.MicrosPerDay - 1
)

// decoder turns the fields of a row into values.
type decoder struct {
	types   []uint32
	formats []int16
	// padded marks the columns of type character(n), whose spaces at the end are no part of the value.
	padded []bool
	// texts is storage that the values of many rows share.
	texts  strings.Builder
	codecs *pgtype.Map
	// packs is set if the rows stay as the server sent them.
	packs bool
}

func newDecoder(fields []pgconn.FieldDescription) *decoder {
	d := &decoder{formats: make([]int16, len(fields))}
	for _, field := range fields {
		d.types = append(d.types, field.DataTypeOID)
		d.padded = append(d.padded, field.DataTypeOID == pgtype.BPCharOID && field.TypeModifier > 0)
	}
	return d
}

// preferBinary asks for binary where printing would cost the server the most.
func (d *decoder) preferBinary() {
	d.codecs = pgtype.NewMap()
	for i, oid := range d.types {
		switch oid {
		case pgtype.Int4OID, pgtype.Int8OID, pgtype.Float8OID, pgtype.ByteaOID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
			d.formats[i] = pgtype.BinaryFormatCode
		}
	}
}

// pack asks for every field in binary, in which a row is just as COPY takes it.
func (d *decoder) pack() {
	d.packs = true
	for i := range d.formats {
		d.formats[i] = pgtype.BinaryFormatCode
	}
}

func (d *decoder) reset(batch *row.Batch, origin *row.Origin) {
	if d.packs {
		batch.Reset(0, origin)
	} else {
		batch.Reset(len(d.types), origin)
	}
}

// fill reports whether the batch became full before the result ended. So many rows came before the batch.
func (d *decoder) fill(batch *row.Batch, result *pgconn.ResultReader, before int64) bool {
	for !batch.Full() {
		if !result.NextRow() {
			return false
		}
		values := batch.Add(before + int64(batch.Len()) + 1)
		if d.packs {
			batch.Packed = appendTuple(batch.Packed, result.Values())
		} else {
			d.decode(result.Values(), values)
		}
	}
	return true
}

func appendTuple(to []byte, fields [][]byte) []byte {
	to = binary.BigEndian.AppendUint16(to, uint16(len(fields)))
	for _, field := range fields {
		if field == nil {
			to = binary.BigEndian.AppendUint32(to, math.MaxUint32)
		} else {
			to = append(binary.BigEndian.AppendUint32(to, uint32(len(field))), field...)
		}
	}
	return to
}

// keep returns a field as a string, mostly with no allocation.
func (d *decoder) keep(field []byte) string {
	const mostShared = 4 << 10
	if room := d.texts.Cap(); room-d.texts.Len() < len(field) {
		d.texts.Reset()
		d.texts.Grow(max(len(field), min(2*room, mostShared)))
	}
	start := d.texts.Len()
	d.texts.Write(field)
	return d.texts.String()[start:]
}

func (d *decoder) decode(fields [][]byte, into []row.Value) {
	for i, field := range fields {
		switch {
		case field == nil:
			into[i] = row.Value{}
		case d.formats[i] == pgtype.TextFormatCode:
			spelled := d.keep(field)
			if d.padded[i] {
				spelled = strings.TrimRight(spelled, " ")
			}
			into[i] = decodeText(d.types[i], spelled)
		default:
			into[i] = d.decodeBinary(d.types[i], field)
		}
	}
}

func (d *decoder) decodeBinary(oid uint32, field []byte) row.Value {
	be := binary.BigEndian
	switch oid {
	case pgtype.Int4OID:
		return row.NewInt(int64(int32(be.Uint32(field))))
	case pgtype.Int8OID:
		return row.NewInt(int64(be.Uint64(field)))
	case pgtype.Float8OID:
		return row.NewFloat(math.Float64frombits(be.Uint64(field)))
	case pgtype.ByteaOID:
		return row.NewBytes(field)
	case pgtype.DateOID:
		day := int64(int32(be.Uint32(field))) + serverEpoch/row.MicrosPerDay
		if day >= firstMoment/row.MicrosPerDay && day <= lastMoment/row.MicrosPerDay {
			return row.NewTemporal(row.Date, day*row.MicrosPerDay)
		}
		return d.spell(oid, field, new(pgtype.Date))
	}
	micros := int64(be.Uint64(field))
	switch ordinary := micros >= firstMoment-serverEpoch && micros <= lastMoment-serverEpoch; {
	case ordinary && oid == pgtype.TimestampOID:
		return row.NewTemporal(row.DateTime, micros+serverEpoch)
	case ordinary:
		return row.NewTemporal(row.Instant, micros+serverEpoch)
	case oid == pgtype.TimestampOID:
		return d.spell(oid, field, new(pgtype.Timestamp))
	default:
		return d.spell(oid, field, new(pgtype.Timestamptz))
	}
}

// spell gives as text what no kind of value can hold: infinity, and far years.
func (d *decoder) spell(oid uint32, field []byte, parsed any) row.Value {
	err := d.codecs.Scan(oid, pgtype.BinaryFormatCode, field, parsed)
	var spelled []byte
	if err == nil {
		spelled, err = d.codecs.Encode(oid, pgtype.TextFormatCode, parsed, nil)
	}
	if err != nil {
		return row.NewInvalid(hex.EncodeToString(field), "cannot be read: "+err.Error())
	}
	return row.NewText(string(spelled))
}

// decodeText leaves as text what no kind of value can hold, such as infinity.
func decodeText(oid uint32, field string) row.Value {
	switch oid {
	case pgtype.BoolOID:
		return row.NewBool(field == "t")
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return row.NewInt(syntax.Number(field))
	case pgtype.Float4OID, pgtype.Float8OID:
		if f, err := strconv.ParseFloat(field, 64); err == nil {
			return row.NewFloat(f)
		}
	case pgtype.NumericOID:
		if value, ok := row.ParseDecimal(field); ok {
			return value
		}
	case pgtype.DateOID, pgtype.TimeOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		if value, ok := row.ParseTemporal(field); ok {
			return value
		}
	case pgtype.ByteaOID:
		if bytes, err := hex.DecodeString(field[2:]); err == nil {
			return row.NewBytes(bytes)
		}
	}
	return row.NewText(field)
}
