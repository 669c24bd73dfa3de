package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

const us = "schemactl"

// transfer is `schemactl load` or `export` of a dataset into a new target.
func (l *lab) transfer(verb string, d workload.Dataset, source place, to string, flags ...string) contender {
	return contender{name: us, trial: func() trial {
		target := l.empty(d, to)
		return trial{
			commands: []*exec.Cmd{l.command(append([]string{verb, source.location, target.location}, flags...)...)},
			check:    func(string) { l.verify(d, target, workload.Exact) },
		}
	}}
}

func (c contender) as(role role, name string) contender {
	c.role = role
	c.name = name
	return c
}

// loading is a first load, beside the peers that can do it.
func loading(d workload.Dataset, from, to string) job {
	return func(l *lab) []contender {
		source := l.filled(d, from)
		contenders := []contender{l.transfer("load", d, source, to)}
		switch {
		case !slices.Contains(engines, to) || d.Count() == 0:
		case from == "csv":
			contenders = append(contenders, l.bulkLoader(d, to))
		case from == "xlsx":
			contenders = append(contenders, l.calamine(d, to))
		case from == sqlite && to == "postgres":
			contenders = append(contenders, l.pgloader(d, source))
		case from == "postgres" && to == "postgres":
			contenders = append(contenders, l.dumpIntoPsql(d, source))
		}
		return contenders
	}
}

// exporting is an export to a new file, beside the peers that can do it.
func exporting(d workload.Dataset, from, to string) job {
	return func(l *lab) []contender {
		source := l.filled(d, from)
		contenders := []contender{l.transfer("export", d, source, to)}
		if from == sqlite && to == "xlsx" {
			unhashed := l.transfer("export", d, source, to, "--no-record").as(subject, "without row hashes")
			contenders = append(contenders, unhashed, l.streamWriter(d, source))
		}
		if from == "postgres" && to == "csv" {
			contenders = append(contenders, l.copyOut(d, source))
		}
		return contenders
	}
}

// counts is what `load --json` says that it did to a table.
type counts struct{ Inserted, Updated, Deleted int }

// reloading loads next into a database that holds first, beside that first load.
func reloading(first, next workload.Dataset, engine, mode string, want counts) job {
	return func(l *lab) []contender {
		source := l.filled(first, "csv")
		again := contender{name: us, trial: func() trial {
			target := l.holding(first, engine)
			before := target.writeMark(first)
			return trial{
				commands: []*exec.Cmd{l.command("load", l.file(next, "csv"), target.location, "--mode", mode, "--json")},
				check: func(output string) {
					if got := totalCounts(output); got != want {
						must(fmt.Errorf("wrong result: wrote %+v, not %+v", got, want))
					}
					if want == (counts{}) && target.writeMark(first) != before {
						must(errors.New("wrong result: unchanged rows were written"))
					}
					l.verify(next, target, workload.Exact)
				},
			}
		}}
		return []contender{again, l.transfer("load", first, source, engine).as(baseline, "our first load")}
	}
}

// filling loads into empty tables that have their indexes and foreign keys already.
func filling(d workload.Dataset, engine string) job {
	return func(l *lab) []contender {
		source := l.filled(d, "csv")
		synced := contender{name: us, trial: func() trial {
			target := l.empty(d, engine)
			l.time(l.command("sync", source.location, target.location))
			return trial{
				commands: []*exec.Cmd{l.command("load", source.location, target.location)},
				check:    func(string) { l.verify(d, target, workload.Exact) },
			}
		}}
		return []contender{synced, l.transfer("load", d, source, engine).as(baseline, "our first load")}
	}
}

func totalCounts(output string) (total counts) {
	var result struct{ Tables []counts }
	must(json.Unmarshal([]byte(output), &result))
	if len(result.Tables) == 0 {
		must(fmt.Errorf("wrong result: no table in %s", output))
	}
	for _, table := range result.Tables {
		total = counts{total.Inserted + table.Inserted, total.Updated + table.Updated, total.Deleted + table.Deleted}
	}
	return total
}
