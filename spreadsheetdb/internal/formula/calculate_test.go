package formula

import (
	"testing"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// ones is a workbook with the number 1 at the top of every area.
type ones struct{}

func (ones) Each(_ string, area grid.Range, do func(int64, int, Value) bool) error {
	do(area.Top, area.Left, Number(1))
	return nil
}

// Moving a formula by nothing changes nothing, and no text makes the calculation panic.
func FuzzFormula(f *testing.F) {
	for _, seed := range []string{`IF(A1>=2,"a""b"&$B$2,-SUM('x y'!A:B,3:4)%)`,
		"VLOOKUP(1,A1:B2,2,0)", "ROUND(1e3/7,2)", "T[[#This Row],[a]]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if moved := Shift(text, 0, 0); moved != text {
			t.Errorf("%q became %q", text, moved)
		}
		Reads(text, 1)
		_, _ = Calculate(text, "t", ones{})
	})
}
