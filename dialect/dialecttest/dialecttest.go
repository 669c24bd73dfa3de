// Package dialecttest is the conformance suite that every backend passes. Call
// [Run] from a test, with a way to make an empty database.
//
// The suite judges a backend by the engine's own catalog, not by the backend's
// inspector: one that is blind to a feature would pass its own test. The cases
// are data, in testdata/cases; its README describes their form.
package dialecttest

import (
	"database/sql"
	"testing"

	"github.com/schemactl/schemactl/dialect"
)

// Harness is a backend under test.
type Harness struct {
	// New returns an empty database, which the test's cleanup removes.
	New func(t *testing.T) *Database
	// Skip gives, by the name of a case, why the engine cannot pass it.
	Skip map[string]string
	// Seeds is how many random pairs of schemas are tried; the default is 20.
	Seeds int
}

// Database is one database under test.
type Database struct {
	Backend dialect.Backend
	// Catalog returns the engine's own account of the schema. Two databases with
	// one schema must give the same text, whatever the order of their columns
	// and wherever their counters stand.
	Catalog func(t *testing.T) string
	// SQL, if set, reads the rows past the backend. Otherwise the backend must
	// be a [dialect.Source].
	SQL *sql.DB
	// Engine is the [schema.Schema.Engine] whose quoting SQL takes.
	Engine string
}

// Run runs the whole suite.
func Run(t *testing.T, h Harness) {
	cases := readCases(t)
	for name := range h.Skip {
		if cases.find(name) == nil {
			t.Errorf("Skip names no case: %q", name)
		}
	}
	for _, c := range cases {
		t.Run(c.group+"/"+c.name, func(t *testing.T) {
			if reason, ok := h.Skip[c.name]; ok {
				t.Skip(reason)
			}
			c.run(t, h)
		})
	}
	t.Run("random", func(t *testing.T) { runRandom(t, h) })
	everything := cases.find("everything at once")
	t.Run("interrupted", func(t *testing.T) { runInterrupted(t, h, everything) })
	t.Run("saved plan", func(t *testing.T) { runSavedPlan(t, h, cases.find("make a column NOT NULL")) })
	t.Run("two runs at once", func(t *testing.T) { runConcurrently(t, h, everything) })
	t.Run("copy", func(t *testing.T) { runCopy(t, h, cases.find("every type holds its extremes")) })
}
