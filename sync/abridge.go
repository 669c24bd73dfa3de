package sync

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
)

// longestLine is how many characters a line of an error keeps. An engine's own
// message may quote a value of any length.
const longestLine = 2000

// abridged returns the error, with any long line cut short.
func abridged(err error) error {
	lines := strings.Split(err.Error(), "\n")
	if !slices.ContainsFunc(lines, func(line string) bool { return len(line) > longestLine }) {
		return err
	}
	for i, line := range lines {
		lines[i] = names.Abridge(line, longestLine)
	}
	return abridgedError{strings.Join(lines, "\n"), err}
}

type abridgedError struct {
	text  string
	cause error
}

func (e abridgedError) Error() string { return e.text }
func (e abridgedError) Unwrap() error { return e.cause }
