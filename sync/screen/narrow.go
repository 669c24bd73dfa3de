package screen

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Narrow is a [dialect.Previewer] for an empty target, which gives an engine NULL for the values that no constraint looks at.
type Narrow struct {
	Engine dialect.Previewer
}

// Preview implements [dialect.Previewer].
func (n Narrow) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	referred := map[schema.Name][]string{}
	for i := range m.To.Tables {
		for _, key := range m.To.Tables[i].ForeignKeys {
			referred[key.Parent] = append(referred[key.Parent], key.ParentColumns...)
		}
	}
	narrowed := *load
	narrowed.Tables = slices.Clone(load.Tables)
	for i := range narrowed.Tables {
		t := &narrowed.Tables[i]
		columns, expressions := constrained(t.Table)
		columns = slices.Concat(columns, t.Key, referred[t.Table.ID()])
		var idle []int
		for position, name := range t.Columns {
			mentions := func(sql string) bool { return sqltext.For(m.To.Engine).Mentions(sql, name) }
			if t.Fresh && !slices.Contains(columns, name) && !slices.ContainsFunc(expressions, mentions) {
				idle = append(idle, position)
			}
		}
		t.Open = emptying(t.Open, idle)
	}
	return n.Engine.Preview(ctx, m, &narrowed)
}

// constrained returns the columns that a table's own constraints name, and the expressions that may read others.
func constrained(table *schema.Table) (columns, expressions []string) {
	columns = slices.Clone(table.PrimaryKey)
	for _, column := range table.Columns {
		if column.AutoIncrement {
			columns = append(columns, column.Name)
		}
		expressions = append(expressions, column.Generated)
	}
	for _, index := range table.Indexes {
		if index.Type != schema.Unique {
			continue
		}
		expressions = append(expressions, index.Where)
		for _, part := range index.Parts {
			columns = append(columns, part.Column)
			expressions = append(expressions, part.Expression)
		}
	}
	for _, key := range table.ForeignKeys {
		columns = append(columns, key.Columns...)
	}
	for _, check := range table.Checks {
		expressions = append(expressions, check.Expression)
	}
	return columns, slices.DeleteFunc(expressions, func(sql string) bool { return sql == "" })
}

// emptying makes the values at some positions NULL. One that a file lacks stays marked so.
func emptying(open dialect.Opener, positions []int) dialect.Opener {
	return func(ctx context.Context) (row.Reader, error) {
		rows, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return row.Map(rows, func(batch *row.Batch) error {
			for i := range batch.Len() {
				values := batch.Row(i)
				for _, position := range positions {
					if !values[position].IsNull() {
						values[position] = row.Value{}
					}
				}
			}
			return nil
		}), nil
	}
}
