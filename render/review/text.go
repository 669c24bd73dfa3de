package review

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Style says how text is set.
type Style struct {
	// Color uses the terminal's colours. The marks say the same without them.
	Color bool
}

const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

type printer struct {
	*bufio.Writer
	Style
}

// paint shows one line of text, which cannot act on the terminal.
func (p printer) paint(color, text string) string {
	text = names.Printable(strings.ReplaceAll(text, "\t", "    "))
	if !p.Color || color == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// block writes text of several lines, the first after a lead and the rest below it.
func (p printer) block(lead, color, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(p, lead+p.paint(color, strings.TrimRight(line, "\r\n")))
		lead = strings.Repeat(" ", len(lead))
	}
}

func (p printer) change(mark, text string) {
	fmt.Fprintln(p, "  "+p.paint(map[string]string{added: green, changed: yellow, dropped: red}[mark], mark+" "+text))
}

// Plan writes the changes by table, each table with its statements and their
// hazards. The statements are numbered in the order that they run.
func Plan(w io.Writer, plan *schemasync.Plan, style Style) error {
	p := printer{bufio.NewWriter(w), style}
	p.groups(plan)
	p.sections(remarks(plan, planned), 0)
	fmt.Fprintln(p, p.paint(bold, summary(plan)))
	return p.Flush()
}

func (p printer) groups(plan *schemasync.Plan) {
	width := len(fmt.Sprint(len(plan.Statements)))
	for _, g := range groupsOf(plan) {
		fmt.Fprintln(p, p.paint(bold, g.title()))
		for _, change := range g.changes {
			p.change(markOf(change), change.String())
		}
		for _, statement := range g.statements {
			lead := fmt.Sprintf("    %*d. ", width, statement.number)
			if refusal := statement.Refusal(); refusal != "" {
				p.block(lead, faint, "refuse if "+refusal)
			} else if statement.Doing != "" && strings.HasPrefix(statement.SQL, "DO ") {
				// It is a whole program, which only the plan's SQL spells out.
				p.block(lead, faint, statement.Doing)
			} else {
				p.block(lead, faint, statement.SQL)
			}
			color := yellow
			if risks := risksOf(&statement.Statement); risks != "" {
				if statement.Has(dialect.LosesData) {
					color = red
				}
				p.block(strings.Repeat(" ", len(lead)), color, "! "+risks)
			}
		}
		fmt.Fprintln(p)
	}
}

// sections lists at most so many items of each, or with 0 all.
func (p printer) sections(sections []section, most int) {
	for _, s := range sections {
		fmt.Fprintln(p, p.paint(bold, s.title+":"))
		for i, item := range s.items {
			if i == most && most > 0 {
				fmt.Fprintf(p, "  ... and %s more, which diff or --json lists\n", names.Number(len(s.items)-most))
				break
			}
			p.block("  ", "", item)
		}
		fmt.Fprintln(p)
	}
}
