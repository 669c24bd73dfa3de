package step

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Split makes a row of each part of a column's text. Parts are trimmed, and
// empty ones are left out; a row with no parts is dropped unless KeepEmpty is set.
// The table's keys grow by the position if there is one, or else by the column.
type Split struct {
	Column    string   `setting:"short,required"`
	Separator string   `help:"What separates the parts; a comma if omitted."`
	Position  string   `help:"A column to add for the part's position, from 1."`
	KeepEmpty bool     `help:"Keep a row that has no parts, with NULL in the column."`
	Type      TypeName `help:"The column's type afterwards."`
}

// Pure implements the optional method of [Step].
func (Split) Pure() bool { return true }

// Plan implements [Step].
func (s Split) Plan(_ context.Context, t *Table) (Transform, error) {
	f, err := t.ReadText(s.Column)
	if err == nil {
		_, err = t.writeAs(s.Column, s.Type, schema.Type{Kind: schema.Text})
	}
	position := f
	if err == nil && s.Position != "" {
		position, err = t.Write(s.Position, schema.Type{Kind: schema.BigInt})
	}
	if err != nil {
		return nil, err
	}
	t.extendKeys(f.Name, position.Name)
	if s.Separator == "" {
		s.Separator = ","
	}
	return func(_ context.Context, rows iter.Seq[*Row], out *Output) error {
		for r := range rows {
			parts := int64(0)
			emit := func(part row.Value) bool {
				parts++
				r.Set(position, row.NewInt(parts))
				r.Set(f, part)
				return out.Emit(r)
			}
			for part := range strings.SplitSeq(r.Get(f).Text(), s.Separator) {
				if part = strings.TrimSpace(part); part != "" && !emit(row.NewText(part)) {
					return nil
				}
			}
			if parts == 0 && s.KeepEmpty && !emit(row.Value{}) {
				break
			}
		}
		return nil
	}, nil
}

// extendKeys adds a column to the keys that splitting another would repeat.
func (t *Table) extendKeys(split, by string) {
	repeats := func(key []string) bool {
		return len(key) > 0 && t.find(by).stored && !slices.Contains(key, split) && !slices.Contains(key, by) &&
			!slices.ContainsFunc(key, func(column string) bool { return t.find(column) == nil })
	}
	table := t.Definition()
	if repeats(table.PrimaryKey) {
		t.setPrimaryKey(append(table.PrimaryKey, by))
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; repeats(index.UniqueKey()) {
			index.Parts = append(index.Parts, schema.IndexPart{Column: by})
		}
	}
	if repeats(t.key) {
		t.key = append(t.key, by)
	}
}
