package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// diffing asks for the SQL that takes the first version of wide to the second.
func diffing(tables int, seed uint64, engine string) job {
	return func(l *lab) []contender {
		wanted := workload.Wide(tables, 2, seed)
		current := l.filled(workload.Wide(tables, 1, seed), engine)
		next := l.filled(wanted, engine)
		printing := func(name string, role role, command func() *exec.Cmd, needs ...string) contender {
			return contender{name: name, role: role, needs: needs, trial: func() trial {
				return trial{commands: []*exec.Cmd{command()}, check: func(output string) { checkPlan(wanted, output, role == subject) }}
			}}
		}
		ourDiff := func(source string) *exec.Cmd { return l.command("diff", source, current.location, "--format", "sql") }
		sqldef := map[workload.Dialect]string{
			workload.SQLite: "sqlite3def", workload.Postgres: "psqldef", workload.MySQL: "mysqldef",
		}[dialectOf(engine)]
		return []contender{
			printing("two databases", subject, func() *exec.Cmd { return ourDiff(next.location) }),
			printing("from a workbook", subject, func() *exec.Cmd { return ourDiff(l.file(wanted, "xlsx")) }),
			printing(sqldef, peer, func() *exec.Cmd { return sqldefDiff(sqldef, current, l.script(wanted, engine)) }, sqldef),
			printing("Atlas", peer, func() *exec.Cmd { return atlasDiff(current, next) }, "atlas"),
		}
	}
}

func (l *lab) script(d workload.Dataset, engine string) string {
	var script strings.Builder
	for _, t := range d.Tables {
		script.WriteString(t.Script(dialectOf(engine)))
	}
	return l.scratchFile("schema.sql", script.String())
}

func sqldefDiff(program string, current place, script string) *exec.Cmd {
	cmd := exec.Command(program, "--dry-run", "--file", script)
	if current.server == nil {
		cmd.Args = append(cmd.Args, current.location)
		return cmd
	}
	u := current.url()
	password, _ := u.User.Password()
	cmd.Env = append(os.Environ(), "PGPASSWORD="+password, "PGSSLMODE=disable", "MYSQL_PWD="+password)
	cmd.Args = append(cmd.Args, "--host", u.Hostname(), "--port", u.Port(), "--user", u.User.Username(), u.Path[1:])
	return cmd
}

func atlasDiff(current, next place) *exec.Cmd {
	address := func(p place) string {
		switch p.kind {
		case sqlite:
			return "sqlite://" + p.location
		case "postgres":
			return p.location + "?search_path=public&sslmode=disable"
		}
		return p.location
	}
	cmd := exec.Command("atlas", "schema", "diff", "--from", address(current), "--to", address(next))
	// Otherwise it would ask the network for a newer version.
	cmd.Env = append(os.Environ(), "ATLAS_NO_UPDATE_NOTIFIER=1", "ATLAS_NO_UPGRADE_SUGGESTIONS=1")
	return cmd
}

var wideTable = regexp.MustCompile(`[a-z]+_\d{5,}`)

// checkPlan wants every new index in the plan and, if strict, no table that
// has not changed.
func checkPlan(wanted workload.Dataset, plan string, strict bool) {
	changed := map[string]bool{}
	for _, t := range wanted.Tables {
		if slices.Contains(t.Header(), workload.Added) {
			changed[t.Name] = true
			mustMention(plan, t.Name+"_"+workload.Added)
		}
	}
	for _, name := range wideTable.FindAllString(plan, -1) {
		if strict && !changed[name] {
			must(fmt.Errorf("wrong result: the plan touches %s", name))
		}
	}
}

func mustMention(output string, texts ...string) {
	for _, text := range texts {
		if !strings.Contains(output, text) {
			must(fmt.Errorf("wrong result: the output lacks %q", text))
		}
	}
}

// syncing creates a dataset's tables in an empty database.
func syncing(d workload.Dataset, engine string) job {
	return func(l *lab) []contender {
		empty := d
		empty.Tables = slices.Clone(d.Tables)
		for i := range empty.Tables {
			empty.Tables[i].Count = 0
		}
		return []contender{l.transfer("sync", empty, l.filled(d, "xlsx"), engine)}
	}
}

// documenting writes a page and a diagram for each table of a SQLite database.
func documenting(d workload.Dataset) job {
	return func(l *lab) []contender {
		source := l.file(d, sqlite)
		writing := func(command func(dir string) *exec.Cmd) func() trial {
			return func() trial {
				dir := l.scratch("docs")
				cmd := command(dir)
				cmd.Dir = filepath.Dir(dir)
				return trial{commands: []*exec.Cmd{cmd}, check: func(string) { checkDocs(d, dir) }}
			}
		}
		ours := writing(func(dir string) *exec.Cmd { return l.command("docs", source, dir) })
		tbls := writing(func(dir string) *exec.Cmd { return exec.Command("tbls", "doc", "sqlite://"+source, dir) })
		return []contender{{name: us, trial: ours}, {name: "tbls", role: peer, needs: []string{"tbls"}, trial: tbls}}
	}
}

func checkDocs(d workload.Dataset, dir string) {
	files := map[string]string{}
	must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			files[entry.Name()] = path
		}
		return err
	}))
	for _, t := range d.Tables {
		for _, name := range []string{t.Name + ".md", t.Name + ".svg"} {
			if files[name] == "" {
				must(fmt.Errorf("wrong result: there is no %s", name))
			}
			mustMention(string(get(os.ReadFile(files[name]))), t.Columns[1].Name)
		}
	}
}

// reading is a command that only reads a dataset, and must print the texts.
func reading(verb string, d workload.Dataset, kind string, texts ...string) job {
	return func(l *lab) []contender {
		source := l.filled(d, kind)
		return []contender{{name: us, trial: func() trial {
			return trial{commands: []*exec.Cmd{l.command(verb, source.location)},
				check: func(output string) { mustMention(output, texts...) }}
		}}}
	}
}

// validating checks a workbook, beside our load of it.
func validating(d workload.Dataset, format string) job {
	return func(l *lab) []contender {
		return append(reading("validate", d, format)(l), l.transfer("load", d, l.filled(d, format), sqlite).as(baseline, "our load"))
	}
}
