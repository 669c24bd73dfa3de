package step

import (
	"os"
	"path/filepath"
	"testing"
)

// Whatever a kill has left at the end of the file, the whole records are kept and new ones can follow.
func FuzzResponses(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte("half a record"))
	f.Add(append(make([]byte, 34), 0xff, 0xff, 0xff, 0xff))
	f.Fuzz(func(t *testing.T, tail []byte) {
		path := filepath.Join(t.TempDir(), "responses")
		ask := func(request, answer, want string) {
			responses := Responses{Path: path}
			defer responses.Close()
			got, err := responses.get([]byte(request), func() (response, error) { return response{200, []byte(answer)}, nil })
			if err != nil || string(got.body) != want {
				t.Fatalf("%s: got %q, %v", request, got.body, err)
			}
		}
		ask("first", "one", "one")
		whole, _ := os.ReadFile(path)
		if err := os.WriteFile(path, append(whole, tail...), 0o600); err != nil {
			t.Fatal(err)
		}
		ask("second", "two", "two")
		ask("first", "changed", "one")
		ask("second", "changed", "two")
	})
}
