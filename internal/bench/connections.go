package main

import "github.com/schemactl/schemactl/internal/bench/workload"

// addConnections shows what several connections gain over one.
func (c *catalog) addConnections() {
	add := func(name, title, verb string, d workload.Dataset, from, to string) {
		c.add("jobs-"+name, title+", beside one connection", goal{}, func(l *lab) []contender {
			source := l.filled(d, from)
			if from == "postgres" {
				source.execute("ANALYZE") // a table is cut into ranges only if its statistics allow
			}
			return []contender{l.transfer(verb, d, source, to), l.transfer(verb, d, source, to, "--jobs", "1").as(baseline, "--jobs 1")}
		})
	}
	add("postgres-postgres", "shop, PostgreSQL to PostgreSQL", "load", c.shop, "postgres", "postgres")
	add("postgres-csv", "shop's orders, PostgreSQL to CSV", "export", c.shop.LastTable(), "postgres", "csv")
	add("csv-mysql", "shop, CSV to MySQL", "load", c.shop, "csv", "mysql")
}
