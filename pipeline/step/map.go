package step

import (
	"context"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Map replaces whole values.
type Map struct {
	Column string `setting:"required"`
	// Values maps the text of a value to its replacement. The empty text
	// stands for NULL too.
	Values   map[string]row.Value `setting:"required" help:"The replacement for each value; the empty name stands for NULL."`
	Unmapped string               `enum:"keep,null,error" help:"What becomes of any other value; it is kept if omitted."`
	Type     TypeName             `help:"The column's type afterwards."`
}

// Pure implements the optional method of [Step].
func (Map) Pure() bool { return true }

// Plan implements [Step].
func (m Map) Plan(_ context.Context, t *Table) (Transform, error) {
	f, err := t.ReadText(m.Column)
	if err != nil {
		return nil, err
	}
	written, err := t.Write(m.Column, schema.Type{})
	if err == nil && (m.Type != "" || !m.fit(written.Type)) {
		_, err = t.writeAs(m.Column, m.Type, schema.Type{Kind: schema.Text})
	}
	return eachRow(func(r *Row, out *Output) bool {
		before := r.Get(f)
		if after, mapped := m.Values[before.Text()]; mapped || m.Unmapped == "null" {
			r.Set(f, after)
		} else if m.Unmapped == "error" && !before.IsNull() {
			out.Reject(r, f, before.Quoted()+" is not among the mapped values")
			return false
		}
		return true
	}), err
}

// fit reports whether a type holds every replacement just as it is written.
func (m Map) fit(t schema.Type) bool {
	convert := row.To(t)
	for _, v := range m.Values {
		if converted, err := convert.Convert(v); err != nil || converted.String() != v.String() {
			return false
		}
	}
	return true
}
