package match

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func TestEachRowIsPairedOnce(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		var sides [2][][]row.Value
		want := map[string]int{}
		for key := range int64(300) {
			counts := [2]int{random.IntN(3), random.IntN(3)}
			for side, count := range counts {
				for range count {
					sides[side] = append(sides[side], []row.Value{row.NewInt(key)})
				}
			}
			both := min(counts[0], counts[1])
			want[fmt.Sprintf("[%d] [%[1]d]", key)] = both
			want[fmt.Sprintf("[%d] []", key)] = counts[0] - both
			want[fmt.Sprintf("[] [%d]", key)] = counts[1] - both
		}
		maps.DeleteFunc(want, func(_ string, count int) bool { return count == 0 })
		if seed%2 == 0 {
			random.Shuffle(len(sides[1]), func(a, b int) { sides[1][a], sides[1][b] = sides[1][b], sides[1][a] })
		}
		got := map[string]int{}
		key := Key{Positions: []int{0}, memory: int(seed%4) * 500}
		err := Rows(t.Context(), row.FromRows(nil, sides[0]...), row.FromRows(nil, sides[1]...), key, func(old, next []row.Value) error {
			got[fmt.Sprint(old, next)]++
			return nil
		})
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("seed %d: got %v and %v, want %v", seed, got, err, want)
		}
	}
}

func TestSidesComeBackInStepAfterMoreRowsThanMemoryHolds(t *testing.T) {
	const rows, offset = 20_000, 3_000
	var sides [2][][]row.Value
	for key := range int64(rows) {
		sides[0] = append(sides[0], []row.Value{row.NewInt(key)})
		sides[1] = append(sides[1], []row.Value{row.NewInt(key + offset)})
	}
	pairs, inStep, alone := 0, 0, 0
	key := Key{Positions: []int{0}, memory: 4000}
	err := Rows(t.Context(), row.FromRows(nil, sides[0]...), row.FromRows(nil, sides[1]...), key, func(old, next []row.Value) error {
		switch {
		case old == nil || next == nil:
			alone++
		case old[0] == next[0]:
			pairs++
			if old[0].Int() == rows-1 {
				inStep = pairs
			}
		}
		return nil
	})
	if err != nil || pairs != rows-offset || alone != 2*offset {
		t.Errorf("got %d pairs, %d rows alone and %v", pairs, alone, err)
	}
	if waited := pairs - inStep; waited < offset/2 || waited > 2*offset {
		t.Errorf("%d pairs waited until the end", waited)
	}
}

func TestMeanings(t *testing.T) {
	text := row.NewText
	for _, c := range []struct {
		kind schema.Kind
		a, b row.Value
		same bool
	}{
		{schema.Decimal, text("1.50"), row.NewFloat(1.5), true},
		{schema.Decimal, text("100"), row.NewInt(1), false},
		{schema.BigInt, text("7.0"), row.NewInt(7), true},
		{schema.Boolean, row.NewInt(1), row.NewBool(true), true},
		{schema.DateTime, text("2031-02-03T10:15:29"), text("2031-02-03 10:15:29.000"), true},
		{schema.JSON, text(`{"b": 1, "a": [2]}`), text(`{"a":[2],"b":1}`), true},
		{schema.JSON, text(`9007199254740993`), text(`9007199254740992`), false},
		{schema.Text, text(""), row.Value{}, false},
		{schema.Text, text("a "), text("a"), false},
		{schema.Text, text("007"), row.NewInt(7), false},
	} {
		if got := MeaningOf(schema.Type{Kind: c.kind}).Same(c.a, c.b); got != c.same {
			t.Errorf("%s: %s and %s are the same: %t", c.kind, c.a.Quoted(), c.b.Quoted(), got)
		}
	}
}
