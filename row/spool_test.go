package row_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
)

func TestSpoolGivesBackValuesAndPlaces(t *testing.T) {
	long, _ := row.ParseDecimal("123456789012345678901234567890.5")
	values := []row.Value{
		{}, row.NewBool(true), row.NewInt(-1 << 63), row.NewFloat(0.1), row.NewDecimal(-150, 2), long, row.NewText(""),
		row.NewText(strings.Repeat("é", 300)), row.NewBytes([]byte{0, 255}),
		row.NewTemporal(row.Date, -86400e6), row.NewInvalid("#N/A", "is an error"),
	}
	rows := slices.Repeat([][]row.Value{values}, 5000)
	var spool row.Spool
	defer spool.Close()
	if err := row.Each(row.FromRows(&row.Origin{File: "a.xlsx", Sheet: "s", Cells: []int{28}}, rows...), spool.Write); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		count, last := 0, ""
		err := row.Each(row.Prefetch(spool.Reader()), func(batch *row.Batch) error {
			for i := range batch.Len() {
				count++
				last = batch.Place(i, 0).String()
				if !slices.Equal(batch.Row(i), values) {
					t.Fatalf("row %d is %v", count, batch.Row(i))
				}
			}
			return nil
		})
		if err != nil || count != len(rows) || last != "a.xlsx: s!AB5000" {
			t.Errorf("read %d rows up to %s: %v", count, last, err)
		}
	}
}

func TestPrefetchPassesOnAnError(t *testing.T) {
	broken := errors.New("broken")
	rows := row.Map(row.FromRows(nil, []row.Value{{}}), func(*row.Batch) error { return broken })
	if err := row.Each(row.Prefetch(rows), func(*row.Batch) error { return nil }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestProblemsAreSortedAndCapped(t *testing.T) {
	problems := row.Problems{Limit: 2}
	for _, line := range []int64{9, 3, 5} {
		problems.Add(row.Problem{Place: (&row.Origin{Sheet: "s", Cells: []int{2}}).Place(line, 0), Column: "n", Message: "bad"})
	}
	if got, want := problems.Err().Error(), "s!B3 (n): bad\ns!B9 (n): bad\n... and 1 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
