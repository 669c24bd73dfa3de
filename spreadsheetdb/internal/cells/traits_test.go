package cells

import "testing"

// Every short text of these characters is tried, so each place of a zero, a point and a sign is.
func TestPlainDecimalsReadAsAnyNumberDoes(t *testing.T) {
	taken := 0
	var try func(text string)
	try = func(text string) {
		if quick := readPlainNumber(text, 0); quick.traits != 0 && quick.traits&bareWhole == 0 {
			taken++
			if full := readWrittenNumber(text, 0); quick != full {
				t.Fatalf("%q is read as %+v, and in full as %+v", text, quick, full)
			}
		}
		for _, c := range "07.-" {
			if len(text) < 9 {
				try(text + string(c))
			}
		}
	}
	for _, start := range []string{"", "12345678901234.", "123456789012.45", "0.00000000000001", "999999999999999.9"} {
		try(start)
	}
	if taken < 1000 {
		t.Errorf("only %d texts took the quick way", taken)
	}
}
