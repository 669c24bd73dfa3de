package review

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/markdown"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Markdown writes a plan as a comment for a pull request.
func Markdown(w io.Writer, plan *schemasync.Plan) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "## Schema plan\n\n%s\n", summary(plan))
	for _, g := range groupsOf(plan) {
		fmt.Fprintf(out, "\n### %s\n", markdown.Name(g.title()))
		var changes []string
		for _, change := range g.changes {
			changes = append(changes, strings.ReplaceAll(markOf(change), changed, "!")+" "+names.Printable(change.String()))
		}
		if len(changes) > 0 {
			fmt.Fprintf(out, "\n%s\n", markdown.Fenced("diff", strings.Join(changes, "\n")))
		}
		writeStatements(out, g)
	}
	for _, s := range remarks(plan, planned) {
		fmt.Fprintf(out, "\n### %s\n\n", markdown.Text(s.title))
		for _, item := range s.items {
			fmt.Fprintf(out, "- %s\n", markdown.Text(item))
		}
	}
	return out.Flush()
}

func writeStatements(out io.Writer, g *group) {
	var sql, hazards []string
	for _, s := range g.statements {
		if risks := risksOf(&s.Statement); risks != "" {
			hazards = append(hazards, fmt.Sprintf("- Step %d: **%s**", s.number, markdown.Text(risks)))
		}
		if refusal := s.Refusal(); refusal != "" {
			sql = append(sql, fmt.Sprintf("-- %d. Refuse if %s", s.number, names.Printable(refusal)))
		} else if s.SQL != "" {
			sql = append(sql, fmt.Sprintf("-- %d.\n%s;", s.number, s.SQL))
		}
	}
	if len(hazards) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(hazards, "\n"))
	}
	if len(sql) > 0 {
		fmt.Fprintf(out, "\n<details><summary>SQL</summary>\n\n%s\n\n</details>\n", markdown.Fenced("sql", strings.Join(sql, "\n")))
	}
}
