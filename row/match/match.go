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

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
)

const (
	// waitingBytes is how much of the unpaired rows is kept in memory. The rest are sorted on disk, and paired at the end.
	waitingBytes = 4 << 20
	// landmarkRows is how far apart the landmarks of a side are.
	landmarkRows = 1024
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
	m := &matcher{key: key, pair: pair, landmarks: [2]map[string]int64{{}, {}}}
	if key.memory == 0 {
		m.key.memory = waitingBytes
	}
	m.spilled = [2]spill.Sorter{{Budget: m.key.memory}, {Budget: m.key.memory}}
	defer func() { err = errors.Join(err, old.Close(), next.Close(), m.spilled[0].Close(), m.spilled[1].Close()) }()
	if err := m.run(ctx, [2]*cursor{{reader: old}, {reader: next}}); err != nil {
		return err
	}
	if m.spills == 0 {
		return m.drain(m.alone)
	}
	if err := m.spill(ctx); err != nil {
		return err
	}
	return m.pairSpilled(ctx)
}

type matcher struct {
	key  Key
	pair func(old, next []row.Value) error
	// waiting holds the unpaired rows in the order of their arrival, and byKey where
	// those of each side are. A paired one has no values.
	waiting []waiter
	byKey   [2]map[string][]int
	bytes   int
	// spilled holds the rows of each side that have waited too long, and spills counts them.
	spilled [2]spill.Sorter
	spills  int64
	// landmarks holds the keys of a few rows of each side that had to wait, with their positions. A side that comes to
	// one of the other's learns how far it is behind, even if that row is on disk by now.
	landmarks [2]map[string]int64
	behind    [2]int64
	text      []byte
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
			sides[0].take()
			sides[1].take()
			m.behind = [2]int64{}
			err = m.pair(old, next)
		default:
			err = m.step(ctx, sides, [2][]row.Value{old, next})
		}
		if err != nil {
			return err
		}
	}
}

// step moves on where the two sides are out of step. The side that is behind finds
// its partner waiting, and so catches up.
func (m *matcher) step(ctx context.Context, sides [2]*cursor, heads [2][]row.Value) error {
	for side, values := range heads {
		if partner := m.takePartner(side, values); partner != nil {
			sides[side].take()
			m.behind = [2]int64{}
			heads[1-side] = partner
			return m.pair(heads[0], heads[1])
		}
	}
	for side, values := range heads {
		if values == nil {
			continue
		}
		if m.behind[1-side] > 0 && heads[1-side] != nil {
			m.behind[1-side]--
			continue
		}
		key := m.wait(side, values)
		if position, found := m.landmarks[1-side][key]; found {
			m.behind = [2]int64{}
			m.behind[side] = sides[1-side].taken - position
		} else if sides[side].taken%landmarkRows == 0 {
			m.landmarks[side][key] = sides[side].taken
		}
		sides[side].take()
	}
	if m.bytes > m.key.memory {
		return m.spill(ctx)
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

func (m *matcher) wait(side int, values []row.Value) (key string) {
	// The text of a value can keep its whole batch in memory.
	kept := slices.Clone(values)
	for i := range kept {
		kept[i] = kept[i].Detached()
	}
	if m.byKey[side] == nil {
		m.byKey[side] = map[string][]int{}
	}
	key = string(m.keyOf(kept))
	m.byKey[side][key] = append(m.byKey[side][key], len(m.waiting))
	m.waiting = append(m.waiting, waiter{side, kept})
	m.bytes += row.Footprint(kept) + 4*binary.MaxVarintLen64 // the entries stay until the next drain
	return key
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

func (m *matcher) spill(ctx context.Context) error {
	return m.drain(func(w waiter) error {
		m.spills++
		return m.spilled[w.side].Add(ctx, m.keyOf(w.values), m.spills, w.values...)
	})
}

// pairSpilled walks both sides in the order of their keys.
func (m *matcher) pairSpilled(ctx context.Context) error {
	old, next := m.spilled[0].Sorted(ctx), m.spilled[1].Sorted(ctx)
	hasOld, hasNext := old.Next(), next.Next()
	for (hasOld || hasNext) && old.Err == nil && next.Err == nil {
		var err error
		switch {
		case !hasNext || hasOld && old.Key < next.Key:
			err = m.pair(old.Values, nil)
			hasOld = old.Next()
		case !hasOld || next.Key < old.Key:
			err = m.pair(nil, next.Values)
			hasNext = next.Next()
		default:
			err = m.pair(old.Values, next.Values)
			hasOld, hasNext = old.Next(), next.Next()
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(old.Err, next.Err)
}

// cursor takes one row at a time from a reader.
type cursor struct {
	reader row.Reader
	batch  row.Batch
	at     int
	taken  int64
	ended  bool
}

func (c *cursor) take() {
	c.at++
	c.taken++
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
