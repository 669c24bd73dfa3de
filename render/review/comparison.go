package review

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Comparison prints the counts of each table, and the first rows that differ.
func Comparison(w io.Writer, c *schemasync.Comparison, target string, style Style) error {
	p := printer{bufio.NewWriter(w), style}
	lines := [][]string{{"Table", "Equal", "Different", "Only in source", "Only in target"}}
	var equal, differing int64
	for _, t := range c.Tables {
		lines = append(lines, []string{
			names.Printable(t.Name), names.Number(t.Unchanged), names.Number(t.Updated), names.Number(t.Inserted), names.Number(t.Deleted),
		})
		equal += t.Unchanged
		differing += t.Updated + t.Inserted + t.Deleted
	}
	p.columns(lines)
	for _, t := range c.Tables {
		p.samples("In "+t.Name+" (+ only in the source, - only in the target, ~ target -> source):", t)
	}
	for _, list := range []section{{"Only in the source", c.OnlyInSource},
		{"Only in the target", c.OnlyInTarget}, {"Notes", c.Notes.Lines()}} {
		if len(list.items) > 0 {
			fmt.Fprintf(p, "%s\n  %s\n\n", p.paint(bold, list.title+":"), names.Printable(strings.Join(list.items, "; ")))
		}
	}
	switch target = names.Printable(target); {
	case c.Equal():
		fmt.Fprintf(p, "%s has the same rows: %s in %s.\n", target, names.Number(equal), names.Count(len(c.Tables), "table"))
	case differing == 0:
		fmt.Fprintf(p, "%s differs in its tables or columns. The rest is equal.\n", target)
	default:
		fmt.Fprintf(p, "%s differs in %s.\n", target, names.Count(differing, "row"))
	}
	return p.Flush()
}
