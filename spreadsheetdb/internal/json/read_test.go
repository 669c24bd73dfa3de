package json

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

func TestValues(t *testing.T) {
	const text = `{"a": [{"x": 9007199254740993, "y\u00e9": 1.50}, {"z": [1, {"k": "\u00e9"}], "x": -0, "y\u00e9": "q\n"}], "b": [], ` +
		`"c": [["h"], [1e3, null, true]]}`
	const want = `a["x" "yé" "z"]
1: 9007199254740993 1.50
2: -0 "q\n" "[1,{\"k\":\"\\u00e9\"}]"
b[]
c[]
1: "h"
2: 1000 NULL true
`
	if got, err := booktest.Print(Read(t.Context(), booktest.Input(t, text))); err != nil || got != want {
		t.Errorf("got\n%swant\n%serror: %v", got, want, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"a": [{"x": 1, "y": "\n"}, {"y": [{}]}], "n": 1}`,
		`[["h"], [1e999999]]`, `[{"a": 1},]`, "{\"a\": 1}\n{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || text[0] >= 0xEF || text[0] == 0x1F || text[0] == '(' { // a byte-order mark, gzip or zstd
			return
		}
		got, err := booktest.Print(Read(t.Context(), booktest.Input(t, text)))
		if err == nil && !json.Valid([]byte(text)) {
			t.Fatalf("invalid JSON gave %s", got)
		}
		if _, err := booktest.Print(ReadLines(t.Context(), booktest.Input(t, text))); err == nil {
			for values := json.NewDecoder(strings.NewReader(text)); values.More(); {
				if err := values.Decode(new(json.RawMessage)); err != nil {
					t.Fatalf("invalid JSON Lines were read: %v", err)
				}
			}
		}
	})
}
