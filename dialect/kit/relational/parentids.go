package relational

import (
	"context"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// highestNotedID keeps the set of one key within 8 MB.
const highestNotedID = 1<<26 - 1

// parentIDs collects the ids that rows refer to by one foreign key, so that each parent is looked for once and not once a child.
type parentIDs struct {
	key *schema.ForeignKey
	// positions holds the place in a row of each of the key's columns.
	positions []int
	// isInteger is set if the key is one integer column on both sides.
	isInteger bool
	// words has a bit for each id.
	words []uint64
	// missed is set once a row refers to a parent in a way that the set cannot hold.
	missed bool
}

// parentIDsOf returns nil unless the source gives all of the key's columns.
func (t *tableWork) parentIDsOf(key *schema.ForeignKey) *parentIDs {
	ids := &parentIDs{key: key}
	for _, name := range key.Columns {
		ids.positions = append(ids.positions, slices.Index(t.Columns, name))
	}
	if slices.Contains(ids.positions, -1) {
		return nil
	}
	if parent := t.parents[key.Parent]; parent != nil && len(key.Columns) == 1 {
		ids.isInteger = isInteger(t.Table.Column(key.Columns[0])) && isInteger(parent.Column(key.ParentColumns[0]))
	}
	return ids
}

func isInteger(column *schema.Column) bool { return column != nil && column.Type.Kind.IsInteger() }

// note reports whether the row needs no other check: its parent's id is now in the set, or it has no parent.
func (p *parentIDs) note(values []row.Value) bool {
	first := &values[p.positions[0]]
	if first.IsNull() {
		return true
	}
	if !p.isInteger || first.Kind() != row.Int || uint64(first.Int()) > highestNotedID {
		p.missed = true
		return false
	}
	word := int(first.Int() / 64)
	if word >= len(p.words) {
		p.words = append(p.words, make([]uint64, word+1-len(p.words))...)
	}
	p.words[word] |= 1 << (first.Int() % 64)
	return true
}

// all yields the ids in order.
func (p *parentIDs) all() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i, word := range p.words {
			for ; word != 0; word &= word - 1 {
				if !yield(int64(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

func (p *parentIDs) isEmpty() bool {
	return !slices.ContainsFunc(p.words, func(word uint64) bool { return word != 0 })
}

// soleScanner returns nil if there may be other writers, since a scan does not keep them from deleting a parent.
func (t *tableWork) soleScanner() Scanner {
	if _, hasOtherWriters := t.session.(Locker); hasOtherWriters {
		return nil
	}
	scanner, _ := t.session.(Scanner)
	return scanner
}

// removeStored takes the ids that the parent has out of the set. It reads no more parents than there were children.
func (t *tableWork) removeStored(ctx context.Context, ids *parentIDs, children int64) error {
	scanner := t.soleScanner()
	if scanner == nil || ids.isEmpty() {
		return nil
	}
	lowest := 64 * slices.IndexFunc(ids.words, func(word uint64) bool { return word != 0 })
	highest := 64*len(ids.words) - 1
	parents, err := scanner.Scan(ctx, fmt.Sprintf("SELECT %s FROM %s p WHERE %[1]s BETWEEN %[3]d AND %d LIMIT %d",
		t.of("p", ids.key.ParentColumns)[0], t.session.Table(ids.key.Parent), lowest, highest, children))
	if err != nil {
		return err
	}
	return row.Each(parents, func(batch *row.Batch) error {
		for _, id := range batch.Values {
			if id.Kind() == row.Int {
				ids.words[id.Int()/64] &^= 1 << (id.Int() % 64)
			}
		}
		return nil
	})
}
