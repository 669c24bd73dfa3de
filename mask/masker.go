package mask

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// mostDraws is how often a mask is drawn before its column counts as too narrow.
const mostDraws = 100_000

// masker masks the values of one group.
type masker struct {
	*group
	bounds
	// kind is that of the group's type, which convert gives to a value. It is nil if the type takes any.
	kind    schema.Kind
	convert row.Converter
	unique  bool

	mutex  sync.Mutex
	keyed  hash.Hash
	block  cipher.Block
	buffer []byte
	// seeded is where random takes its numbers from.
	seeded rand.PCG
	random *rand.Rand
	// given has the mask of each value, and used the masks, where two values might otherwise draw the same.
	given map[string]row.Value
	used  map[string]bool
	// spellings is set for a key that its children may spell in another way.
	spellings *spellings
}

func (m *masked) masker(g *group, within bounds) *masker {
	id := fmt.Sprint(within)
	if g.maskers[id] != nil {
		return g.maskers[id]
	}
	root := g.members[0].Type
	made := &masker{
		group: g, bounds: within, kind: root.Kind, unique: slices.ContainsFunc(g.members, m.plan.isUnique),
		keyed: hmac.New(sha256.New, subkey(m.key, "values")), given: map[string]row.Value{}, used: map[string]bool{},
	}
	if !m.plan.isLoose(root) {
		made.convert = row.To(root)
	}
	made.block, _ = aes.NewCipher(subkey(m.key, "numbers")) // it has the length of an AES key
	made.random = rand.New(&made.seeded)
	g.maskers[id] = made
	return made
}

func subkey(key, purpose string) []byte {
	keyed := hmac.New(sha256.New, []byte(key))
	keyed.Write([]byte(purpose))
	return keyed.Sum(nil)
}

func (m *masker) maskColumn(batch *row.Batch, at int) (err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for i := range batch.Len() {
		cell := &batch.Row(i)[at]
		if *cell, err = m.mask(*cell); err != nil {
			return err
		}
	}
	return nil
}

func (m *masker) mask(original row.Value) (row.Value, error) {
	if text, isConstant := m.rule.constant(); isConstant && !original.IsNull() && !original.IsRowFault() {
		return row.To(m.members[0].Type).Convert(row.NewText(text))
	}
	switch {
	case original.IsNull() || original.IsRowFault():
		return original, nil
	case m.rule == Null:
		return row.Value{}, nil
	case original.Kind() == row.Invalid:
		return row.NewInvalid(hidden, faultOf(original)), nil
	}
	value := m.typed(original)
	switch kind := value.Kind(); {
	case (kind == row.Text || kind == row.Bytes) && value.Text() == "":
		return value, nil
	case m.implied && m.convert == nil && kind != row.Text && kind != row.Bytes:
		return value, nil // a number in a column of no type is no text
	case kind == row.Int && (m.rule == Hash || m.kind.IsNumber()):
		return row.NewInt(m.permute(value.Int())), nil
	default:
		return m.draw(value)
	}
}

// typed gives one form to the values that the engine takes for one. What is not of the type stays as it is.
func (m *masker) typed(value row.Value) row.Value {
	if m.convert != nil {
		if converted, err := m.convert.Convert(value); err == nil {
			value = converted
		}
	}
	if m.spellings != nil && value.Kind() == row.Text {
		return row.NewText(m.spellings.parentOf(value.Text()))
	}
	return value
}

// draw makes up a value, with random numbers that depend on nothing but the key and the original.
func (m *masker) draw(value row.Value) (row.Value, error) {
	original := value.String()
	if value.Kind() == row.Decimal && strings.Contains(original, ".") {
		original = strings.TrimSuffix(strings.TrimRight(original, "0"), ".")
	}
	if earlier, ok := m.given[original]; ok {
		return earlier, nil
	}
	m.buffer = append(m.buffer[:0], original...)
	m.keyed.Reset()
	m.keyed.Write(m.buffer)
	m.buffer = m.keyed.Sum(m.buffer[:0])
	m.seeded.Seed(binary.BigEndian.Uint64(m.buffer), binary.BigEndian.Uint64(m.buffer[8:]))
	for attempt := range mostDraws {
		drawn, mayRepeat, err := m.fake(value, attempt)
		if err != nil {
			return row.Value{}, fmt.Errorf("%s: %w", m.members[0], err)
		}
		if !mayRepeat {
			return drawn, nil
		}
		folded := strings.ToLower(drawn.String())
		if m.used[folded] || strings.EqualFold(folded, original) {
			continue
		}
		if m.unique {
			m.used[folded] = true
			m.given[strings.Clone(original)] = drawn
		}
		return drawn, nil
	}
	return row.Value{}, fmt.Errorf("%s is too narrow for %s to give each of its values a mask of its own; widen it, or use another rule",
		m.members[0], m.rule)
}
