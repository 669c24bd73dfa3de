package local

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/row"
)

func TestNumber(t *testing.T) {
	for text, want := range map[string][2]string{
		"7,25": {"", "7.25"}, "1,234": {"1234", "1.234"}, "0,234": {"", "0.234"}, "1234,567": {"", "1234.567"},
		"-1,234.5": {"-1234.5", ""}, "1.234.567,8": {"", "1234567.8"}, "1'234.5": {"1234.5", ""}, "12,34,567": {"1234567", ""},
		"1\u202f234,5": {"", "1234.5"}, "1,5E3": {"", "1500"}, "1,2,3": {}, "1,234 567": {},
		",": {}, "--1": {}, "1.2.3": {}, "1,234,": {"", ""},
	} {
		for i, mark := range []Style{Point, Comma} {
			if got, ok := Number(text, mark); ok != (want[i] != "") || ok && got.String() != want[i] {
				t.Errorf("%q with mark %d: got %s (%v), want %q", text, mark, got, ok, want[i])
			}
		}
	}
}

func TestDate(t *testing.T) {
	for text, want := range map[string][2]string{
		"3/4/2031": {"2031-04-03", "2031-03-04"}, "25.04.2031.": {"2031-04-25", ""}, "2031/3/4": {"2031-03-04", "2031-03-04"},
		"4-Mar-68": {"2068-03-04", "2068-03-04"}, "Sept. 4, 2031": {"2031-09-04", "2031-09-04"}, "3. 4. 2031": {"2031-04-03", "2031-03-04"},
		"13/4/2031, 12:05 pm": {"2031-04-13 12:05:00", ""}, "30/2/2031": {}, "1 2 2031": {},
		"1,2,2031": {}, "Mar Mar 2031": {}, "1/2/3": {},
	} {
		for i, order := range []Style{DayFirst, MonthFirst} {
			var got row.Value
			date, ok := ParseDate(text)
			if ok {
				got, ok = date.In(order)
			}
			if ok != (want[i] != "") || ok && got.String() != want[i] {
				t.Errorf("%q in order %d: got %s (%v), want %q", text, order, got, ok, want[i])
			}
		}
	}
}

func FuzzLocal(f *testing.F) {
	for _, seed := range []string{"1.234,5", "\u22121 000", "3/4/2031 1:05 PM", "4 March 31"} {
		f.Add(seed)
	}
	digits := func(text string) string {
		return strings.TrimLeft(strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}[r >= '0' && r <= '9'] }, text),
			"0")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if marks, number, _ := Marks(text); marks != 0 && !strings.ContainsAny(text, "eE") &&
			!strings.Contains(text, "\xef") && digits(number.String()) != digits(text) {
			t.Fatalf("%q became %s", text, number)
		}
		if date, ok := ParseDate(text); ok {
			if orders, moment, _ := date.Orders(); orders != 0 && moment.Kind() == row.Time {
				t.Fatalf("%q lost its day: %s", text, moment)
			}
		}
	})
}
