package reconcile

import (
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Extra is something that only the target has.
type Extra struct {
	// Drop is the change that would remove it.
	Drop schema.Change
	// Drift is set if the source could have stated it. Only that is ever pruned.
	Drift bool
}

// String names it: `column orders.note`.
func (e Extra) String() string {
	what := strings.TrimPrefix(e.Drop.String(), "drop ")
	switch drop := e.Drop.(type) {
	case schema.DropColumn:
		return "column " + drop.Subject().String() + "." + drop.Column.Name
	case schema.TableChange:
		return what + " on " + drop.Subject().String()
	default:
		return what
	}
}

// keeper decides about what only the target has.
type keeper struct {
	rules
	extras []Extra
}

// keeps reports whether something stays, and lists it if so. What the filter
// leaves out stays unlisted, and what the source could not have stated is never pruned.
func (k *keeper) keeps(drop schema.Change, selected, statable bool) bool {
	if selected && statable && k.Prune {
		return false
	}
	if selected {
		k.extras = append(k.extras, Extra{Drop: drop, Drift: statable})
	}
	return true
}
