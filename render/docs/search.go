package docs

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/render/internal/markdown"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// entry is a page in the site's index.
type entry struct {
	Name string `json:"name"`
	// Bare is the name without its namespace or arguments, where that differs.
	Bare    string `json:"bare,omitempty"`
	Kind    string `json:"kind"`
	Href    string `json:"href"`
	Comment string `json:"comment,omitempty"`
	// Parts are its columns and triggers: each a name, a type and a comment, and for a trigger its anchor.
	Parts [][]string `json:"parts,omitempty"`
	// SQL is a table's name in a query, and Joins has the name of each parent with the condition that joins it.
	SQL   string      `json:"sql,omitempty"`
	Joins [][2]string `json:"joins,omitempty"`
}

// searchIndex is a script, because a page opened as a file cannot fetch.
func (s site) searchIndex() ([]byte, error) {
	var entries []entry
	for _, t := range s.graph.Tables() {
		entries = append(entries, s.completed(markdown.TableID(t.ID()), s.tableEntry(t)))
	}
	for _, object := range s.index.Standalone {
		e := entry{Name: describe.ObjectName(object), Kind: string(object.Kind), Comment: object.Comment}
		for _, column := range s.index.ColumnsOf(object) {
			e.Parts = append(e.Parts, []string{names.Printable(column.Name), describe.Type(column.Type), column.Comment})
		}
		entries = append(entries, s.completed(object.ID(), e))
	}
	out := bytes.NewBufferString("window.schemaIndex = [\n")
	for _, e := range entries {
		line, err := json.Marshal(e)
		if err != nil {
			return nil, err
		}
		out.Write(append(line, ",\n"...))
	}
	out.WriteString("];\n")
	return out.Bytes(), nil
}

func (s site) tableEntry(t *schema.Table) entry {
	lexicon := sqltext.For(s.schema.Engine)
	e := entry{Name: t.ID().String(), Kind: "table", Comment: t.Comment, SQL: lexicon.QuoteName(t.ID())}
	for i := range t.Columns {
		c := &t.Columns[i]
		e.Parts = append(e.Parts, []string{names.Printable(c.Name), describe.Type(c.Type), c.Comment})
	}
	for _, r := range s.graph.Relations(t) {
		if r.Child == t && r.Parent != t && len(r.Key.Columns) == len(r.Key.ParentColumns) {
			e.Joins = append(e.Joins, [2]string{names.Printable(r.Parent.ID().String()), joinCondition(lexicon, r)})
		}
	}
	return e
}

func joinCondition(lexicon *sqltext.Lexicon, r *diagram.Relation) string {
	column := func(table *schema.Table, name string) string {
		return lexicon.QuoteName(table.ID()) + "." + lexicon.Quote(name)
	}
	pairs := make([]string, len(r.Key.Columns))
	for i, name := range r.Key.Columns {
		pairs[i] = column(r.Child, name) + " = " + column(r.Parent, r.Key.ParentColumns[i])
	}
	return strings.Join(pairs, " AND ")
}

// completed adds what tables and objects have alike.
func (s site) completed(id schema.ObjectID, e entry) entry {
	if e.Name != id.Name.Name {
		e.Bare = names.Printable(id.Name.Name)
	}
	e.Name = names.Printable(e.Name)
	e.Href = s.pathOf(id) + s.extension
	for _, object := range s.index.Attached(id) {
		e.Parts = append(e.Parts, []string{names.Printable(object.Name), string(object.Kind), object.Comment, s.index.Anchor(object.ID())})
	}
	return e
}
