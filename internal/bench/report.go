package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// goal is what a subject must reach. Each limit may be zero, for none.
type goal struct {
	faster    float64 // at least this many times as fast
	cost      float64 // at most this many times as long
	megabytes int64   // a peak below this
}

func (g goal) String() string {
	var parts []string
	if g.faster > 0 {
		parts = append(parts, fmt.Sprintf("%gx as fast", g.faster))
	}
	if g.cost > 0 {
		parts = append(parts, fmt.Sprintf("at most %gx as long", g.cost))
	}
	if g.megabytes > 0 {
		parts = append(parts, fmt.Sprintf("under %d MB", g.megabytes))
	}
	return strings.Join(parts, ", ")
}

func (g goal) met(speedup float64, peak int64) bool {
	return speedup >= g.faster && (g.cost == 0 || 1/speedup <= g.cost) && (g.megabytes == 0 || peak < g.megabytes*1e6)
}

func writeReport(w io.Writer, conditions string, outcomes []outcome) {
	fmt.Fprintf(w, "%s\n\n", conditions)
	fmt.Fprintln(w, "| Row | Work | schemactl | Compared with | Ratio | Goal |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|")
	for _, o := range outcomes {
		if o.err != nil {
			fmt.Fprintf(w, "| `%s` | %s | %s | | | |\n", o.name, o.title, result{err: o.err}.figures())
		}
		for _, r := range o.results {
			if r.role == subject {
				fmt.Fprintf(w, "| %s |\n", strings.Join(o.cells(r), " | "))
			}
		}
	}
}

func (o outcome) cells(ours result) []string {
	work := o.title
	if ours.name != us {
		work += ", " + ours.name
	}
	var others []string
	var best *result
	for _, r := range o.results {
		if r.role == subject || r.rival != "" && r.rival != ours.name {
			continue
		}
		others = append(others, r.name+": "+r.figures())
		if r.measured() && (best == nil || r.median() < best.median()) {
			best = &r
		}
	}
	ratio := ""
	verdict := "not measured"
	if best != nil && ours.measured() {
		speedup := best.median().Seconds() / ours.median().Seconds()
		ratio = fmt.Sprintf("%.2fx as fast", speedup)
		verdict = "**missed**"
		if best.role == baseline {
			ratio = fmt.Sprintf("%.2fx as long", 1/speedup)
		}
		if o.goal.met(speedup, ours.peak) {
			verdict = "met"
		}
	}
	verdict = o.goal.String() + ": " + verdict
	if o.goal == (goal{}) {
		verdict = ""
	}
	return []string{"`" + o.name + "`", work, ours.figures(), strings.Join(others, "; "), ratio, verdict}
}

func (r result) figures() string {
	switch {
	case errors.Is(r.err, errMissing):
		return r.err.Error()
	case !r.measured():
		return "failed"
	}
	return seconds(r.median()) + ", " + megabytes(r.peak)
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }

// conditions says what the figures were measured on.
func (l *lab) conditions() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	var processor string
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		processor = string(model[1])
	}
	software := append([]string{runtime.GOOS, runtime.Version()}, slices.Compact(slices.Sorted(slices.Values(l.used)))...)
	return fmt.Sprintf("%d cores of %s; %s. `-rows %d -tables %d -seed %d -runs %d`: median wall time, highest peak memory.",
		runtime.NumCPU(), cmp.Or(processor, runtime.GOARCH), strings.Join(software, ", "), l.rows, l.tables, l.seed, l.runs)
}
