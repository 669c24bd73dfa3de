package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// linear is the goal for ten times the input.
var linear = goal{cost: 12}

// addGrowth times a job at a size and at a tenth of it.
func (c *catalog) addGrowth(name, title string, goal goal, size int, ofSize func(int) job) {
	c.add("growth-"+name, fmt.Sprintf(title, size), goal, growing(ofSize(size), ofSize(max(size/10, 2))))
}

func (c *catalog) addGrowthOfModes() {
	for _, kind := range append(slices.Clone(engines), "xlsx", "csv") {
		for _, way := range []struct {
			name, title string
			keyless     bool
			flags       []string
		}{
			{"upsert", "Upsert", false, nil},
			{"mirror", "Mirror", false, []string{"--mode", "mirror"}},
			{"keyless", "Mirror with no key", true, []string{"--mode", "mirror"}},
			{"unindexed", "Upsert on a column with no index", true, []string{"--key", "ledger=id"}},
		} {
			c.addGrowth(way.name+"-"+kind, way.title+", %d rows, "+label(kind), linear, c.part(5), func(rows int) job {
				first := workload.Ledger(rows, c.seed)
				if way.keyless {
					first = first.WithoutKeys()
				}
				next, _, _ := first.Edited(slices.Contains(way.flags, "mirror"))
				return following(first, next, next, kind, way.flags...)
			})
		}
		c.addGrowth("skip-"+kind, "Skip half of %d rows, "+label(kind), linear, c.part(5), func(rows int) job {
			all := workload.Ledger(rows, c.seed)
			return following(all.FirstRows(rows/2), all, all, kind, "--mode", "skip")
		})
		c.addGrowth("append-"+kind, "Append %d rows to an empty table, "+label(kind), linear, c.part(5), func(rows int) job {
			all := workload.Ledger(rows, c.seed)
			return following(all.FirstRows(0), all, all, kind, "--mode", "append")
		})
		c.addGrowth("compare-"+kind, "Compare %d rows, CSV with "+label(kind), linear, c.part(5), func(rows int) job {
			return comparing(workload.Ledger(rows, c.seed), "csv", kind)
		})
	}
	for _, engine := range engines {
		c.addGrowth("export-"+engine, "Export %d rows to CSV, "+label(engine), linear, c.part(5), func(rows int) job {
			return exporting(workload.Ledger(rows, c.seed), engine, "csv")
		})
		c.addGrowth("undo-"+engine, "Undo a load of %d rows, "+label(engine), linear, c.part(5), func(rows int) job {
			return undoing(workload.Ledger(rows, c.seed), engine)
		})
	}
}

func (c *catalog) addGrowthOfShapes() {
	inLittleMemory := goal{cost: linear.cost, megabytes: 200}
	c.addGrowth("validate", "Validate shop with %d orders", linear, c.part(5), func(rows int) job {
		return reading("validate", workload.Shop(rows, c.seed), "csv")
	})
	c.addGrowth("infer", "Infer the keys of shop with %d orders", linear, c.part(5), func(rows int) job {
		return reading("infer", workload.Shop(rows, c.seed).WithoutSchema(), "csv", "foreign_key")
	})
	c.addGrowth("rejects-chain", "Reject a thirtieth of %d rows, as one chain", linear, c.part(10), func(rows int) job {
		return rejecting(workload.Chain(rows, rows/30+1, c.seed))
	})
	c.addGrowth("rejects-all", "Reject all but one of %d rows", inLittleMemory, c.part(5), func(rows int) job {
		return rejecting(workload.Orphans(rows, c.seed))
	})
	c.addGrowth("cell-xlsx", "Change one cell of %d rows in xlsx", inLittleMemory, c.part(2), func(rows int) job {
		first := workload.Ledger(rows, c.seed)
		return following(first, first.FirstRows(1).FirstEdited(1), first.FirstEdited(1), "xlsx")
	})
	c.addGrowth("rebuild", "Rebuild %d tables, SQLite", linear, c.tables, func(tables int) job {
		return rebuilding(workload.Wide(tables, 1, c.seed))
	})
	c.addGrowth("files", "Load and move %d files", linear, c.tables, moving)
	c.addGrowth("partitions", "Copy %d partitions, PostgreSQL", linear, c.tables*2, copyingPartitions)
	c.addGrowth("docs-keys", "Docs for %d foreign keys among few tables", linear, c.tables*156/100, func(keys int) job {
		return documenting(workload.Dense(keys, c.seed))
	})
}

