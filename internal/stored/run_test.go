package stored

import (
	"os"
	"slices"
	"strings"
	"testing"
)

var resume = []string{"run", "pipelines.yaml", "--state", "state.json", "--resume"}

const allPlants = "SELECT group_concat(name, ' ') FROM plants"

func TestPipelineFilesRun(t *testing.T) {
	d := newDesk(t, "pipelines")
	t.Setenv("GEO_TOKEN", "unused")
	// These need a server or another program.
	for _, file := range []string{"command.yaml", "enrich.yaml", "remote.yaml"} {
		d.run("run", file, "--check")
	}
	d.run("run", "steps.yaml")
	d.expect(d.path("out/totals.sqlite"), "SELECT sum(orders) FROM shop_totals", "3")
	d.run("run", "tenants.yaml", "tenants")
	d.expect(d.path("out/west.sqlite"), "SELECT count(*) FROM countries", "2")
	d.run("run", "tenants.yaml", "bulk")
	d.expect(d.path("out/bulk.sqlite"), "SELECT count(*) FROM orders", "4")
}

func TestRunThatWaitsForAnAnswerResumes(t *testing.T) {
	d := newDesk(t, "runs/question")
	d.run(append(resume, "--set", "least=2")...)
	d.expect(d.path("second.sqlite"), "SELECT name || ' ' || region FROM plants", "moss north")
	if _, err := os.Stat(d.path("first.sqlite")); err == nil {
		t.Error("the first stage was run again")
	}
}

func TestRunThatWaitsForAnApprovalResumes(t *testing.T) {
	d := newDesk(t, "runs/approval")
	approve := slices.Concat(resume, []string{"--set", "approve=yes"})
	// Version 1 did not record every row that it showed, so the plan may be shown once more.
	switch code, output := d.try(approve...); code {
	case 0:
	case 4:
		d.run(approve...)
	default:
		t.Fatalf("exit %d\n%s", code, output)
	}
	d.expect(d.path("shop.sqlite"), allPlants, "oak elm")
}

func TestFailedRunResumesWithTheTargetThatFailed(t *testing.T) {
	d := newDesk(t, "runs/failed")
	d.exec(d.path("south.sqlite"), "DROP TRIGGER obstacle")
	d.run(resume...)
	d.expect(d.path("north.sqlite"), allPlants, "fern moss ivy oak elm")
	d.expect(d.path("south.sqlite"), allPlants, "fern moss ivy oak elm")
	// The name has the day on which the run began.
	if exported := d.read("plants-2027-01-02.csv"); !strings.Contains(exported, "5,elm") {
		t.Errorf("the export is\n%s", exported)
	}
}

func TestLoadInPartsGoesOn(t *testing.T) {
	for name, args := range map[string][]string{"with its state": resume, "without": {"run", "pipelines.yaml"}} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "runs/parts")
			d.exec(d.path("shop.sqlite"), "DROP TRIGGER obstacle")
			d.run(args...)
			d.expect(d.path("shop.sqlite"), allPlants, "fern moss ivy oak elm")
		})
	}
}

func TestDocsReplaceAndRemoveTheFilesOnTheirList(t *testing.T) {
	d := newDesk(t, "docs")
	source := d.database()
	d.exec(source, "CREATE TABLE plants (id INTEGER PRIMARY KEY, genus TEXT)")
	d.must(os.WriteFile(d.path("tables/mine.md"), []byte("mine"), 0o666))
	d.run("docs", source, ".")
	if page := d.read("tables/plants.md"); !strings.Contains(page, "genus") {
		t.Errorf("the page was not replaced:\n%s", page)
	}
	entries, err := os.ReadDir(d.path("tables"))
	d.must(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	d.same("the pages", []string{"mine.md", "plants.md", "plants.svg"}, names)
}
