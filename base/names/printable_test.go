package names_test

import (
	"testing"

	"github.com/schemactl/schemactl/base/names"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"größe 顧客 📦":          "größe 顧客 📦",
		"two\nlines\t":        `two\nlines\t`,
		"\x1b[2J\x00\u0085":   `\x1b[2J\x00\u0085`,
		"\u202eabc\u2028":     `\u202eabc\u2028`,
		"bad \xff and \uffff": "bad \uFFFD and " + `\uffff`,
	} {
		if got := names.Printable(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
