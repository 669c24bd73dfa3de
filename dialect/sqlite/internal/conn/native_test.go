package conn

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
)

// A new version of the driver could close the fast way unnoticed, or the two
// ways could drift apart.
func TestNativeStatementsAgreeWithTheDriver(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	values := []row.Value{
		{}, row.NewBool(true), row.NewInt(math.MinInt64), row.NewFloat(math.Inf(-1)), row.NewDecimal(1500, 2), row.NewDecimal(15, 1),
		row.NewText(""), row.NewText("a\x00é\xff"), row.NewText(strings.Repeat("long", 1000)),
		row.NewBytes(nil), row.NewBytes([]byte{0, 1}),
		row.NewTemporal(row.Date, 0), row.NewTemporal(row.Instant, math.MinInt64+1),
	}
	c, err := Connect(PrivateDatabase)
	check(err)
	defer c.Close()
	check(c.Run(t.Context(), "CREATE TABLE t (a)"))
	statement, err := c.PrepareContext(t.Context(), "INSERT INTO t VALUES (?)")
	check(err)
	fast := nativeOf(statement)
	if fast == nil {
		t.Fatal("the driver no longer shows its statement's handle")
	}
	for _, way := range []Insertion{driverInsertion{statement}, fast} {
		for _, value := range values {
			_, err := way.Insert([]row.Value{value})
			check(err)
		}
	}
	var byDriver []row.Value
	check(errors.Join(fast.Close(), c.Query(t.Context(), "SELECT a FROM t", func(values []row.Value) error {
		byDriver = append(byDriver, values[0])
		return nil
	})))
	stream, err := c.Stream(t.Context(), "SELECT a FROM t")
	check(err)
	defer stream.Close()
	byEngine := make([]row.Value, len(byDriver))
	for i := range byEngine {
		check(stream.Next(byEngine[i : i+1]))
	}
	if !slices.Equal(byDriver[:len(values)], byDriver[len(values):]) || !slices.Equal(byDriver, byEngine) {
		t.Errorf("the driver read\n%v\nand the engine\n%v", byDriver, byEngine)
	}
}
