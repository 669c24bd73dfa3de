// Package roundtrip lets an export be loaded back with only its edits. An export
// carries a record of what it held: a hash of each part of the schema and of
// each row. Comparing the file and the database with that tells who changed what.
package roundtrip

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	// Sheet holds the record, in the one column Header. Each cell is a piece of
	// one stream: the length of the head, the head, and for each row of each
	// table the hashes of its key and of its cells.
	Sheet  = "__export"
	Header = "record"

	version   = 2
	entrySize = 16
	// pieceSize fills most of a spreadsheet's cell.
	pieceSize = 24_000
	// piecePrefix keeps a piece from looking like a number or a formula.
	piecePrefix = "h"
)

// stamp is the part of the record that is kept in `__schema`, so that the loss of
// the hidden sheet is noticed. It shows no path or host.
type stamp struct {
	Version int      `json:"version"`
	Origin  []string `json:"origin"`
	// Masked marks an export that has no record, and is never loaded into its origin.
	Masked bool `json:"masked,omitempty"`
}

// Stamp returns what `__schema` says of an export from a database.
func Stamp(identity []string) json.RawMessage {
	data, _ := json.Marshal(stamp{Version: version, Origin: dialect.HashMarks(identity)}) // only numbers and text
	return data
}

// MaskedStamp is [Stamp] for an export whose values are masked.
func MaskedStamp(identity []string) json.RawMessage {
	data, _ := json.Marshal(stamp{Version: version, Origin: dialect.HashMarks(identity), Masked: true}) // only numbers and text
	return data
}

// MaskedOrigin returns the origin in a [MaskedStamp], and nil for any other.
func MaskedOrigin(text json.RawMessage) []string {
	var mark stamp
	if json.Unmarshal(text, &mark) != nil || !mark.Masked {
		return nil
	}
	return mark.Origin
}

type head struct {
	// Rounded is set if a spreadsheet program may have rounded the floats.
	Rounded bool `json:"rounded,omitempty"`
	// Parts maps the hash of each part's name to that of its definition.
	Parts  map[uint64]uint64 `json:"parts"`
	Tables []*exportedTable  `json:"tables"`
	// Digest tells the export from others. Version 1 lacks it, and it is then worked out from the rows' hashes.
	Digest uint64 `json:"digest,omitempty"`
}

type exportedTable struct {
	Name    schema.Name      `json:"name"`
	Columns []exportedColumn `json:"columns"`
	Rows    int64            `json:"rows"`
	// Bytes is about what the rows take in memory.
	Bytes int64 `json:"bytes"`
}

type exportedColumn struct {
	Name string      `json:"name"`
	Kind schema.Kind `json:"kind"`
	Key  bool        `json:"key,omitempty"`
	// Stray is set if it held a value that is not of its type, as SQLite allows.
	Stray bool `json:"stray,omitempty"`
}

// KeyOf returns the columns that identify a table's rows among those given.
func KeyOf(table *schema.Table, columns []string) []string {
	for _, key := range table.UniqueKeys() {
		unusable := func(name string) bool {
			column := table.Column(name)
			return !slices.Contains(columns, name) || column.Generated != "" || column.Nullable && !slices.Equal(key, table.PrimaryKey)
		}
		if !slices.ContainsFunc(key, unusable) {
			return key
		}
	}
	return nil
}

// Recorder makes the record as the rows of an export go by.
type Recorder struct {
	head head
	// parts waits for the hashes of the schema, which are worked out while the rows go by.
	parts   func() map[uint64]uint64
	pending []byte
	pieces  row.Spool
}

// NewRecorder starts the record of a schema. Set rounded for a spreadsheet.
func NewRecorder(s *schema.Schema, rounded bool) *Recorder {
	parts := sync.OnceValue(func() map[uint64]uint64 { return hashParts(s) })
	go parts()
	return &Recorder{head: head{Rounded: rounded}, parts: parts}
}

