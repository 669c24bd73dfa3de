package main

import "github.com/schemactl/schemactl/internal/bench/workload"

// addWorkbookTargets has the formats whose editors the other rows of growth do not reach.
func (c *catalog) addWorkbookTargets() {
	inLittleMemory := goal{cost: linear.cost, megabytes: 200}
	for _, kind := range []string{"csv", "json", "yaml"} {
		c.addGrowth("cell-"+kind, "Change one cell of %d rows in "+label(kind), inLittleMemory, c.part(2), func(rows int) job {
			first := workload.Ledger(rows, c.seed)
			return following(first, first.FirstRows(1).FirstEdited(1), first.FirstEdited(1), kind)
		})
	}
	for _, kind := range []string{"xlsx", "json", "yaml"} {
		c.addGrowth("add-"+kind, "Add %d rows to a sheet in "+kind, inLittleMemory, c.part(2), func(rows int) job {
			all := workload.Ledger(rows, c.seed)
			return following(all.FirstRows(1), all, all, kind)
		})
	}
}
