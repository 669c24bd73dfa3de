package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	dateLayout     = time.DateOnly
	datetimeLayout = time.DateTime
)

// The last few need more than ASCII, or escaping in XML.
var vocabulary = strings.Fields("acorn basalt clover dune estuary fern glacier heron inlet juniper " +
	"kelp lichen meadow nettle orchid pebble quince año Köln Évora 京都 Q&A <todo>")

const plainWords = 17

var firstDay = time.Date(2022, time.January, 1, 0, 0, 0, 0, time.UTC)

func serial(_ *rand.Rand, n int) string { return strconv.Itoa(n) }

func numbered(format string) generator {
	return func(_ *rand.Rand, n int) string { return fmt.Sprintf(format, n) }
}

func upTo(highest int) generator {
	return func(r *rand.Rand, _ int) string { return strconv.Itoa(1 + r.IntN(highest)) }
}

func oneOf(choices ...string) generator {
	return func(r *rand.Rand, _ int) string { return choices[r.IntN(len(choices))] }
}

func words(count int) generator {
	return func(r *rand.Rand, _ int) string {
		picked := make([]string, count)
		for i := range picked {
			picked[i] = vocabulary[r.IntN(len(vocabulary))]
		}
		return strings.Join(picked, " ")
	}
}

func money(below int) generator {
	return func(r *rand.Rand, _ int) string {
		return strconv.FormatFloat(float64(1+r.IntN(below*100-1))/100, 'f', 2, 64)
	}
}

func weight(r *rand.Rand, _ int) string {
	return strconv.FormatFloat(float64(10+r.IntN(49_991))/1000, 'f', -1, 64)
}

func postcode(r *rand.Rand, _ int) string { return fmt.Sprintf("%05d", r.IntN(100_000)) }

func rarelyTrue(r *rand.Rand, _ int) string { return strconv.FormatBool(r.IntN(10) == 0) }

func day(r *rand.Rand, _ int) string { return firstDay.AddDate(0, 0, r.IntN(1000)).Format(dateLayout) }

func moment(r *rand.Rand, _ int) string {
	return firstDay.Add(time.Duration(r.IntN(1e8)) * time.Second).Format(datetimeLayout)
}

// remark is NULL in seven rows of ten, and otherwise needs quoting in CSV.
func remark(r *rand.Rand, n int) string {
	if r.IntN(10) >= 3 {
		return ""
	}
	return words(3)(r, n) + `, "` + words(1)(r, n) + `"`
}

func paragraphs(count int) generator {
	return func(r *rand.Rand, n int) string {
		lines := make([]string, count)
		for i := range lines {
			lines[i] = words(120)(r, n) + "."
		}
		return strings.Join(lines, "\n")
	}
}

func randomUUID(r *rand.Rand, _ int) string {
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Uint64()>>16)
}

func distinct(r *rand.Rand, n int) string {
	return fmt.Sprintf("%s %d-%x", words(1)(r, n), n, r.Uint64())
}