// Watch records the rows of a table as they are read. One table follows another.
func (r *Recorder) Watch(table *schema.Table, columns []string, rows row.Reader) row.Reader {
	exported, key := &exportedTable{Name: table.ID()}, KeyOf(table, columns)
	r.head.Tables = append(r.head.Tables, exported)
	r.head.Digest = exported.startDigest(r.head.Digest)
	for _, name := range columns {
		if column := table.Column(name); column.Generated == "" {
			exported.Columns = append(exported.Columns, exportedColumn{Name: name, Kind: column.Type.Kind, Key: slices.Contains(key, name)})
		}
	}
	fields := exported.fields(columns, r.head.Rounded)
	return row.Map(rows, func(batch *row.Batch) error {
		exported.Rows += int64(batch.Len())
		exported.Bytes += int64(row.Footprint(batch.Values))
		for i := range batch.Len() {
			values := batch.Row(i)
			for f := range fields {
				if v := values[fields[f].at]; fields[f].mayBeStray(v) {
					if _, err := fields[f].convert(v); err != nil {
						exported.Columns[f].Stray = true
					}
				}
			}
			sum, keySum, usable := sumOf(fields, values)
			r.pending = binary.LittleEndian.AppendUint64(r.pending, rowID(sum, keySum, usable, key != nil))
			r.pending = binary.LittleEndian.AppendUint64(r.pending, sum)
			r.head.Digest += sum
		}
		whole := len(r.pending) / pieceSize * pieceSize
		err := row.Each(piecesOf(r.pending[:whole]), r.pieces.Write)
		r.pending = append(r.pending[:0], r.pending[whole:]...)
		return err
	})
}

// rowID is what a row is known by: its key or else its cells. The low byte picks
// a share of the table; rows with a blank key stay together, and so in order.
func rowID(sum, key uint64, usable, keyed bool) uint64 {
	switch {
	case usable:
		return key
	case keyed:
		return sum &^ 0xFF
	default:
		return sum
	}
}

func piecesOf(data []byte) row.Reader {
	var rows [][]row.Value
	for piece := range slices.Chunk(data, pieceSize) {
		rows = append(rows, []row.Value{row.NewText(piecePrefix + base64.RawStdEncoding.EncodeToString(piece))})
	}
	return row.FromRows(nil, rows...)
}

// Rows returns the rows of the record's sheet, once every table has been read.
func (r *Recorder) Rows() (row.Reader, error) {
	r.head.Parts = r.parts()
	encoded, err := json.Marshal(r.head)
	start := binary.LittleEndian.AppendUint64(nil, uint64(len(encoded)))
	start = binary.LittleEndian.AppendUint64(start, xxhash.Sum64(encoded))
	return row.Concat(piecesOf(append(start, encoded...)), r.pieces.Reader(), piecesOf(r.pending)), err
}

// Close deletes what was kept on disk.
func (r *Recorder) Close() error {
	r.parts() // the schema is the caller's again
	return r.pieces.Close()
}

// fields returns how to hash rows with some columns, or nil if those lack an exported one.
func (t *exportedTable) fields(columns []string, rounded bool) []field {
	fields := make([]field, len(t.Columns))
	for i, column := range t.Columns {
		at := slices.Index(columns, column.Name)
		if at < 0 {
			return nil
		}
		fields[i] = field{newCellHasher(column.Name, column.Kind, rounded), at, column.Key}
	}
	return fields
}

// startDigest returns the digest of the tables so far, ready for the hashes of this one's rows to be added.
func (t *exportedTable) startDigest(digest uint64) uint64 {
	return mix(digest, xxhash.Sum64String(t.Name.String()))
}

func (t *exportedTable) keyed() bool {
	return slices.ContainsFunc(t.Columns, func(c exportedColumn) bool { return c.Key })
}

// originalName is the name that was exported for something that may declare a rename.
func originalName(name, renamedFrom string, exported func(string) bool) string {
	if exported(name) || !exported(renamedFrom) {
		return name
	}
	return cmp.Or(renamedFrom, name)
}
