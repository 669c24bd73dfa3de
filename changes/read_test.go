package changes

import (
	"bytes"
	"os"
	"testing"
)

func readSaved(data []byte) error {
	var s saved
	defer func() { _ = s.close() }() // it only deletes temporary rows
	return s.read(bytes.NewReader(data), "changes.jsonl")
}

func FuzzRead(f *testing.F) {
	whole, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		if readSaved(data) != nil {
			return
		}
		data = bytes.TrimSpace(data)
		for end := range len(data) - 1 {
			if readSaved(data[:end]) == nil {
				t.Fatalf("it was read although it was cut short: %q", data[:end])
			}
		}
	})
}
