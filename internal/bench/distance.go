package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/schemactl/schemactl/internal/bench/workload"
	"github.com/schemactl/schemactl/internal/testdb"
)

// latency is how far away a server is in the rows that count round trips.
const latency = 20 * time.Millisecond

func (c *catalog) addDistance() {
	small := workload.ManySheets(max(c.tables/5, 1), c.seed)
	what := fmt.Sprint(len(small.Tables), " small tables")
	long := workload.Ledger(c.part(10), c.seed)
	for _, engine := range engines[1:] {
		add := func(name, title string, trips int64, contenders job) {
			c.add("trips-"+name+"-"+engine, fmt.Sprintf("%s, %s at %s", title, label(engine), latency),
				goal{trips: trips}, distant(contenders))
		}
		add("new", "Load "+what, 100, firstLoad(small, engine))
		add("unchanged", "Load "+what+" again", 100, following(small, small, small, engine))
		add("changed", "Change a row in each of "+what, 200, following(small, small.FirstEdited(1), small.FirstEdited(1), engine))
		add("export", "Export "+what, 50, onlyOurs(exporting(small, engine, "csv")))
		add("rows", fmt.Sprintf("Load %d rows", long.Count()), 40, firstLoad(long, engine))
	}
	c.add("trips-compare-postgres", fmt.Sprint("Compare two equal copies of shop, PostgreSQL at ", latency), goal{traffic: 0.01},
		distant(comparingDumps(c.shop)))
}

func firstLoad(d workload.Dataset, engine string) job { return onlyOurs(loading(d, "csv", engine)) }

func onlyOurs(contenders job) job {
	return func(l *lab) []contender { return contenders(l)[:1] }
}

// distant puts a proxy before each database that a job's commands name.
func distant(contenders job) job {
	return func(l *lab) []contender {
		all := contenders(l)
		for i, near := range all {
			all[i].trial = func() trial {
				t := near.trial()
				for _, cmd := range t.commands {
					t.proxies = append(t.proxies, l.throughProxies(cmd)...)
				}
				return t
			}
		}
		return all
	}
}

func (l *lab) throughProxies(cmd *exec.Cmd) (proxies []*testdb.Proxy) {
	for i, arg := range cmd.Args {
		if scheme, _, isURL := strings.Cut(arg, "://"); isURL && onServer(scheme) {
			proxy := get(testdb.NewProxy(arg, latency))
			l.cleanup(proxy.Close)
			cmd.Args[i] = proxy.URL
			proxies = append(proxies, proxy)
		}
	}
	return proxies
}
