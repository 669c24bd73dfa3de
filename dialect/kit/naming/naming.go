// Package naming hands out names for the indexes, constraints and temporary tables that an engine makes up.
package naming

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Set is the names that are in use among things that may not share one. The zero value is an empty set of exact names.
type Set struct {
	// Fold, if set, gives one form to the names that the engine takes for one.
	Fold func(name string) string
	// Fit, if set, makes a name one that the engine allows. It must keep names that differ in their ends apart.
	Fit func(name string) string

	taken      map[string]bool
	namespaces map[string]*Set
}

// In returns the separate set of a namespace. That of the default namespace is s itself.
func (s *Set) In(namespace string) *Set {
	if namespace == "" {
		return s
	}
	if s.namespaces == nil {
		s.namespaces = map[string]*Set{}
	}
	if s.namespaces[namespace] == nil {
		s.namespaces[namespace] = &Set{Fold: s.Fold, Fit: s.Fit}
	}
	return s.namespaces[namespace]
}

func (s *Set) key(name string) string {
	if s.Fold == nil {
		return name
	}
	return s.Fold(name)
}

// Has reports whether the name is in use.
func (s *Set) Has(name string) bool { return s.taken[s.key(name)] }

// Add takes the name as it is, and reports whether it was free.
func (s *Set) Add(name string) bool {
	if s.Has(name) {
		return false
	}
	if s.taken == nil {
		s.taken = map[string]bool{}
	}
	s.taken[s.key(name)] = true
	return true
}

// Claim takes the first free one of the names. Failing that it tries each with _2 after it, then with _3, and so on.
func (s *Set) Claim(first string, others ...string) string {
	wanted := append([]string{first}, others...)
	return s.ClaimFunc(func(attempt int) string {
		name := wanted[attempt%len(wanted)]
		if round := attempt / len(wanted); round > 0 {
			return name + "_" + strconv.Itoa(round+1)
		}
		return name
	})
}

// ClaimFunc takes the first free one of the names that candidate gives for 0, 1, 2 and so on.
func (s *Set) ClaimFunc(candidate func(attempt int) string) string {
	for attempt := 0; ; attempt++ {
		name := candidate(attempt)
		if s.Fit != nil {
			name = s.Fit(name)
		}
		if s.Add(name) {
			return name
		}
	}
}

// Stem is the part of an index's name that says what it is over: its columns, with `expr` for an expression.
func Stem(index *schema.Index) string {
	words := make([]string, len(index.Parts))
	for i, part := range index.Parts {
		words[i] = cmp.Or(part.Column, "expr")
	}
	return strings.Join(words, "_")
}
