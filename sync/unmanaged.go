package sync

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Mismatch is something unmanaged that two databases do not have alike. No plan changes it.
type Mismatch struct {
	schema.Unmanaged
	// Both are set if each has it in its own way.
	InSource, InTarget bool
}

// String says where it is.
func (m Mismatch) String() string {
	switch {
	case !m.InTarget:
		return m.Unmanaged.String() + " (only in the source)"
	case !m.InSource:
		return m.Unmanaged.String() + " (only in the target)"
	default:
		return m.Unmanaged.String() + " (not the same)"
	}
}

// findMismatches compares what is unmanaged in two databases of one engine. A
// workbook cannot list it, and another engine cannot have it.
func findMismatches(ctx context.Context, source dialect.Source, r *reconcile.Result, filter *reconcile.Filter) ([]Mismatch, error) {
	inTarget := slices.DeleteFunc(slices.Clone(r.From.Unmanaged), func(u schema.Unmanaged) bool { return !filter.HasUnmanaged(u) })
	found := mismatches(r.Unmanaged, inTarget)
	if found == nil {
		return nil, nil
	}
	about, err := source.Rows(ctx, &schema.Schema{})
	if err != nil || about.Engine == "" || about.Engine != r.Engine.Name {
		return nil, err
	}
	return found, nil
}

func mismatches(inSource, inTarget []schema.Unmanaged) []Mismatch {
	var found []Mismatch
	for _, u := range inSource {
		if !slices.Contains(inTarget, u) {
			found = append(found, Mismatch{Unmanaged: u, InSource: true})
		}
	}
	for _, u := range inTarget {
		if slices.Contains(inSource, u) {
			continue
		}
		if at := slices.IndexFunc(found, func(m Mismatch) bool { return m.Table == u.Table && m.What == u.What }); at >= 0 {
			found[at].InTarget = true
		} else {
			found = append(found, Mismatch{Unmanaged: u, InTarget: true})
		}
	}
	return found
}
