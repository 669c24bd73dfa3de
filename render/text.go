package render

import (
	"bufio"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// widestAligned keeps one long enum or expression from pushing every other
// line of its table off the screen.
const widestAligned = 40

// Text writes an aligned listing for a terminal. Control characters in names
// and comments are spelled out.
func Text(w io.Writer, s *schema.Schema) error {
	out := listing{bufio.NewWriter(w)}
	for i := range s.Tables {
		out.table(&s.Tables[i])
	}
	for i := range s.Objects {
		out.object(&s.Objects[i])
	}
	if len(s.Unmanaged) > 0 {
		out.line("not managed")
		for _, unmanaged := range s.Unmanaged {
			out.line("  " + unmanaged.String())
		}
		out.line("")
	}
	out.line(describe.Summary(s))
	return out.w.Flush()
}

// listing leaves write errors to the final Flush, which reports the first.
type listing struct{ w *bufio.Writer }

func (l listing) line(text string) {
	_, _ = l.w.WriteString(strings.TrimRight(names.Printable(text), " ") + "\n")
}

func (l listing) table(t *schema.Table) {
	options := describe.Table(t)
	l.line(describe.Join("  ", t.ID().String(), describe.When(options != "", "("+options+")"), remark(t.Comment)))

	var columns, constraints [][]string
	for i := range t.Columns {
		c := &t.Columns[i]
		value := describe.Default(c)
		if !c.AutoIncrement && c.Generated == "" {
			value = describe.Clause("default", value)
		}
		columns = append(columns, []string{
			c.Name, describe.Type(c.Type), describe.When(!c.Nullable, "not null"), strings.Join(describe.Markers(t, c.Name), " "),
			describe.Join(", ", value, describe.Column(c)), remark(c.Comment),
		})
	}
	add := func(kind, name string, details ...string) {
		constraints = append(constraints, []string{describe.Join(" ", kind, name, describe.Join(" ", details...))})
	}
	if len(t.PrimaryKey) > 1 || !t.HasPlainPrimaryKey() {
		add("primary key", t.PrimaryKeyName, describe.PrimaryKey(t))
	}
	for i := range t.Indexes {
		x := &t.Indexes[i]
		add(describe.Join(" ", string(x.Type), "index"), x.Name, describe.Parts(x), describe.Index(x), remark(x.Comment))
	}
	for i := range t.ForeignKeys {
		k := &t.ForeignKeys[i]
		add("foreign key", k.Name, k.Link(), describe.ForeignKey(k), remark(k.Comment))
	}
	for _, check := range t.Checks {
		add("check", check.Name, "("+check.Expression+")", check.Options.String(), remark(check.Comment))
	}
	l.aligned("  ", columns)
	l.aligned("  * ", constraints)
	l.line("")
}

func (l listing) object(o *schema.Object) {
	l.line(describe.Join("  ", o.ID().String(), remark(o.Comment)))
	for line := range strings.Lines(strings.TrimSpace(o.Definition)) {
		l.line("  " + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
	l.line("")
}

// aligned pads by width on screen, which text/tabwriter cannot do for East
// Asian text. A column that is empty throughout takes no room.
func (l listing) aligned(indent string, rows [][]string) {
	widths := map[int]int{}
	for _, cells := range rows {
		for i := range cells {
			cells[i] = names.Printable(cells[i])
			if width := uniseg.StringWidth(cells[i]); width <= widestAligned {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, cells := range rows {
		line := indent
		for i, cell := range cells {
			if cell != "" || widths[i] > 0 {
				line += cell + strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(cell), 0)+2)
			}
		}
		l.line(line)
	}
}

func remark(comment string) string {
	return describe.Clause("--", strings.Join(strings.Fields(comment), " "))
}
