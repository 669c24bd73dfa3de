package rows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// layout is one of the ways that programs write a date and time as text. SQLite
// compares and sorts that text, so new rows follow the way of the stored ones.
// The zero value is the way of [row.Value.String].
type layout struct {
	joinedByT bool
	// zone ends the text, in place of the usual one.
	zone string
	// digits is the least number of decimals of a second. With optional set, a
	// whole second has none.
	digits   int
	optional bool
	// brief leaves out a midnight, or in a time of day a zero second.
	brief bool
}

func layouts() (all []layout) {
	for _, fraction := range []layout{{}, {digits: 3}, {digits: 6}, {digits: 6, optional: true}, {brief: true}} {
		for _, fraction.zone = range []string{"", "Z", "+00:00", noZone} {
			for _, fraction.joinedByT = range []bool{false, true} {
				all = append(all, fraction)
			}
		}
	}
	return all
}

const noZone = "none"

func (l layout) format(v row.Value) string {
	text := v.String()
	if v.Kind() == row.Date {
		if l == (layout{}) {
			return text
		}
		text += " 00:00:00"
	}
	text, zoned := strings.CutSuffix(text, "+00:00")
	whole, fraction, _ := strings.Cut(text, ".")
	switch {
	case l.brief && v.Kind() == row.Time && fraction == "":
		return strings.TrimSuffix(whole, ":00")
	case l.brief && v.Kind() != row.Time && v.SinceMidnight() == 0:
		return strings.TrimSuffix(whole, " 00:00:00")
	case len(fraction) < l.digits && (fraction != "" || !l.optional):
		text = whole + "." + fraction + strings.Repeat("0", l.digits-len(fraction))
	}
	if l.joinedByT {
		text = strings.Replace(text, " ", "T", 1)
	}
	switch {
	case v.Kind() == row.Time || l.zone == noZone:
		return text
	case l.zone == "" && zoned:
		return text + "+00:00"
	default:
		return text + l.zone
	}
}

// spelling is how a stored column writes its moments.
type spelling struct {
	layout
	// exceptions holds the stored keys that the layout would not match.
	exceptions map[int64]string
}

func (s *spelling) spell(v row.Value) row.Value {
	if v.Kind() < row.Date || v.Kind() > row.Instant {
		return v
	}
	if text, ok := s.exceptions[v.Micros()]; ok {
		return row.NewText(text)
	}
	return row.NewText(s.format(v))
}

// learnSpellings looks at the temporal columns of the tables that a load finds
// stored. It leaves out those that are written in the usual way.
func learnSpellings(ctx context.Context, c conn.Conn, m *dialect.Migration, load *dialect.Load) (map[*schema.Column]*spelling, error) {
	spellings := map[*schema.Column]*spelling{}
	stored := m.From.TablesByName()
	for i := range load.Tables {
		t := &load.Tables[i]
		for _, name := range t.Columns {
			column := t.Table.Column(name)
			table := stored[t.Table.ID()]
			if !column.Type.Kind.IsTemporal() || t.Fresh || table == nil || table.Column(name) == nil {
				continue
			}
			value := "t." + syntax.Quote(m.StoredColumn(table.ID(), name))
			query := fmt.Sprintf("SELECT +%s FROM %s t WHERE typeof(%[1]s) = 'text'", value, syntax.Quote(m.StoredTable(table.ID()).Name))
			s, err := learnSpelling(ctx, c, query, row.To(column.Type), slices.Contains(t.Key, name))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", table.Name, err)
			}
			if s.layout != (layout{}) || len(s.exceptions) > 0 {
				spellings[column] = s
			}
		}
	}
	return spellings, nil
}

func learnSpelling(ctx context.Context, c conn.Conn, query string, convert row.Converter, isKey bool) (*spelling, error) {
	const samples = 50
	each := func(query string, do func(moment row.Value, text string)) error {
		return c.Query(ctx, query, func(values []row.Value) error {
			if moment, err := convert(values[0]); err == nil {
				do(moment, values[0].Text())
			}
			return nil
		})
	}
	candidates := layouts()
	matches := make([]int, len(candidates))
	err := each(fmt.Sprint(query, " LIMIT ", samples), func(moment row.Value, text string) {
		for i, candidate := range candidates {
			if candidate.format(moment) == text {
				matches[i]++
			}
		}
	})
	s := &spelling{layout: candidates[slices.Index(matches, slices.Max(matches))], exceptions: map[int64]string{}}
	if err != nil || !isKey {
		return s, err
	}
	return s, each(query, func(moment row.Value, text string) {
		if s.format(moment) != text {
			s.exceptions[moment.Micros()] = text
		}
	})
}
