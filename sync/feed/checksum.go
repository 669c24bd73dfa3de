package feed

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// UseChecksums lets two servers of one kind find the ranges of rows that are equal,
// which then stay where they are. It does so for each stored table that has at least
// so many rows, by the source's estimate, and whose columns are the same on both.
func (f *Feed) UseChecksums(source, target query.Hasher, own, stored *schema.Schema, leastRows int64) {
	ownTables, storedTables := own.TablesByName(), stored.TablesByName()
	for _, t := range f.Tables {
		from, to := ownTables[t.Source], storedTables[t.Load.Table.ID()]
		if from == nil || to == nil || t.rows.Size < leastRows || !t.hasSameColumns(from, to) {
			continue
		}
		sides := [2]query.Side{
			{Server: source, Picker: source.Picker(own, from), Table: from},
			{Server: target, Picker: target.Picker(stored, to), Table: to},
		}
		whole := t.rows.Clone()
		t.Load.Narrow = func(ctx context.Context) (condition string, equal int64, err error) {
			if whole.AreFew != nil {
				if few, err := whole.AreFew(ctx); few || err != nil {
					return "", 0, err
				}
			}
			condition, equal, err = query.Differing(ctx, sides, t.Load.Columns, t.sourceKey(), whole.Size)
			t.rows.Open, t.rows.Unchanged = narrowed(sides[0].Picker, whole, condition), equal
			return condition, equal, err
		}
	}
}

func narrowed(picker query.Picker, whole *dialect.Rows, condition string) dialect.Opener {
	if condition == "" {
		return whole.Open
	}
	return func(ctx context.Context) (row.Reader, error) { return picker.Open(ctx, whole, condition) }
}

func (t *Table) hasSameColumns(from, to *schema.Table) bool {
	return len(t.cells) > 0 && !slices.ContainsFunc(t.cells, func(rule cellRule) bool {
		own, stored := from.Column(rule.column.Name), to.Column(rule.column.Name)
		return !rule.verbatim || t.rows.Columns[rule.position] != rule.column.Name || own == nil || stored == nil ||
			!own.Type.Equal(stored.Type) || own.Charset != stored.Charset || from.Options.Charset != to.Options.Charset
	})
}

// sourceKey is the key that rows are matched on, if the source has its columns.
func (t *Table) sourceKey() []string {
	if slices.ContainsFunc(t.Load.Key, func(name string) bool { return !slices.Contains(t.Load.Columns, name) }) {
		return nil
	}
	return t.Load.Key
}
