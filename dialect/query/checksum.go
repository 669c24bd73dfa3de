package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/schema"
)

// Hasher is a [Runner] on a server, which can sum up rows in place of sending them.
type Hasher interface {
	Runner
	// Hash is SQL for a whole number of about 60 bits, which is never negative. Servers
	// of one kind give the same for the same values in columns of the same types. It may be NULL for a huge row.
	Hash(columns []*schema.Column) string
	// Totals runs a query that has a few thousand groups at most, and gives its rows as text.
	Totals(ctx context.Context, query string) ([][]string, error)
	// SendsFaster reports whether the server is so near that it sends rows sooner than it hashes them.
	SendsFaster() bool
	// Quote is SQL for the name of a column.
	Quote(name string) string
}

// Side is one of two tables that are compared.
type Side struct {
	Server Hasher
	Picker Picker
	Table  *schema.Table
}

// The table is cut into ranges of about this many rows, and so many at most.
const (
	rangeRows  = 256
	mostRanges = 4096
)

// Differing has two servers checksum ranges of a table's keys. It returns a
// condition for the rows of the ranges that differ, and how many rows the others
// hold on each side. The condition is empty if it would spare too little.
//
// The columns must have the same names and types on both sides. The key may be
// empty, and size is an estimate of the rows, or 0.
func Differing(ctx context.Context, sides [2]Side, columns, key []string, size int64) (condition string, equal int64, err error) {
	rangeOf, err := chooseRanges(ctx, sides, columns, key, size)
	if err != nil {
		return "", 0, err
	}
	var sums [2]map[string]checksum
	err = onBoth(func(i int) error {
		sums[i] = map[string]checksum{}
		side := sides[i]
		// A row without a hash counts differently on each side, so that it is read.
		query := fmt.Sprintf("SELECT %s, count(*), sum(coalesce(%s, %d)) FROM %s GROUP BY 1",
			rangeOf, side.hash(columns), i, side.Picker.From)
		totals, err := side.Server.Totals(ctx, query)
		for _, total := range totals {
			sums[i][total[0]] = checksum{rows: number(total[1]), sum: total[2]}
		}
		return err
	})
	if err != nil {
		return "", 0, err
	}
	differing := map[string]bool{}
	var all int64
	for i := range sums {
		for name, own := range sums[i] {
			all += own.rows
			if own != sums[1-i][name] {
				differing[name] = true
			} else if i == 0 {
				equal += own.rows
			}
		}
	}
	switch {
	case len(differing) == 0:
		return "1 = 0", equal, nil
	case 4*equal < all: // less than half of each side
		return "", 0, nil
	default:
		return rangeOf + " IN (" + strings.Join(slices.Sorted(maps.Keys(differing)), ", ") + ")", equal, nil
	}
}

type checksum struct {
	rows int64
	sum  string
}

func (s Side) hash(names []string) string {
	columns := make([]*schema.Column, len(names))
	for i, name := range names {
		columns[i] = s.Table.Column(name)
	}
	return s.Server.Hash(columns)
}

// chooseRanges returns SQL for the number of a row's range. Rows with neighbouring
// integer keys stay together, since changes often come in runs of those.
func chooseRanges(ctx context.Context, sides [2]Side, columns, key []string, size int64) (string, error) {
	count := int64(mostRanges)
	if size > 0 {
		count = min(size/rangeRows+1, mostRanges)
	}
	side := sides[0]
	if len(key) == 0 {
		key = columns
	}
	first := side.Table.Column(key[0])
	if len(key) > 1 || !first.Type.Kind.IsInteger() || first.Type.Unsigned || first.Nullable || sides[1].Table.Column(key[0]).Nullable {
		return fmt.Sprintf("(coalesce(%s, 0) %% %d)", side.hash(key), count), nil
	}
	quoted := side.Server.Quote(first.Name)
	var spans [2]uint64
	err := onBoth(func(i int) error {
		query := fmt.Sprintf("SELECT min(%s), max(%[1]s) FROM %s", quoted, sides[i].Picker.From)
		ends, err := sides[i].Server.Totals(ctx, query)
		if err == nil {
			spans[i] = uint64(number(ends[0][1])) - uint64(number(ends[0][0]))
		}
		return err
	})
	shift := 8
	for max(spans[0], spans[1])>>shift > uint64(count) && shift < 62 {
		shift++
	}
	// A shift divides in whole numbers on every server. An operand wider than the column
	// keeps it from wrapping around.
	return fmt.Sprintf("((%s | (%d & 0)) >> %d)", quoted, int64(1)<<32, shift), err
}

func onBoth(do func(side int) error) error {
	var both errgroup.Group
	both.Go(func() error { return do(0) })
	both.Go(func() error { return do(1) })
	return both.Wait()
}

// number is 0 for a NULL.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
