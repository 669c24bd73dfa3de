package dialecttest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
)

// runRandom takes random pairs of schemas up and down. The stored rows may be
// in the way of a pair, but then nothing may change.
func runRandom(t *testing.T, h Harness) {
	seeds, refused := cmp.Or(h.Seeds, 20), 0
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			text := (&generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}).write()
			t.Log(text)
			c, err := parseCase(text)
			must(t, err)
			var violation *dialect.Violation
			if err := c.cycle(t, h, h.create(t, c.from, c.stored)); errors.As(err, &violation) {
				refused++
			} else {
				must(t, err)
			}
		})
	}
	if refused*2 > seeds {
		t.Errorf("%d of %d pairs were refused, so little was tested", refused, seeds)
	}
}

// family is types that can be changed into each other, with values that fit all
// but the last.
type family struct{ types, values []string }

var families = []family{
	{[]string{"integer", "bigint", "decimal(14,2)", "smallint"}, []string{"3", "12", "40000"}},
	{[]string{"string(12)", "string(40)", "string(6)"}, []string{"ash", "O'Neil", "été indien"}},
	{[]string{"decimal(8,2)", "decimal(12,4)", "decimal(8,1)"}, []string{"1.5", "20", "0.25"}},
	{[]string{"date", "datetime"}, []string{"2031-05-06", "1999-12-31", "2040-02-29"}},
}

// generator writes a random case.
type generator struct {
	*rand.Rand
	schema, rows strings.Builder
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// sides picks the schemas that something is in.
func (g *generator) sides() string { return []string{"-+", "-+", "-+", "-", "+"}[g.IntN(5)] }

func (g *generator) write() string {
	var parents []string
	for n := range 1 + g.IntN(3) {
		name, sides := fmt.Sprint("t", n), "-+"
		if n > 0 {
			sides = g.sides()
		}
		g.table(name, sides, parents)
		if sides == "-+" {
			parents = append(parents, name)
		}
	}
	return "random\n" + g.schema.String() + g.rows.String()
}

func (g *generator) table(name, sides string, parents []string) {
	// each writes a line for each schema that has the table and the thing.
	each := func(in string, line func(side rune) string) {
		for _, side := range in {
			if strings.ContainsRune(sides, side) {
				fmt.Fprintf(&g.schema, "%c%s\n", side, line(side))
			}
		}
	}
	always := func(line string) { each("-+", func(rune) string { return line }) }
	always("table " + name)
	always(" id bigint")
	always(" key (id)")
	columns, rows := []string{"id"}, [][]string{{"1"}, {"2"}, {"3"}}
	store := func(column string, values []string) {
		columns = append(columns, column)
		for i := range rows {
			rows[i] = append(rows[i], values[i])
		}
	}
	for n := range 1 + g.IntN(4) {
		column, in, f := fmt.Sprint("c", n), g.sides(), families[g.IntN(len(families))]
		renamed := in == "-+" && sides == "-+" && g.oneIn(5)
		nameOn := func(side rune) string {
			if renamed && side == '+' {
				return column + "_new"
			}
			return column
		}
		each(in, func(side rune) string {
			line := " " + nameOn(side) + " " + g.columnType(f, side)
			if in != "-+" || g.oneIn(2) {
				line += " null"
			}
			if g.oneIn(3) {
				line += " default '" + f.values[0] + "'"
			}
			if nameOn(side) != column {
				line += " was " + column
			}
			return line
		})
		g.constraints(name+"_"+column, in, each, nameOn)
		if strings.Contains(in, "-") {
			store(column, f.values)
		}
	}
	always(" parent_id bigint null")
	store("parent_id", []string{"1", "NULL", "2"})
	parents = append(parents[:len(parents):len(parents)], name)
	each(g.sides(), func(rune) string {
		return fmt.Sprintf(" foreign %s_parent (parent_id) %s (id) %s", name, parents[g.IntN(len(parents))],
			[]string{"", "cascade", "set_null"}[g.IntN(3)])
	})
	if strings.Contains(sides, "-") {
		fmt.Fprintf(&g.rows, "stored %s (%s)\n", name, strings.Join(columns, ", "))
		for _, values := range rows {
			fmt.Fprintf(&g.rows, "  %s\n", strings.Join(values, ", "))
		}
	}
}

// columnType sometimes gives the new schema a type that the rows do not fit.
func (g *generator) columnType(f family, side rune) string {
	if side == '+' && g.oneIn(8) || len(f.types) == 2 {
		return f.types[g.IntN(len(f.types))]
	}
	return f.types[g.IntN(len(f.types)-1)]
}

func (g *generator) constraints(prefix, in string, each func(string, func(rune) string), nameOn func(rune) string) {
	sometimes := func(line func(side rune) string) {
		if g.oneIn(2) {
			each(strings.Map(func(side rune) rune {
				if strings.ContainsRune(in, side) {
					return side
				}
				return -1
			}, g.sides()), line)
		}
	}
	sometimes(func(side rune) string {
		return fmt.Sprintf(" %s %s_ix (%s%s)", []string{"index", "unique"}[g.IntN(2)], prefix,
			nameOn(side), []string{"", " desc", ", id"}[g.IntN(3)])
	})
	sometimes(func(side rune) string {
		return fmt.Sprintf(" check %s_ok (%s IS NOT NULL OR id > %d)", prefix, nameOn(side), -g.IntN(2))
	})
}
