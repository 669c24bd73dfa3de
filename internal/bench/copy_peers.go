package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// comparing compares two places that hold the same rows. The command fails if it finds a difference.
func comparing(d workload.Dataset, from, to string) job {
	return func(l *lab) []contender { return []contender{l.compare(d, l.filled(d, from), l.holding(d, to))} }
}

func (l *lab) compare(d workload.Dataset, source, target place) contender {
	return contender{name: us, trial: func() trial {
		return trial{
			commands: []*exec.Cmd{l.command("compare", source.location, target.location)},
			check:    func(output string) { mustMention(output, tableNames(d)...) },
		}
	}}
}

// comparingEngines compares across engines, beside the load that made the copy.
func comparingEngines(d workload.Dataset, from, to string) job {
	return func(l *lab) []contender {
		source := l.filled(d, from)
		return []contender{l.compare(d, source, l.holding(d, to)), l.transfer("load", d, source, to).as(baseline, "our first load")}
	}
}

// bothDumps sums the dumps of two databases at once. Newer dumps have a line with a random key.
const bothDumps = `sum() { "$0" --data-only --dbname "$1" | grep -v '^\\\(un\)\?restrict' | md5sum; }; sum "$1" & sum "$2"; wait`

// comparingDumps compares two PostgreSQL databases, beside the sums of their dumps.
func comparingDumps(d workload.Dataset) job {
	return func(l *lab) []contender {
		source, target := l.filled(d, "postgres"), l.filled(d, "postgres")
		dumps := contender{name: "pg_dump of both into md5sum", role: peer, needs: []string{"md5sum"}, trial: func() trial {
			return trial{
				commands: []*exec.Cmd{exec.Command("sh", "-c", bothDumps, source.client("pg_dump"), source.location, target.location)},
				check: func(output string) {
					if sums := strings.Split(output, "\n"); len(sums) != 3 || sums[0] != sums[1] {
						must(fmt.Errorf("wrong result: the sums are %q", sums))
					}
				},
			}
		}}
		return []contender{l.compare(d, source, target), dumps}
	}
}

func (p place) client(program string) string { return filepath.Join(p.server.BinDir, program) }

func (l *lab) dumpIntoPsql(d workload.Dataset, source place) contender {
	const pipe = `"$0" --dbname "$1" | "$2" -X -q -v ON_ERROR_STOP=1 --single-transaction --dbname "$3"`
	return contender{name: "pg_dump into psql", role: peer, trial: func() trial {
		target := l.empty(d, "postgres")
		cmd := exec.Command("sh", "-c", pipe, source.client("pg_dump"), source.location, target.client("psql"), target.location)
		return trial{commands: []*exec.Cmd{cmd}, check: func(string) { l.verify(d, target, workload.Exact) }}
	}}
}

func (l *lab) copyOut(d workload.Dataset, source place) contender {
	return contender{name: `psql \copy`, role: peer, trial: func() trial {
		target := place{kind: "csv", location: filepath.Dir(l.scratch("csv"))}
		cmd := source.server.Client(source.location)
		cmd.Dir = target.location
		for _, t := range d.Tables {
			cmd.Args = append(cmd.Args, "-c", fmt.Sprintf(`\copy %[1]s TO '%[1]s.csv' (FORMAT csv, HEADER)`, t.Name))
		}
		return trial{commands: []*exec.Cmd{cmd}, check: func(string) { l.verify(d, target, workload.Exact, "--schema", source.location) }}
	}}
}

func duckDB(from, to string) *exec.Cmd {
	literal := func(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }
	return exec.Command("duckdb", "-init", os.DevNull, "-c", fmt.Sprintf("COPY (FROM %s) TO %s", literal(from), literal(to)))
}

// converting turns a dataset of one table from CSV into Parquet, or back, beside DuckDB.
func converting(d workload.Dataset, toParquet bool) job {
	return func(l *lab) []contender {
		name := d.Tables[0].Name
		source := filepath.Join(l.file(d, "csv"), name+".csv")
		format := "parquet"
		if !toParquet {
			parquet := l.scratch(name + ".parquet")
			l.time(l.command("export", source, parquet))
			source = parquet
			format = "csv"
		}
		writing := func(command func(to string) *exec.Cmd) func() trial {
			return func() trial {
				target := place{kind: format, location: l.scratch(name + "." + format)}
				return trial{commands: []*exec.Cmd{command(target.location)}, check: func(string) { l.verify(d, target, workload.Exact) }}
			}
		}
		ours := writing(func(to string) *exec.Cmd { return l.command("export", source, to) })
		theirs := writing(func(to string) *exec.Cmd { return duckDB(source, to) })
		return []contender{{name: us, trial: ours}, {name: "DuckDB", role: peer, needs: []string{"duckdb"}, trial: theirs}}
	}
}

// withLocalInfile makes our load on a server that allows LOAD DATA LOCAL, as the peer's does.
func withLocalInfile(contenders job, engine string) job {
	return func(l *lab) []contender {
		all := contenders(l)
		plain := all[0].trial
		all[0].trial = func() trial {
			server := l.server(engine)
			l.allowLocalInfile(place{engine, server.URL, server})
			return plain()
		}
		return all
	}
}
