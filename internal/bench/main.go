// Bench times schemactl beside the peers that are on PATH, as whole processes
// on generated workloads, checks what each of them did, and prints a Markdown
// table. See docs/internals/performance.md for the method.
//
//	go run ./internal/bench [flags] [ROW...]
//
// A row is named in full or by a pattern such as 'shop-*'. With none, the rows
// that have a speed goal against a peer are run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"slices"
	"syscall"
)

// settings are the command line's flags.
type settings struct {
	rows, tables, runs int
	seed               uint64
	dir, schemactl     string
	servers            string
	baseline           string
	ours, prepare      bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, progress io.Writer) error {
	var s settings
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(progress)
	flags.IntVar(&s.rows, "rows", 1_000_000, "orders in shop; the other workloads grow with it")
	flags.IntVar(&s.tables, "tables", 1000, "tables in wide")
	flags.IntVar(&s.runs, "runs", 3, "timed runs of each program")
	flags.Uint64Var(&s.seed, "seed", 1, "seed of the workloads")
	flags.StringVar(&s.dir, "dir", "", "keep the workloads in this `folder`, and use those that are there")
	flags.StringVar(&s.schemactl, "schemactl", "", "time this `program` instead of building one")
	flags.StringVar(&s.servers, "servers", "",
		"keep the wide schemas, which are only read, on these running servers: `URLs` separated by spaces")
	flags.StringVar(&s.baseline, "baseline", "", "compare each row with this other build of the `program`, and with nothing else")
	flags.BoolVar(&s.ours, "ours", false, "leave the peers out")
	flags.BoolVar(&s.prepare, "prepare", false, "write the workloads and build the programs, but time nothing")
	list := flags.Bool("list", false, "list the rows")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if s.rows < 1 || s.tables < 1 || s.runs < 1 {
		return errors.New("-rows, -tables and -runs must be at least 1")
	}
	patterns := flags.Args()
	if len(patterns) == 0 && *list {
		patterns = []string{"*"}
	} else if len(patterns) == 0 {
		patterns = []string{"shop-*", "wide-*", "pipeline-*"}
	}
	chosen, err := choose(s.scenarios(), patterns)
	if err != nil {
		return err
	}
	if *list {
		for _, scenario := range chosen {
			fmt.Fprintf(stdout, "%-32s %s\n", scenario.name, scenario.title)
		}
		return nil
	}
	return s.measure(ctx, chosen, stdout, progress)
}

func choose(all []scenario, patterns []string) ([]scenario, error) {
	var chosen []scenario
	for _, pattern := range patterns {
		found := false
		for _, s := range all {
			if match, _ := path.Match(pattern, s.name); match {
				found = true
				if !slices.ContainsFunc(chosen, func(c scenario) bool { return c.name == s.name }) {
					chosen = append(chosen, s)
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("no row is named %q; -list shows them, and flags come first", pattern)
		}
	}
	return chosen, nil
}

func (s settings) measure(ctx context.Context, scenarios []scenario, stdout, progress io.Writer) error {
	l, err := newLab(ctx, s, progress)
	if err != nil {
		return err
	}
	defer l.close()
	var outcomes []outcome
	var failed []string
	for _, scenario := range scenarios {
		if ctx.Err() != nil {
			break
		}
		o := l.play(scenario)
		outcomes = append(outcomes, o)
		if o.failed() {
			failed = append(failed, scenario.name)
		}
	}
	if !s.prepare {
		writeReport(stdout, l.conditions(), outcomes)
	}
	if len(failed) > 0 && ctx.Err() == nil {
		return fmt.Errorf("failed: %v", failed)
	}
	return ctx.Err()
}
