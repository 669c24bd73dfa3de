package diagram

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/names"
	"github.com/schemactl/schemactl/render/internal/describe"
)

// D2 writes a diagram in the D2 language, with an sql_table shape for each box.
func D2(w io.Writer, d *Diagram) error {
	out := d2Writer{Diagram: d, word: regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`), paths: make([]string, len(d.Boxes)), rows: make([][]string, len(d.Boxes))}
	out.header()
	top := keySet{}
	out.boxes("", "", "", top)
	for _, group := range d.Frames() {
		key := top.add(group)
		out.printf("\n%s: {\n  label: %s\n", out.key(key), d2String(group))
		out.boxes(group, out.key(key)+".", "  ", keySet{})
		out.printf("}\n")
	}
	if len(d.Edges) > 0 {
		out.printf("\n")
	}
	for i := range d.Edges {
		out.edge(&d.Edges[i])
	}
	if d.Caption != "" {
		out.printf("\n%s: %s {shape: text; near: bottom-center}\n", out.key(top.add("caption")), d2String(d.Caption))
	}
	_, err := w.Write(out.text.Bytes())
	return err
}

type d2Writer struct {
	*Diagram
	text  bytes.Buffer
	word  *regexp.Regexp
	paths []string
	rows  [][]string
}

func (out *d2Writer) printf(format string, values ...any) { fmt.Fprintf(&out.text, format, values...) }

func (out *d2Writer) header() {
	themes := map[Theme]string{Auto: "dark-theme-id: 200", Light: "theme-id: 0", Dark: "theme-id: 200"}
	// Of D2's free layouts, only ELK ends an edge at a row.
	out.printf("vars: {d2-config: {layout-engine: elk; %s}}\n", themes[cmp.Or(out.Theme, Auto)])
	out.printf("direction: %s\n", cmp.Or(out.Direction, Right))
}

func (out *d2Writer) boxes(group, path, indent string, keys keySet) {
	constraints := strings.NewReplacer("PK", "primary_key", "FK", "foreign_key", "UK", "unique")
	for i := range out.Boxes {
		box := &out.Boxes[i]
		if box.Group != group {
			continue
		}
		key := keys.add(box.Title)
		out.paths[i] = path + out.key(key)
		out.printf("\n%s%s: %s{\n", indent, out.key(key), describe.When(key != box.Title, d2String(box.Title)+" "))
		out.printf("%s  shape: sql_table\n", indent)
		if box.Mark != "" {
			out.printf("%s  style.fill: %q\n", indent, box.Mark.colour())
		}
		columns := keySet{}
		for _, row := range box.Rows {
			name := columns.add(row.Name)
			out.rows[i] = append(out.rows[i], out.key(name))
			// D2 hides a type that is spelled like its column, as in `date date`.
			text := row.Type + describe.When(names.Printable(row.Type) == name, " ")
			out.printf("%s  %s: %s", indent, out.key(name), d2String(text))
			if len(row.Keys) > 0 {
				out.printf(" {constraint: [%s]}", constraints.Replace(strings.Join(row.Keys, "; ")))
			}
			out.printf("\n")
		}
		out.printf("%s}\n", indent)
	}
}

func (out *d2Writer) edge(e *Edge) {
	// D2 draws an arrowhead only at an end that the operator gives one.
	operator := "->"
	if e.From.Cardinality != Uncounted {
		operator = "<->"
	}
	out.printf("%s %s %s", out.end(e.From), operator, out.end(e.To))
	shapes := [...]string{ZeroOrOne: "cf-one", ExactlyOne: "cf-one-required", ZeroOrMore: "cf-many"}
	settings := describe.Join("\n  ",
		describe.Clause("source-arrowhead.shape:", shapes[e.From.Cardinality]),
		describe.Clause("target-arrowhead.shape:", shapes[e.To.Cardinality]),
		describe.When(e.Dashed, "style.stroke-dash: 4"),
		describe.When(e.Mark != "", `style.stroke: "`+e.Mark.colour()+`"`))
	value := describe.Join(" ", describe.When(len(e.Label) > 0, d2String(e.Label...)), describe.When(settings != "", "{\n  "+settings+"\n}"))
	out.printf("%s\n", describe.When(value != "", ": "+value))
}

func (out *d2Writer) end(end End) string {
	if end.Row == WholeBox {
		return out.paths[end.Box]
	}
	return out.paths[end.Box] + "." + out.rows[end.Box][end.Row]
}

func (m Mark) colour() string {
	return map[Mark]string{Added: "#1a7f4b", Changed: "#9a6700", Removed: "#c9303e"}[m]
}

// keySet keeps apart the names that D2, which ignores case, would merge. It
// adds a space of no width, so that they still read the same.
type keySet map[string]bool

func (keys keySet) add(name string) string {
	name = names.Printable(name)
	folded := func() string { return strings.ToLower(strings.ToUpper(name)) }
	for name == "" || keys[folded()] {
		name += "\u200b"
	}
	keys[folded()] = true
	return name
}

// key quotes all but a plain word that means nothing to D2.
func (out *d2Writer) key(name string) string {
	if out.word.MatchString(name) && !slices.Contains(strings.Fields(d2Keywords), strings.ToLower(name)) {
		return name
	}
	return d2String(name)
}

// d2Keywords leaves out those with a hyphen, which are quoted anyway.
const d2Keywords = `label shape icon constraint tooltip link near width height direction top left class classes vars
	style opacity stroke fill font bold italic underline shadow multiple animated filled layers scenarios steps
	null true false suspend unsuspend`

func d2String(lines ...string) string {
	var text strings.Builder
	for i, line := range lines {
		text.WriteString(describe.When(i > 0, `\n`))
		for _, r := range names.Printable(line) {
			if strings.ContainsRune(`"\$`, r) {
				text.WriteByte('\\')
			}
			text.WriteRune(r)
		}
	}
	return `"` + text.String() + `"`
}
