package yaml

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

func TestValues(t *testing.T) {
	const text = `base: &base {x: 1, y: no}
a:
  - <<: *base
    x: 0042
  - {x: 12345678901234567.89, y: !!binary AP8=, z: {k: [1, ~, "2"]}}
  - x: !!str 12
    y: |
      two
      lines
    z: -.inf
b:
`
	const want = `a["x" "y" "z"]
1: "0042" "no"
2: 12345678901234567.89 \x00ff "{\"k\":[1,null,\"2\"]}"
3: "12" "two\nlines\n" -Infinity
b[]
`
	if got, err := booktest.Print(Read(t.Context(), booktest.Input(t, text))); err != nil || got != want {
		t.Errorf("got\n%swant\n%serror: %v", got, want, err)
	}
}

func TestOnlyBlockStyleMayBeLarge(t *testing.T) {
	value := strings.Repeat("x", 1<<20)
	got, err := booktest.Print(Read(t.Context(), booktest.Input(t, strings.Repeat("- v: "+value+"\n", 17))))
	if err != nil || strings.Count(got, "\n") != 18 {
		t.Errorf("%d lines, error %v", strings.Count(got, "\n"), err)
	}
	_, err = Read(t.Context(), booktest.Input(t, "[\n"+strings.Repeat("{v: "+value+"},\n", 17)+"]"))
	if err == nil || !strings.Contains(err.Error(), "limit of 16 MiB") {
		t.Errorf("error %v", err)
	}
}

// Whatever is cut into rows must read just as the library reads it whole.
func FuzzStream(f *testing.F) {
	for _, seed := range []string{
		"---\na:\n  - x: 1\n    y: 'it''s'\n  # note\n  - x: \"a\\n\"\n\n    y:\n\"b c\": []\n",
		"- {x: 1, \"y\": a b}\n- {x: [1]}\n- x: >\n   a\n\n- x: -1\r\n",
		"t:\n- - a\n  - b\n- [1, \"2\"]\n-\n  - 3\n", "- x: a\n   b\n- x: \"a\n- b\"\n", "- x: http://a #b\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\ufeff") {
			return
		}
		cut, whole := newBuilder(), newBuilder()
		defer cut.book.Close()
		defer whole.book.Close()
		got, err := booktest.Print(&cut.book, cut.stream(strings.NewReader(text)))
		if _, unusual := errors.AsType[*unusualError](err); unusual {
			return
		}
		want, wholeErr := booktest.Print(&whole.book, whole.whole(strings.NewReader(text), nil))
		if got != want || (err == nil) != (wholeErr == nil) {
			t.Fatalf("cut: %s (%v)\nwhole: %s (%v)", got, err, want, wholeErr)
		}
	})
}
