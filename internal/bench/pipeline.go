package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// stepsSettings do what [workload.Transformed] expects.
const stepsSettings = `source: %q
          tables:
            orders:
              - rename: {status: state}
              - filter: state != "returned" || quantity > 1
              - compute: {parcels: quantity * 2 + 1}`

const partsSettings = `source: %q
          commit_every: 100000`

const commandSettings = `source:
            command:
              run: [gzip, -dc, "{file}"]
              file: %q
              table: orders`

const pipelineFile = `version: 1
pipelines:
  benchmark:
    stages:
      - load:
          target: %q
          %s
`

// running is `schemactl run` of one load into SQLite, which must give want.
func (l *lab) running(settings string, want workload.Dataset) contender {
	return contender{name: us, trial: func() trial {
		target := l.empty(want, sqlite)
		file := l.scratchFile("pipeline.yaml", fmt.Sprintf(pipelineFile, target.location, settings))
		return trial{commands: []*exec.Cmd{l.command("run", file)}, check: func(string) { l.verify(want, target, workload.Exact) }}
	}}
}

// varying loads shop with the settings, which give want, beside the plain load.
func varying(shop workload.Dataset, settings string, want workload.Dataset) job {
	return func(l *lab) []contender {
		source := l.filled(shop, "csv")
		return []contender{
			l.running(fmt.Sprintf(settings, source.location), want),
			l.transfer("load", shop, source, sqlite).as(baseline, "the plain load"),
		}
	}
}

// piping loads one table from a command, beside the same work done in two parts.
func piping(d workload.Dataset) job {
	return func(l *lab) []contender {
		packed := l.file(d, "csv.gz")
		piped := l.running(fmt.Sprintf(commandSettings, packed), d)
		piped.needs = []string{"gzip"}
		apart := contender{name: "gzip, then our load of its output", role: baseline, needs: piped.needs, trial: func() trial {
			saved := get(os.Create(l.scratch("orders.csv")))
			target := l.empty(d, sqlite)
			l.cleanup(saved.Close)
			unpack := exec.Command("gzip", "-dc", packed)
			unpack.Stdout = saved
			return trial{
				commands: []*exec.Cmd{unpack, l.command("load", saved.Name(), target.location)},
				check:    func(string) { l.verify(d, target, workload.Exact) },
			}
		}}
		return []contender{piped, apart}
	}
}

const httpSettings = `source: %q
          tables:
            ledger:
              - http:
                  url: "%s/{id}"
                  columns: {answer: {path: id, type: bigint}}`

// requesting asks a local service about each row.
func requesting(d workload.Dataset) job {
	return func(l *lab) []contender {
		service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"id": %s}`, path.Base(r.URL.Path))
		}))
		l.cleanup(func() error {
			service.Close()
			return nil
		})
		return []contender{l.running(fmt.Sprintf(httpSettings, l.file(d, "csv"), service.URL), d.WithCopyOfID("answer"))}
	}
}
