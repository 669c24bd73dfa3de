package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// normalized is what [normalize] found.
type normalized struct {
	notes  schema.Notes
	extras []Extra
	// keptKeys names, by table, the foreign keys that only the target has.
	keptKeys map[schema.Name][]string
}

// normalize puts a filled schema in the engine's terms, and then adds the indexes
// and constraints that only the target has. It goes in that order since only the
// engine can tell that two expressions are one.
func normalize(ctx context.Context, to, from *schema.Schema, declaredTables int, rules rules) (normalized, error) {
	stored := from.TablesByName()
	k := &keeper{rules: rules}
	pairs := map[schema.Name]*pairing{}
	for i := range to.Tables[:declaredTables] {
		if table := &to.Tables[i]; stored[table.ID()] != nil {
			p := &pairing{keeper: k, before: stored[table.ID()], engineName: to.Engine, statedNames: map[string]bool{}}
			p.pairStated(table)
			pairs[table.ID()] = p
		}
	}
	notes, err := askEngine(ctx, to, from, rules.planner)
	if err != nil {
		return normalized{}, err
	}
	result := normalized{notes: notes, keptKeys: map[schema.Name][]string{}}
	again := false
	for i := range to.Tables {
		table := &to.Tables[i]
		declaredKeys := len(table.ForeignKeys)
		if p := pairs[table.ID()]; p != nil {
			again = p.keepUnmatched(table) || again
		} else if i >= declaredTables {
			declaredKeys = 0
		}
		for _, key := range table.ForeignKeys[declaredKeys:] {
			result.keptKeys[table.ID()] = append(result.keptKeys[table.ID()], key.Name)
		}
	}
	result.extras = k.extras
	if again {
		notes, err = askEngine(ctx, to, from, rules.planner)
		result.notes.Add(notes...)
	}
	return result, err
}

func askEngine(ctx context.Context, to, from *schema.Schema, planner dialect.Planner) (schema.Notes, error) {
	if err := newProblems(to, from); err != nil || planner == nil {
		return nil, err
	}
	return planner.Normalize(ctx, to, from)
}

// newProblems reports the faults of a schema that the target does not have already.
func newProblems(to, from *schema.Schema) error {
	problems, found := errors.AsType[schema.Problems](to.Validate())
	if !found {
		return nil
	}
	old, _ := errors.AsType[schema.Problems](from.Validate())
	problems = slices.DeleteFunc(problems, func(p schema.Problem) bool { return slices.Contains(old, p) })
	if len(problems) == 0 {
		return nil
	}
	return problems
}