// alone is a job with no peer.
func alone(setUp func(*lab) trial) job {
	return func(l *lab) []contender { return []contender{{name: us, trial: func() trial { return setUp(l) }}} }
}

// following loads next into a target that holds first, which must give want.
func following(first, next, want workload.Dataset, kind string, flags ...string) job {
	return alone(func(l *lab) trial {
		target := l.holding(first, kind)
		return trial{
			commands: []*exec.Cmd{l.command(append([]string{"load", l.file(next, "csv"), target.location}, flags...)...)},
			check:    func(string) { l.verify(want, target, workload.Exact) },
		}
	})
}

func undoing(d workload.Dataset, engine string) job {
	return alone(func(l *lab) trial {
		target := l.empty(d, engine)
		changes := l.scratch("changes.jsonl")
		l.time(l.command("load", l.file(d, "csv"), target.location, "--changes", changes))
		return trial{
			commands: []*exec.Cmd{l.command("undo", changes, target.location)},
			check:    func(string) { l.verify(d.FirstRows(0), target, workload.Exact) },
		}
	})
}

func rejecting(all, good workload.Dataset) job {
	return alone(func(l *lab) trial {
		target := l.empty(all, sqlite)
		load := l.command("load", l.file(all, "csv"), target.location,
			"--rejects", l.scratch("rejects.csv"), "--max-rejects", strconv.Itoa(all.Count()))
		return trial{commands: []*exec.Cmd{load}, check: func(string) { l.verify(good, target, workload.Exact) }}
	})
}

func rebuilding(wide workload.Dataset) job {
	return alone(func(l *lab) trial {
		target := place{kind: sqlite, location: l.scratchFile("wide.sqlite", string(get(os.ReadFile(l.file(wide, sqlite)))))}
		widened := fmt.Sprintf("SELECT count(*) FROM sqlite_master WHERE sql LIKE '%%(%d)%%'", workload.WidenedSize)
		return trial{
			commands: []*exec.Cmd{l.command("sync", l.file(workload.Widened(wide), sqlite), target.location)},
			check:    func(string) { target.mustCount(widened, len(wide.Tables)) },
		}
	})
}

const movingSettings = `source: {path: "%s/*.csv", table: parts}
        on:
          file_read: {move: "%s/"}`

func moving(files int) job {
	return alone(func(l *lab) trial {
		inbox := filepath.Dir(l.scratch("inbox"))
		done := l.scratch("done")
		for i := range files {
			must(os.WriteFile(filepath.Join(inbox, fmt.Sprintf("%06d.csv", i)), fmt.Appendf(nil, "id\n%d\n", i), 0o666))
		}
		target := place{kind: sqlite, location: l.scratch("parts.sqlite")}
		file := l.scratchFile("pipeline.yaml", fmt.Sprintf(pipelineFile, target.location, fmt.Sprintf(movingSettings, inbox, done)))
		return trial{commands: []*exec.Cmd{l.command("run", file)}, check: func(string) {
			target.mustCount("SELECT count(*) FROM parts", files)
			if moved := len(get(os.ReadDir(done))); moved != files {
				must(fmt.Errorf("wrong result: %d files were moved, not %d", moved, files))
			}
		}}
	})
}

func copyingPartitions(count int) job {
	return func(l *lab) []contender {
		source := l.empty(workload.Dataset{}, "postgres")
		source.execute("CREATE TABLE readings (day int, value int) PARTITION BY LIST (day)")
		// Each statement commits, since one transaction has no room for all the locks.
		var script strings.Builder
		for day := range count {
			fmt.Fprintf(&script, "BEGIN; CREATE TABLE readings_%[1]d PARTITION OF readings FOR VALUES IN (%[1]d); "+
				"INSERT INTO readings VALUES (%[1]d, 1); COMMIT;", day)
		}
		source.execute(script.String())
		return alone(func(l *lab) trial {
			target := l.empty(workload.Dataset{}, "postgres")
			return trial{
				commands: []*exec.Cmd{l.command("load", source.location, target.location)},
				check:    func(string) { target.mustCount("SELECT count(DISTINCT tableoid) FROM readings", count) },
			}
		})(l)
	}
}
