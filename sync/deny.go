package sync

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
)

// ErrDenied marks the refusal of a plan that has a hazard which [Options.Deny] names.
var ErrDenied = errors.New("the plan has a hazard that --deny refuses")

// HazardName is how [Options.Deny] spells a hazard: "rewrites the table" is rewrites-table.
type HazardName string

func nameOf(hazard dialect.Hazard) HazardName {
	return HazardName(strings.NewReplacer(" the ", "-", " running ", "-", " ", "-").Replace(string(hazard)))
}

// Choices lists the names of all the hazards.
func (HazardName) Choices() []string {
	var known []string
	for _, hazard := range dialect.Hazards() {
		known = append(known, string(nameOf(hazard)))
	}
	return known
}

func checkDenied(denied []HazardName) error {
	for _, name := range denied {
		if known := name.Choices(); !slices.Contains(known, string(name)) {
			return fmt.Errorf("--deny takes one of %s, not %q", strings.Join(known, ", "), name)
		}
	}
	return nil
}

// deny refuses statements that have a denied hazard, and lists them.
func (o *Options) deny(statements []dialect.Statement) error {
	if err := checkDenied(o.Deny); err != nil || len(o.Deny) == 0 {
		return err
	}
	var lines []string
	for _, statement := range statements {
		refuse := func(hazard dialect.Hazard, where string) {
			if name := nameOf(hazard); slices.Contains(o.Deny, name) {
				lines = append(lines, "  "+string(name)+where+": "+summaryOf(statement))
			}
		}
		for _, hazard := range statement.Hazards {
			refuse(hazard, "")
		}
		for _, other := range statement.AlsoBlocks {
			refuse(other.Hazard, " of "+other.Table.String())
			if other.Hazard == dialect.BlocksReads {
				refuse(dialect.BlocksWrites, " of "+other.Table.String())
			}
		}
	}
	if lines == nil {
		return nil
	}
	return fmt.Errorf("%w:\n%s\nChange the source, or once that has been reviewed, run without --deny", ErrDenied,
		strings.Join(slices.Compact(lines), "\n"))
}

// summaryOf names the changes that a statement makes, or else gives the start of its SQL.
func summaryOf(statement dialect.Statement) string {
	var changes []string
	for _, change := range statement.Changes {
		changes = append(changes, Describe(change))
	}
	if changes == nil {
		return fmt.Sprintf("%.120s", strings.Join(strings.Fields(statement.SQL), " "))
	}
	return strings.Join(changes, "; ")
}
