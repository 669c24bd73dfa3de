package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// bulkLoader is the engine's own client loading the CSV files its fastest way.
func (l *lab) bulkLoader(d workload.Dataset, engine string) contender {
	c := contender{name: "LOAD DATA LOCAL", role: peer}
	switch engine {
	case sqlite:
		c.name = "sqlite3 .import"
		c.needs = []string{"sqlite3"}
	case "postgres":
		c.name = `psql \copy`
	}
	c.trial = func() trial { return l.bulkLoad(d, l.file(d, "csv"), engine) }
	return c
}

// bulkLoad creates the tables, loads the files in dir, and then adds the
// indexes and foreign keys.
func (l *lab) bulkLoad(d workload.Dataset, dir, engine string) trial {
	target := l.empty(d, engine)
	dialect := dialectOf(engine)
	strictness := workload.Exact
	var before, rows, after strings.Builder
	for _, t := range d.Tables {
		before.WriteString(t.BeforeRows(dialect))
		rows.WriteString(importStatement(t, dialect))
		after.WriteString(t.AfterRows(dialect))
	}
	script := "BEGIN;\n" + before.String() + rows.String() + after.String() + "COMMIT;\n"
	var cmd *exec.Cmd
	switch dialect {
	case workload.SQLite:
		cmd = exec.Command("sqlite3", "-bail", target.location)
		strictness = workload.EmptyIsNull
	case workload.Postgres:
		cmd = target.server.Client(target.location)
	case workload.MySQL:
		l.allowLocalInfile(target)
		cmd = target.server.Client(target.location, "--local-infile=1")
		script = "SET foreign_key_checks = 0;\n" + before.String() + "BEGIN;\n" + rows.String() + "COMMIT;\n" + after.String()
	}
	cmd.Dir = dir
	cmd.Stdin = strings.NewReader(script)
	return trial{commands: []*exec.Cmd{cmd}, check: func(string) { l.verify(d, target, strictness) }}
}

// allowLocalInfile changes the setting for this trial alone, so that our other loads go without it.
func (l *lab) allowLocalInfile(target place) {
	db := target.open()
	defer db.Close()
	var previous string
	must(db.QueryRow("SELECT @@global.local_infile").Scan(&previous))
	get(db.Exec("SET GLOBAL local_infile = 1"))
	l.cleanup(func() error {
		return attempt(func() { target.execute("SET GLOBAL local_infile = " + previous) })
	})
}

func importStatement(t workload.Table, dialect workload.Dialect) string {
	switch dialect {
	case workload.SQLite:
		return fmt.Sprintf(".import --csv --skip 1 %[1]s.csv %[1]s\n", t.Name)
	case workload.Postgres:
		return fmt.Sprintf("\\copy %[1]s FROM '%[1]s.csv' (FORMAT csv, HEADER)\n", t.Name)
	}
	fields := t.Header()
	conversions := []string{}
	for i, c := range t.Columns {
		switch {
		case c.Kind == workload.Boolean:
			conversions = append(conversions, fmt.Sprintf("%[1]s = (@%[1]s = 'true')", c.Name))
		case c.Nullable:
			conversions = append(conversions, fmt.Sprintf("%[1]s = NULLIF(@%[1]s, '')", c.Name))
		default:
			continue
		}
		fields[i] = "@" + c.Name
	}
	statement := fmt.Sprintf(`LOAD DATA LOCAL INFILE '%[1]s.csv' INTO TABLE %[1]s CHARACTER SET utf8mb4 `+
		`FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY '' IGNORE 1 LINES (%s)`, t.Name, strings.Join(fields, ", "))
	if len(conversions) > 0 {
		statement += " SET " + strings.Join(conversions, ", ")
	}
	return statement + ";\n"
}

// calamineScript reads sheets, and saves them as CSV if it is given a folder.
const calamineScript = `
import sys, polars
book, folder, *names = sys.argv[1:]
for name, frame in polars.read_excel(book, sheet_name=names, engine="calamine").items():
    if folder:
        frame.write_csv(f"{folder}/{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")
`

// calamine reads the workbook with polars, and leaves the rest to the bulk
// loader. For a server, it is spared writing the CSV files.
func (l *lab) calamine(d workload.Dataset, engine string) contender {
	c := l.bulkLoader(d, engine)
	c.name = "polars with calamine, then " + c.name
	c.trial = func() trial {
		if exec.Command("python3", "-c", "import polars, fastexcel").Run() != nil {
			must(fmt.Errorf("polars or fastexcel is %w for python3", errMissing))
		}
		var written, loaded string
		if engine == sqlite {
			written = filepath.Dir(l.scratch("csv"))
			loaded = written
		} else {
			loaded = l.file(d, "csv")
		}
		read := exec.Command("python3", append([]string{"-c", calamineScript, l.file(d, "xlsx"), written}, tableNames(d)...)...)
		t := l.bulkLoad(d, loaded, engine)
		t.commands = append([]*exec.Cmd{read}, t.commands...)
		return t
	}
	return c
}

func (l *lab) pgloader(d workload.Dataset, source place) contender {
	return contender{name: "pgloader", role: peer, needs: []string{"pgloader"}, trial: func() trial {
		target := l.empty(d, "postgres")
		cmd := exec.Command("pgloader", "--root-dir", filepath.Dir(l.scratch("log")), "sqlite://"+source.location, target.location)
		return trial{commands: []*exec.Cmd{cmd}, check: func(string) { l.verify(d, target, workload.Exact) }}
	}}
}

func (l *lab) streamWriter(d workload.Dataset, source place) contender {
	return contender{name: "excelize StreamWriter", role: peer, trial: func() trial {
		target := l.empty(d, "xlsx")
		args := append([]string{source.location, target.location}, tableNames(d)...)
		cmd := exec.Command(l.program("internal/bench/streamwriter"), args...)
		return trial{commands: []*exec.Cmd{cmd}, check: func(string) { l.verify(d, target, workload.Exact, "--schema", source.location) }}
	}}
}

func tableNames(d workload.Dataset) (names []string) {
	for _, t := range d.Tables {
		names = append(names, t.Name)
	}
	return names
}
