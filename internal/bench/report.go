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
	faster    float64       // at least this many times as fast
	cost      float64       // at most this many times as long
	megabytes int64         // a peak below this
	trips     int64         // at most this many round trips
	traffic   float64       // at most this share of the bytes that the other sends and receives
	cpu       time.Duration // at most this much processor time
	wait      time.Duration // no transaction of the clients failed, was lost, or took longer than this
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
	if g.trips > 0 {
		parts = append(parts, fmt.Sprintf("at most %d round trips", g.trips))
	}
	if g.traffic > 0 {
		parts = append(parts, fmt.Sprintf("at most %g%% of the bytes", 100*g.traffic))
	}
	if g.cpu > 0 {
		parts = append(parts, "at most "+seconds(g.cpu)+" of CPU")
	}
	if g.wait > 0 {
		parts = append(parts, "none failed or lost, no wait above "+seconds(g.wait))
	}
	return strings.Join(parts, ", ")
}

// verdict judges a subject beside the best of the others, which is nil if none was measured.
func (g goal) verdict(ours result, best *result) string {
	isRelative := g.faster > 0 || g.cost > 0 || g.traffic > 0
	if !ours.measured() || isRelative && best == nil {
		return "not measured"
	}
	met := within(ours.peak, g.megabytes*1e6) && within(ours.trips, g.trips) && within(ours.cpu, g.cpu)
	met = met && within(ours.served.longest, g.wait) && ours.served.failed+ours.served.lost == 0
	if isRelative {
		speedup := ours.speedup(*best)
		met = met && speedup >= g.faster && within(1/speedup, g.cost) && within(float64(ours.bytes), g.traffic*float64(best.bytes))
	}
	if met {
		return "met"
	}
	return "**missed**"
}

// within says whether a figure keeps to a limit, of which zero is none.
func within[T ~int64 | ~float64](figure, limit T) bool { return limit == 0 || figure <= limit }

func (r result) speedup(other result) float64 { return other.median().Seconds() / r.median().Seconds() }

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
	var ratio, verdict string
	if best != nil && ours.measured() {
		ratio = fmt.Sprintf("%.2fx as fast", ours.speedup(*best))
		if best.role == baseline {
			ratio = fmt.Sprintf("%.2fx as long", 1/ours.speedup(*best))
		}
	}
	if o.goal != (goal{}) {
		verdict = o.goal.String() + ": " + o.goal.verdict(ours, best)
	}
	figures := ours.figures()
	if o.goal.cpu > 0 && ours.measured() {
		figures += ", " + seconds(ours.cpu) + " of CPU"
	}
	return []string{"`" + o.name + "`", work, figures, strings.Join(others, "; "), ratio, verdict}
}

func (r result) figures() string {
	switch {
	case errors.Is(r.err, errMissing):
		return r.err.Error()
	case !r.measured():
		return "failed"
	}
	figures := seconds(r.median()) + ", " + megabytes(r.peak)
	if r.served != (served{}) {
		figures += ", " + r.served.String()
	}
	if r.trips > 0 {
		figures += fmt.Sprintf(", %d round trips of %d kB in all", r.trips, r.bytes/1000)
	}
	return figures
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
