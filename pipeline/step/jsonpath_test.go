package step

import (
	"bytes"
	"encoding/json"
	"strconv"
	"testing"
)

// The standard library, which parses all of a text, is the judge.
func FuzzAtPath(f *testing.F) {
	for _, name := range []string{"a", "1", "-1", "é"} {
		f.Add(`{"a": 1, "\u00e9": {"a": 2} , "a" : [ 3 ], "1": null}`, name)
		f.Add(`[{"a": 1} , "two"]`, name)
		f.Add(`"a"`, name)
	}
	f.Fuzz(func(t *testing.T, document, name string) {
		text := bytes.TrimSpace([]byte(document))
		if !json.Valid(text) || string(text) == "null" {
			t.Skip("the step checks that first")
		}
		var object map[string]json.RawMessage
		var list []json.RawMessage
		_ = json.Unmarshal(text, &object)
		want := object[name]
		if at, err := strconv.Atoi(name); err == nil && json.Unmarshal(text, &list) == nil && at >= 0 && at < len(list) {
			want = list[at]
		}
		if got, found := atPath(text, []string{name}); !bytes.Equal(got, want) || found != (want != nil) {
			t.Errorf("%s at %q: got %s, want %s", text, name, got, want)
		}
	})
}
