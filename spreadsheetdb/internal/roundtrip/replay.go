package roundtrip

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const orOverwrite = "export again, or pass --overwrite to make the file win"

var errNoRecord = errors.New("it was exported from this database, but its hidden sheet " + Sheet +
	" is missing or damaged, so edits cannot be told from what the database has changed since; " + orOverwrite)

// replay reads a record from its start.
type replay struct {
	head
	cursor grid.Cursor
	piece  []byte
	entry  [entrySize]byte
}

func openReplay(ctx context.Context, sheet *grid.Sheet) (*replay, error) {
	if sheet == nil {
		return nil, errNoRecord
	}
	cursor, err := sheet.Open(ctx, grid.Pass{})
	if err != nil {
		return nil, err
	}
	r := &replay{cursor: cursor}
	if err := r.readHead(); err != nil {
		return nil, errors.Join(err, cursor.Close())
	}
	return r, nil
}

func (r *replay) readHead() error {
	size, sum, err := r.pair()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := io.CopyN(&encoded, r, int64(size)); err != nil {
		return err
	}
	if xxhash.Sum64(encoded.Bytes()) != sum || json.Unmarshal(encoded.Bytes(), &r.head) != nil {
		return errNoRecord
	}
	return nil
}

// Read gives the stream. Its length is known, so reaching the end is an error.
func (r *replay) Read(into []byte) (int, error) {
	for len(r.piece) == 0 {
		_, cells, err := r.cursor.Next()
		if errors.Is(err, io.EOF) {
			return 0, errNoRecord
		} else if err != nil {
			return 0, fmt.Errorf("read %s: %w", Sheet, err)
		}
		if len(cells) == 0 || cells[0].IsNull() || cells[0].Text() == Header {
			continue
		}
		if r.piece, err = base64.RawStdEncoding.DecodeString(strings.TrimPrefix(cells[0].Text(), piecePrefix)); err != nil {
			return 0, errNoRecord
		}
	}
	n := copy(into, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}

func (r *replay) pair() (a, b uint64, err error) {
	_, err = io.ReadFull(r, r.entry[:])
	return binary.LittleEndian.Uint64(r.entry[:]), binary.LittleEndian.Uint64(r.entry[8:]), err
}

// digest returns what tells the record from other exports. It may read the rest of it.
func (r *replay) digest() (sum uint64, err error) {
	if r.Digest != 0 {
		return r.Digest, nil
	}
	for _, table := range r.Tables {
		sum = table.startDigest(sum)
		err := r.entries(table, func(_, rowSum uint64) error {
			sum += rowSum
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// entries calls do with the id and the hash of each row of the next table.
func (r *replay) entries(table *exportedTable, do func(id, sum uint64) error) error {
	for range table.Rows {
		id, sum, err := r.pair()
		if err == nil {
			err = do(id, sum)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func asValue(hash uint64) row.Value { return row.NewInt(int64(hash)) }
func asHash(v row.Value) uint64     { return uint64(v.Int()) }
