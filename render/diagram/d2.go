package diagram

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
)

// D2 writes a diagram in the D2 language, with an sql_table shape for each box.
func D2(w io.Writer, d *Diagram) error {
	out := d2Writer{Diagram: d, paths: make([]string, len(d.Boxes)), rows: make([][]string, len(d.Boxes))}
	out.header()
	top := keySet{}
	out.boxes("", "", "", top)
	for _, group := range d.Frames() {
		key := top.add(shapeName(group))
		out.printf("\n%s: {\n  label: %s\n", d2Key(key), d2String(group))
		out.boxes(group, d2Key(key)+".", "  ", keySet{})
		out.printf("}\n")
	}
	if len(d.Edges) > 0 {
		out.printf("\n")
	}
	for i := range d.Edges {
		out.edge(&d.Edges[i])
	}
	if d.Caption != "" {
		out.printf("\n%s: %s {shape: text; near: bottom-center}\n", d2Key(top.add("caption")), d2String(d.Caption))
	}
	_, err := w.Write(out.text.Bytes())
	return err
}

type d2Writer struct {
	*Diagram
	text  bytes.Buffer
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
		key := keys.add(shapeName(box.Title))
		out.paths[i] = path + d2Key(key)
		out.printf("\n%s%s: %s{\n", indent, d2Key(key), describe.When(key != box.Title, d2String(box.Title)+" "))
		out.printf("%s  shape: sql_table\n", indent)
		if box.Mark != "" {
			out.printf("%s  style.fill: %q\n", indent, box.Mark.colour())
		}
		columns := keySet{}
		for _, row := range box.Rows {
			name := columns.add(rowName(row.Name))
			out.rows[i] = append(out.rows[i], d2Key(name))
			// D2 hides a type that is spelled like its column, as in `date date`.
			text := row.Type + describe.When(names.Printable(row.Type) == name, " ")
			out.printf("%s  %s: %s", indent, d2Key(name), d2String(text))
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
	label := describe.When(len(e.Label) > 0, d2String(e.Label...))
	value := describe.Join(" ", label, describe.When(settings != "", "{\n  "+settings+"\n}"))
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

// keySet keeps apart the names that a format would merge, as D2 does those that
// differ in case. It adds a space, so that they still read the same.
type keySet map[string]bool

func (keys keySet) add(name string) string {
	name = names.Printable(name)
	folded := func() string { return strings.ToLower(strings.ToUpper(name)) }
	for name == "" || keys[folded()] {
		name += " "
	}
	keys[folded()] = true
	return name
}

// shapeName adds a space to a keyword, since D2 obeys some even in quotes. The
// shape's label has the name as it is.
func shapeName(name string) string {
	return name + describe.When(isKeyword(strings.ToLower(name)), " ")
}

// rowName does so only where it must, because a row has no label: D2 puts a
// keyword in lower case, and takes these few for its own.
func rowName(name string) string {
	if name != strings.ToLower(name) || slices.Contains([]string{"shape", "layers", "scenarios", "steps"}, name) {
		return shapeName(name)
	}
	return name
}

// d2Key quotes all but a plain word that means nothing to D2.
func d2Key(name string) string {
	if strings.Trim(name, asciiWord) == "" && unicode.IsLetter(rune(name[0])) && !isKeyword(name) {
		return name
	}
	return d2String(name)
}

const asciiWord = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func isKeyword(word string) bool {
	const keywords = " label shape icon constraint tooltip link near width height direction top left class classes vars" +
		" grid-rows grid-columns grid-gap vertical-gap horizontal-gap source-arrowhead target-arrowhead layers scenarios steps" +
		" style opacity stroke fill fill-pattern stroke-width stroke-dash border-radius font font-size font-color bold italic" +
		" underline text-transform shadow multiple double-border 3d animated filled null true false suspend unsuspend "
	return !strings.Contains(word, " ") && strings.Contains(keywords, " "+word+" ")
}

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
