package main

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/bench/workload"
	"github.com/schemactl/schemactl/internal/testdb"
)

// place is somewhere that holds a dataset or will: a file, or a database on a server.
type place struct {
	// kind is an engine or a file format.
	kind     string
	location string
	server   *testdb.Server
}

const sqlite = "sqlite"

var engines = []string{sqlite, string(testdb.Postgres), string(testdb.MySQL), string(testdb.MariaDB)}

func onServer(kind string) bool { return slices.Contains(testdb.Engines(), testdb.Engine(kind)) }

func dialectOf(engine string) workload.Dialect {
	if engine == string(testdb.MariaDB) {
		return workload.MySQL
	}
	return workload.Dialect(engine)
}

// server starts the engine's oldest installed version with its default settings.
func (l *lab) server(kind string) *testdb.Server {
	engine := testdb.Engine(kind)
	if l.started[engine] == nil {
		installation, ok := testdb.Oldest(engine)
		if !ok {
			must(fmt.Errorf("%s is %w", engine, errMissing))
		}
		l.logf("  starting %s", installation.Name)
		l.started[engine] = get(installation.Start(testdb.Options{Durable: true}))
		l.used = append(l.used, installation.Name)
	}
	return l.started[engine]
}

// empty returns a new target, which lasts for the current scope.
func (l *lab) empty(d workload.Dataset, kind string) place {
	if !onServer(kind) {
		path := l.scratch(fileName(d, kind))
		if kind == "csv" {
			path += string(os.PathSeparator)
		}
		return place{kind: kind, location: path}
	}
	server := l.server(kind)
	address := get(server.CreateDatabase())
	l.cleanup(func() error { return server.DropDatabase(address) })
	return place{kind, address, server}
}

// filled returns a source that holds the dataset.
func (l *lab) filled(d workload.Dataset, kind string) place {
	if !onServer(kind) {
		return place{kind: kind, location: l.file(d, kind)}
	}
	if d.Count() == 0 {
		return l.schemaOnServer(d, kind)
	}
	return l.holding(d, kind)
}

// holding returns a new target that holds the dataset.
func (l *lab) holding(d workload.Dataset, kind string) place {
	p := l.empty(d, kind)
	l.time(l.command("load", l.file(d, "csv"), p.location))
	return p
}

// schemaOnServer creates the tables with plain SQL. On one of the -servers the
// database stays, and the workloads' folder records its name.
func (l *lab) schemaOnServer(d workload.Dataset, kind string) place {
	create := func(p place) place {
		db := p.open()
		defer db.Close()
		for _, t := range d.Tables {
			get(db.ExecContext(l.ctx, t.Script(dialectOf(kind))))
		}
		if kind == string(testdb.Postgres) {
			get(db.Exec("ANALYZE")) // as autovacuum soon would, in the middle of a run
		}
		return p
	}
	for _, address := range strings.Fields(l.servers) {
		if server := get(testdb.Connect(address)); string(server.Engine) == kind {
			u := get(url.Parse(address))
			record := l.kept(d, "database-on-"+u.Hostname()+"-"+u.Port(), func(path string) error {
				made := create(place{kind, get(server.CreateDatabase()), server})
				return os.WriteFile(path, []byte(made.url().Path), 0o666)
			})
			u.Path = string(get(os.ReadFile(record)))
			l.used = append(l.used, server.Name)
			return place{kind, u.String(), server}
		}
	}
	return create(l.empty(d, kind))
}

func (p place) url() *url.URL { return get(url.Parse(p.location)) }

func (p place) open() *sql.DB {
	if p.server != nil {
		return get(testdb.Open(p.location))
	}
	return get(sql.Open(sqlite, p.location))
}

// execute runs SQL with the plain driver.
func (p place) execute(statement string) {
	db := p.open()
	defer db.Close()
	get(db.Exec(statement))
}

// mustCount checks the one number that a query gives.
func (p place) mustCount(query string, want int) {
	db := p.open()
	defer db.Close()
	var got int
	must(db.QueryRow(query).Scan(&got))
	if got != want {
		must(fmt.Errorf("wrong result: %d, not %d, from %s", got, want, query))
	}
}

// writeMark changes when a row is written, even with the values that it had.
// MySQL offers no such mark.
func (p place) writeMark(d workload.Dataset) (mark string) {
	switch p.kind {
	case sqlite:
		return get(os.Stat(p.location)).ModTime().String()
	case "postgres":
		db := p.open()
		defer db.Close()
		for _, t := range d.Tables {
			var newest string
			must(db.QueryRow("SELECT max(xmin::text::bigint) FROM " + t.Name).Scan(&newest))
			mark += newest + " "
		}
	}
	return mark
}

// verify checks that the place holds exactly the dataset's rows. A workbook is
// first loaded into SQLite, with the flags.
func (l *lab) verify(d workload.Dataset, p place, strictness workload.Strictness, flags ...string) {
	if !slices.Contains(engines, p.kind) {
		database := l.empty(d, sqlite)
		l.time(l.command(append([]string{"load", p.location, database.location}, flags...)...))
		p = database
	}
	db := p.open()
	defer db.Close()
	if err := d.Verify(db, strictness); err != nil {
		must(fmt.Errorf("wrong result: %w", err))
	}
}
