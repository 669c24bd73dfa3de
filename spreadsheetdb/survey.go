package spreadsheetdb

import (
	"context"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// A survey is what a pass over a sheet saw in each column.
type survey struct {
	sheet   *sheet
	header  *header
	columns []columnSurvey
	rows    int64
	// partial is set if the pass stopped before the end.
	partial bool
	// totalsLine is a row that adds up the rows above it, or 0.
	totalsLine int64
	// stored holds the rows, if reading them again is quicker from there.
	stored *grid.Stored
}

type columnSurvey struct {
	traits traits
	// proven holds each mark and order that a value needs, and first the one of
	// each that came first.
	proven, first local.Style
	sum           float64
	// typed counts the numbers and dates, and words what is neither; word is the
	// first of those.
	typed, words int64
	word         row.Value
	wordLine     int64
	// keys is set for a column that may be the primary key.
	keys *keySet
}

func newSurvey(s *sheet, h *header) *survey {
	return &survey{sheet: s, header: h, columns: make([]columnSurvey, len(h.names))}
}

// run looks at up to so many rows.
func (v *survey) run(ctx context.Context, limit int64) error {
	s := v.sheet
	merged, err := s.each(ctx, func(line int64, cells []row.Value) (bool, error) {
		if line <= v.header.line {
			return true, nil
		}
		if v.partial = v.rows == limit; v.partial {
			return false, nil
		}
		if v.stored != nil {
			if err := v.stored.Add(line, cells); err != nil {
				return false, err
			}
		}
		// A misshapen row is reported when it is loaded, and proves nothing.
		if v.header.fault(cells) == "" {
			s.clean(cells, v.header.escapes)
			v.add(line, cells)
		}
		return true, nil
	})
	if err != nil || v.stored == nil {
		return err
	}
	v.stored.Merged = merged
	return v.stored.Finish()
}

func (v *survey) add(line int64, cells []row.Value) {
	if len(cells) > 0 && cells[0].Kind() == row.Text && v.rows > 1 && v.totalsLine == 0 && v.isTotals(cells) {
		v.totalsLine = line
	}
	v.rows++
	for at, cell := range cells[:min(len(cells), len(v.columns))] {
		if cell.IsNull() {
			continue
		}
		c, r := &v.columns[at], readCell(cell, v.sheet.settings)
		c.traits |= r.traits
		if r.traits&numeric != 0 {
			c.sum += r.value.Float()
		}
		if r.traits&(numeric|day|dayAndClock|instant) != 0 {
			c.typed++
		} else if r.traits&word != 0 {
			if c.words++; c.words == 1 {
				c.word, c.wordLine = row.NewText(strings.Clone(cell.Text()[:min(len(cell.Text()), 256)])), line
			}
		}
		if r.needs&^c.proven != 0 {
			c.prove(r.needs)
		}
		if c.keys != nil && r.traits != 0 {
			c.keys.add(cell, r)
		}
	}
}

func (c *columnSurvey) prove(style local.Style) {
	family := local.AnyOrder
	if style&local.AnyMark != 0 {
		family = local.AnyMark
	}
	if c.proven&family == 0 {
		c.first |= style
	}
	c.proven |= style
}

// isTotals reports whether a row is labelled as a total, and has the sum of one
// of the columns so far.
func (v *survey) isTotals(cells []row.Value) bool {
	label := trim(cells[0].Text())
	if len(label) < len("sum") || len(label) > len("grand totals:") || !strings.ContainsRune("tsg", rune(label[0]|0x20)) ||
		!slices.Contains([]string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal"},
			strings.TrimRight(names.Fold(label), ": ")) {
		return false
	}
	for at, cell := range cells[:min(len(cells), len(v.columns))] {
		r, sum := readCell(cell, v.sheet.settings), v.columns[at].sum
		if r.traits&numeric != 0 && sum != 0 && math.Abs(r.value.Float()-sum) <= max(0.005, math.Abs(sum)*1e-9) {
			return true
		}
	}
	return false
}

// mark returns a column's decimal mark, or 0 if the rows do not settle it.
//
// Values that are all like 1.234 have a point, as programs write numbers, unless
// the rest of the sheet comes from a country of decimal commas.
func (v *survey) mark(column int) local.Style {
	c := &v.columns[column]
	if first := c.first & local.AnyMark; first != 0 || c.traits&eitherComma != 0 {
		return first
	}
	var elsewhere local.Style
	for _, other := range v.columns {
		if other.traits&sorts&^numeric == 0 && other.traits&decimals != 0 && other.traits&code == 0 {
			elsewhere |= other.proven
		}
	}
	if c.traits&eitherPoint != 0 && (elsewhere&local.Comma != 0 || v.sheet.Punctuation.Semicolons() && elsewhere&local.Point == 0) {
		return 0
	}
	return local.Point
}

// order returns the order of a column's dates, or 0 if the rows do not settle it.
func (v *survey) order(column int) local.Style { return v.columns[column].first & local.AnyOrder }

// A keySet tells whether values are distinct. Ids that count up cost no memory,
// and others eight bytes each.
type keySet struct {
	// The ids from start up to next came first, in order.
	start, next int64
	count       int64
	others      []int64
	seed        maphash.Seed
}

func (k *keySet) add(cell row.Value, r reading) {
	key := r.value.Int()
	if r.value.Kind() != row.Int || r.traits&code != 0 {
		key = int64(maphash.String(k.seed, cell.String()))
	}
	if k.count++; k.count == 1 {
		k.start, k.next = key, key
	}
	if key == k.next && key < math.MaxInt64 && k.others == nil {
		k.next++
	} else {
		k.others = append(k.others, key)
	}
}

func (k *keySet) distinct() bool {
	slices.Sort(k.others)
	for i, key := range k.others {
		if i > 0 && key == k.others[i-1] || key >= k.start && key < k.next {
			return false
		}
	}
	return true
}
