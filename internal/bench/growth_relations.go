package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// addGrowthOfRelations adds the work that joins two large sets of rows, which an engine may do pair by pair.
func (c *catalog) addGrowthOfRelations() {
	size := c.part(10)
	for _, engine := range engines {
		c.addGrowth("parents-"+engine, "Delete half of %d parents and their children, "+label(engine), linear, size, func(rows int) job {
			all := workload.Family(rows, c.seed)
			return following(all, all.FirstRows(rows/2), all.FirstRows(rows/2), engine, "--mode", "mirror")
		})
		c.addGrowth("subset-"+engine, "Take half of %d parents and their children, "+label(engine), linear, size, func(rows int) job {
			return takingSubset(workload.Family(rows, c.seed), rows/2, engine)
		})
		c.addGrowth("edits-"+engine, "Load back an export with %d edited rows, "+label(engine), linear, size, func(rows int) job {
			return loadingBack(workload.Ledger(rows, c.seed), engine)
		})
	}
}

func takingSubset(family workload.Dataset, parents int, engine string) job {
	return func(l *lab) []contender {
		source := l.filled(family, engine)
		where := fmt.Sprintf("parents=id <= %d", parents)
		return []contender{l.transfer("load", family.FirstRows(parents), source, sqlite, "--where", where)}
	}
}

func loadingBack(ledger workload.Dataset, engine string) job {
	return alone(func(l *lab) trial {
		database := l.holding(ledger, engine)
		folder := l.empty(ledger, "csv").location
		l.time(l.command("export", database.location, folder))
		editLastColumn(filepath.Join(folder, "ledger.csv"))
		load := l.command("load", folder, database.location)
		// A load remembers the edits in the user's own folder.
		home := filepath.Dir(l.scratch("home"))
		load.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home)
		return trial{
			commands: []*exec.Cmd{load},
			check:    func(string) { l.verify(ledger.FirstEdited(ledger.Count()), database, workload.Exact) },
		}
	})
}

func editLastColumn(path string) {
	records := get(csv.NewReader(bytes.NewReader(get(os.ReadFile(path)))).ReadAll())
	for _, record := range records[1:] {
		record[len(record)-1] = workload.EditedText
	}
	var edited bytes.Buffer
	must(csv.NewWriter(&edited).WriteAll(records))
	must(os.WriteFile(path, edited.Bytes(), 0o666))
}
