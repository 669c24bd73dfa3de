package faults

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// A liveRun is a kind of run, with the writes that are most in its way.
type liveRun struct {
	name string
	// prepare makes the run's input before the application starts, and returns its arguments.
	prepare func(*round) []string
	// slow is held open until the run waits for it, and quick is repeated meanwhile.
	slow, quick write
	// done says whether the run's work is there, given the bank's state.
	done func(*round, state) bool

	// conflicts is set if a rival's commit is a lasting reason to refuse the run.
	conflicts bool
	// deletesNewParents is set if the source says that there are no parents but its own.
	deletesNewParents bool
	fails             bool
}

var liveRuns = []liveRun{
	{
		name: "export", slow: (*writer).refillRates, quick: (*writer).moveMoney,
		prepare: func(r *round) []string { return []string{"export", r.address, r.path("copy") + "/"} },
		done:    func(r *round, _ state) bool { return r.hasCopy(readFolder(r.T, r.path("copy"))) },
	},
	{
		name: "copy", slow: (*writer).refillRates, quick: (*writer).addFamily,
		prepare: func(r *round) []string {
			must(r.T, os.Mkdir(r.path("copy"), 0o777))
			return []string{"load", r.address, r.path("copy/bank.sqlite")}
		},
		done: func(r *round, _ state) bool { return r.hasCopy(readSQLite(r.T, r.path("copy/bank.sqlite"))) },
	},
	{
		name: "upsert", slow: (*writer).moveMoney, quick: (*writer).addEvent,
		// The balances are blank, so they stay. The ids of the events are blank, so they come from the counter.
		prepare: func(r *round) []string {
			r.file("feed/accounts.csv", "id,name,balance\n"+eachID("%d,new,\n", ""))
			r.file("feed/events.csv", "id,tag\n"+eachID(",loaded %d\n", ""))
			return []string{"load", r.path("feed"), r.address}
		},
		done: func(r *round, s state) bool {
			renamed := strings.Count(s["accounts"], ",new,")
			loaded := strings.Count(s["events"], ",loaded ")
			if renamed != loaded || loaded != 0 && loaded != bankRows {
				r.Errorf("of %d rows each, %d accounts were renamed and %d events loaded", bankRows, renamed, loaded)
			}
			return loaded > 0
		},
	},
	{
		name: "load-back", slow: (*writer).moveMoney, quick: (*writer).moveMoney, conflicts: true,
		prepare: func(r *round) []string {
			return []string{"load", r.editedExport("accounts", "old,", "new,"), r.address}
		},
		done: func(r *round, s state) bool { return strings.Contains(s["accounts"], ",new,") },
	},
	{
		name: "mirror-back", slow: (*writer).visitParent, quick: (*writer).addFamily, conflicts: true,
		prepare: func(r *round) []string {
			return []string{"load", r.editedExport("parents", fmt.Sprintf("\n%d,0\n", runsRow), "\n"), r.address, "--mode", "mirror"}
		},
		done: func(r *round, s state) bool { return r.lacksRunsRow(s, "parents") },
	},
	{
		name: "mirror", slow: (*writer).addChild, quick: (*writer).addChild, conflicts: true, deletesNewParents: true,
		// Children follow a deleted parent by a cascade. Folders refer to each other, so an engine may put off their checks.
		prepare: func(r *round) []string {
			table := []string{"parents", "folders"}[r.random.IntN(2)]
			kept := strings.TrimPrefix(eachID("%d\n", ""), fmt.Sprintf("%d\n", runsRow))
			return []string{"load", r.file(table+".csv", "id\n"+kept), r.address, "--mode", "mirror"}
		},
		done: func(r *round, s state) bool { return r.lacksRunsRow(s, "parents") || r.lacksRunsRow(s, "folders") },
	},
	{
		name: "narrowing", slow: (*writer).addPrice, quick: (*writer).addPrice, conflicts: true,
		prepare: func(r *round) []string {
			r.file("wanted/__schema.csv", pricesSchema("decimal(10,2)"))
			return []string{"sync", r.path("wanted"), r.address}
		},
		done: func(_ *round, s state) bool { return strings.Contains(s["__catalog"], "(10,2)") },
	},
	{
		name: "trigger", slow: (*writer).addEvent, quick: (*writer).addEvent,
		prepare: func(r *round) []string { return []string{"sync", r.newTrigger, r.address} },
		done: func(r *round, _ state) bool {
			tag := fmt.Sprint("probe ", r.random.IntN(1e9))
			r.exec(r.T, "INSERT INTO events (tag) VALUES ('"+tag+"')")
			return r.state(r.T).column(r.T, "audit", "tag", "version")[tag] == "2"
		},
	},
	{
		name: "failure", slow: (*writer).lockTakenTag, quick: (*writer).addMarkup, fails: true,
		// A column is added and another widened, and then the trigger refuses a row.
		prepare: func(r *round) []string {
			r.file("feed/__schema.csv", pricesSchema("decimal(12,6)")+"column,prices.markup,integer,\ncolumn,events.tag,varchar(20),\n")
			r.file("feed/events.csv", "tag\n"+takenTag+"\n")
			return []string{"load", r.path("feed"), r.address, "--mode", "append"}
		},
	},
}

func pricesSchema(amountType string) string {
	return fmt.Sprintf("type,name,data_type,primary_key\ncolumn,prices.tag,varchar(20),yes\ncolumn,prices.amount,%q,\n", amountType)
}

// hasCopy says whether there is a copy of the bank, and checks one that there is.
func (r *round) hasCopy(copied state) bool {
	if copied != nil {
		checkOneMoment(r.T, "the copy", copied)
	}
	return copied != nil
}

func (r *round) lacksRunsRow(s state, table string) bool {
	return s.column(r.T, table, "id", "id")[strconv.Itoa(runsRow)] == ""
}

// editedExport exports the bank, and replaces the first of some text in the file of a table.
func (r *round) editedExport(table, old, replacement string) string {
	if end := r.run("export", r.address, r.path("export")+"/"); !end.succeeded() {
		r.Fatalf("export: %s\n%s", end, end.stderr)
	}
	name := "export/" + table + ".csv"
	text, err := os.ReadFile(r.path(name))
	must(r.T, err)
	r.file(name, strings.Replace(string(text), old, replacement, 1))
	return r.path("export")
}
