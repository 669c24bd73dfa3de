package grid

import (
	"regexp"
	"strings"
	"sync"
)

// Texts makes strings out of bytes with one allocation for many of them. The
// zero value is ready.
type Texts struct {
	block strings.Builder
}

// Keep returns a string with the given bytes.
func (t *Texts) Keep(text []byte) string {
	const smallest, largest = 512, 32 << 10
	if len(text) > largest/8 {
		return string(text)
	}
	if size := t.block.Cap(); size-t.block.Len() < len(text) {
		t.block.Reset()
		t.block.Grow(max(smallest, len(text), min(2*size, largest)))
	}
	t.block.Write(text)
	return t.block.String()[t.block.Len()-len(text):]
}

// Pattern returns a regular expression that is compiled when it is first used, so that the program starts sooner.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
