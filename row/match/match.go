// Package match pairs the rows of two readers by key, in bounded memory. Rows that
// come in the same order are paired as they pass, and the others wait, on disk if
// they are many.
package match

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/row"
)

const (
	// waitingBytes is how much of the unpaired rows is kept in memory.
	waitingBytes = 32 << 20
	// shares is into how many parts the rest is divided, to be paired one part at a time.
	shares = 128
)

// Key says which rows belong together.
type Key struct {
	// Positions are those of the key's columns in the rows of both sides.
	Positions []int
	// Meanings has one for each column of a row, or is nil to compare values as they are.
	Meanings []Meaning
	// memory replaces waitingBytes in tests.
	memory int
}

// Whole is the key of rows that are told apart only by all their values.
func Whole(width int) []int {
	positions := make([]int, width)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// Rows calls pair with each row of old and the row of next that has its key, and
// with nil for a row that has no partner. Rows with one key are paired one to one.
// It closes the readers. The slices are valid only during the call.
func Rows(ctx context.Context, old, next row.Reader, key Key, pair func(old, next []row.Value) error) (err error) {
	m := &matcher{key: key, pair: pair}
	if key.memory == 0 {
		m.key.memory = waitingBytes
	}
	defer func() { err = errors.Join(err, old.Close(), next.Close(), m.close()) }()
	if err := m.run(ctx, [2]*cursor{{reader: old}, {reader: next}}); err != nil {
		return err
	}
	if m.spilled == nil {
		return m.drain(m.alone)
	}
	if err := m.drain(m.spill); err != nil {
		return err
	}
	m.key.memory = 0
	for i := range m.spilled {
		sides := [2]*cursor{{reader: m.spilled[i][0].Reader()}, {reader: m.spilled[i][1].Reader()}}
		if err := errors.Join(m.run(ctx, sides), m.drain(m.alone)); err != nil {
			return err
		}
	}
	return nil
}

type matcher struct {
	key  Key
	pair func(old, next []row.Value) error
	// waiting holds the unpaired rows in the order of their arrival, and byKey where
	// those of each side are. A paired one has no values.
	waiting []waiter
	byKey   [2]map[string][]int
	bytes   int
	spilled *[shares][2]row.Pile
	text    []byte
}

type waiter struct {
	side   int
	values []row.Value
}

func (m *matcher) run(ctx context.Context, sides [2]*cursor) error {
	for {
		old, err := sides[0].head(ctx)
		if err != nil {
			return err
		}
		next, err := sides[1].head(ctx)
		switch {
		case err != nil || old == nil && next == nil:
			return err
		case old != nil && next != nil && m.sameKey(old, next):
			sides[0].at++
			sides[1].at++
			err = m.pair(old, next)
		default:
			err = m.step(sides, [2][]row.Value{old, next})
		}
		if err != nil {
			return err
		}
	}
}

// step moves on where the two sides are out of step. The side that is behind finds
// its partner waiting, and so catches up.
func (m *matcher) step(sides [2]*cursor, heads [2][]row.Value) error {
	for side, values := range heads {
		if partner := m.takePartner(side, values); partner != nil {
			sides[side].at++
			heads[1-side] = partner
			return m.pair(heads[0], heads[1])
		}
	}
	for side, values := range heads {
		if values != nil {
			sides[side].at++
			m.wait(side, values)
		}
	}
	if m.key.memory > 0 && m.bytes > m.key.memory {
		return m.drain(m.spill)
	}
	return nil
}

func (m *matcher) sameKey(a, b []row.Value) bool {
	for _, at := range m.key.Positions {
		if a[at] != b[at] && (m.key.Meanings == nil || !m.key.Meanings[at].Same(a[at], b[at])) {
			return false
		}
	}
	return true
}

// keyOf is valid until the next call.
func (m *matcher) keyOf(values []row.Value) []byte {
	m.text = m.text[:0]
	for _, at := range m.key.Positions {
		value := values[at]
		if m.key.Meanings != nil {
			value = m.key.Meanings[at].of(value)
		}
		m.text = value.Encode(m.text)
	}
	return m.text
}

func (m *matcher) takePartner(side int, values []row.Value) []row.Value {
	others := m.byKey[1-side]
	if values == nil || len(others) == 0 {
		return nil
	}
	key := m.keyOf(values)
	found := others[string(key)]
	switch len(found) {
	case 0:
		return nil
	case 1:
		delete(others, string(key))
	default:
		others[string(key)] = found[1:]
	}
	partner := m.waiting[found[0]].values
	m.waiting[found[0]].values = nil
	m.bytes -= row.Footprint(partner)
	return partner
}

func (m *matcher) wait(side int, values []row.Value) {
	// The text of a value can keep its whole batch in memory.
	kept := slices.Clone(values)
	for i := range kept {
		kept[i] = kept[i].Detached()
	}
	if m.byKey[side] == nil {
		m.byKey[side] = map[string][]int{}
	}
	key := string(m.keyOf(kept))
	m.byKey[side][key] = append(m.byKey[side][key], len(m.waiting))
	m.waiting = append(m.waiting, waiter{side, kept})
	m.bytes += row.Footprint(kept) + 4*binary.MaxVarintLen64 // the entries stay until the next drain
}

// drain hands on each row that waits.
func (m *matcher) drain(take func(waiter) error) error {
	for _, w := range m.waiting {
		if w.values == nil {
			continue
		}
		if err := take(w); err != nil {
			return err
		}
	}
	clear(m.waiting)
	m.waiting = m.waiting[:0]
	m.byKey = [2]map[string][]int{}
	m.bytes = 0
	return nil
}

func (m *matcher) alone(w waiter) error {
	var sides [2][]row.Value
	sides[w.side] = w.values
	return m.pair(sides[0], sides[1])
}

func (m *matcher) spill(w waiter) error {
	if m.spilled == nil {
		m.spilled = new([shares][2]row.Pile)
	}
	return m.spilled[xxhash.Sum64(m.keyOf(w.values))%shares][w.side].Add(nil, 0, w.values)
}

func (m *matcher) close() (err error) {
	for i := 0; m.spilled != nil && i < shares; i++ {
		err = errors.Join(err, m.spilled[i][0].Close(), m.spilled[i][1].Close())
	}
	return err
}

// cursor takes one row at a time from a reader.
type cursor struct {
	reader row.Reader
	batch  row.Batch
	at     int
	ended  bool
}

// head returns the next row without taking it, or nil at the end.
func (c *cursor) head(ctx context.Context) ([]row.Value, error) {
	for c.at >= c.batch.Len() && !c.ended {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		err := c.reader.Read(&c.batch)
		c.at = 0
		if c.ended = errors.Is(err, io.EOF); err != nil && !c.ended {
			return nil, err
		}
	}
	switch {
	case c.ended:
		return nil, nil
	case c.batch.Width == 0:
		return []row.Value{}, nil
	default:
		return c.batch.Row(c.at), nil
	}
}
