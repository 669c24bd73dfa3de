package convert

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Conversion gives a rule to those of some columns that it fits.
type Conversion struct {
	// Columns is a glob over `table.column`.
	Columns string `setting:"key"`
	Rule    Rule   `setting:"short,required"`
}

func (c Conversion) String() string { return c.Columns + "=" + string(c.Rule) }

// Validate reports a glob or a rule that cannot be read.
func (c Conversion) Validate() error {
	if _, err := reconcile.ColumnGlob(c.Columns); err != nil {
		return fmt.Errorf("--convert %q: %w", c, err)
	}
	return c.Rule.Validate()
}

// converted is a column that has rules.
type converted struct {
	original schema.Type
	convert  row.Converter
}

// Source returns the source with the conversions applied, in order, to its schema and its rows.
func Source(ctx context.Context, source dialect.Source, conversions []Conversion) (dialect.Source, error) {
	if len(conversions) == 0 {
		return source, nil
	}
	adjusted, err := source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	columns := map[reconcile.Part]converted{}
	for _, conversion := range conversions {
		if err := conversion.apply(adjusted, columns); err != nil {
			return nil, err
		}
	}
	// find takes names as they are asked for, which for sheets may be in another case.
	find := func(tableName schema.Name, columnName string) converted {
		if table := names.FindTable(adjusted, tableName.String()); table != nil {
			if column := names.FindColumn(table, columnName); column != nil {
				return columns[reconcile.Part{Table: table.ID(), Name: column.Name}]
			}
		}
		return converted{}
	}
	return compose.Map(source, compose.Mapping{
		Changes: "with its values converted",
		Schema:  func(context.Context, dialect.Source) (*schema.Schema, error) { return adjusted.Clone(), nil },
		Want: func(_ context.Context, want *schema.Schema) (*schema.Schema, error) {
			request := want.Clone()
			for _, table := range request.Tables {
				for i := range table.Columns {
					if found := find(table.ID(), table.Columns[i].Name); found.convert != nil {
						table.Columns[i].Type = found.original
					}
				}
			}
			return request, nil
		},
		Contents: func(_ context.Context, _ *schema.Schema, contents *dialect.Contents) error {
			for name, rows := range contents.Tables {
				convertRows(rows, func(column string) row.Converter { return find(name, column).convert })
			}
			return nil
		},
	}), nil
}

func (c Conversion) apply(s *schema.Schema, columns map[reconcile.Part]converted) error {
	if err := c.Validate(); err != nil {
		return err
	}
	matches, _ := reconcile.ColumnGlob(c.Columns)
	used := false
	for i := range s.Tables {
		table := &s.Tables[i]
		for n := range table.Columns {
			column := &table.Columns[n]
			if !matches(table.ID(), column.Name) || !c.Rule.Fits(table, column) {
				continue
			}
			used = true
			id := reconcile.Part{Table: table.ID(), Name: column.Name}
			if earlier, ok := columns[id]; ok {
				columns[id] = converted{earlier.original, earlier.convert.Then(c.Rule.Converter(column.Type).Convert)}
			} else {
				columns[id] = converted{column.Type, c.Rule.Converter(column.Type)}
			}
			c.Rule.Adjust(table, column)
		}
	}
	if !used {
		return fmt.Errorf("--convert %q matches no column that the rule is for", c)
	}
	return nil
}

// convertRows makes a value that does not convert a bad cell. converterOf may return nil.
func convertRows(rows *dialect.Rows, converterOf func(column string) row.Converter) {
	for position, name := range rows.Columns {
		convert := converterOf(name)
		if convert == nil {
			continue
		}
		compose.MapBatches(rows, func() func(*row.Batch) error {
			return func(batch *row.Batch) error {
				for at := position; at < len(batch.Values); at += batch.Width {
					if value := batch.Values[at]; value.Kind() != row.Invalid {
						batch.Values[at] = orInvalid(convert, value)
					}
				}
				return nil
			}
		})
	}
}

func orInvalid(convert row.Converter, value row.Value) row.Value {
	result, err := convert.Convert(value)
	if err != nil {
		return row.NewInvalid(value.String(), err.Error())
	}
	return result
}

// Nulls returns a database in which each of these texts is NULL. Closing the result closes it.
func Nulls(source dialect.Source, texts []string) dialect.Source {
	toNull := func(v row.Value) (row.Value, error) {
		if v.Kind() == row.Text && slices.Contains(texts, strings.TrimSpace(v.Text())) {
			return row.Value{}, nil
		}
		return v, nil
	}
	mapping := compose.Mapping{
		Changes: "with --null",
		Contents: func(_ context.Context, _ *schema.Schema, contents *dialect.Contents) error {
			for _, rows := range contents.Tables {
				convertRows(rows, func(string) row.Converter { return toNull })
			}
			return nil
		},
	}
	if closer, ok := source.(io.Closer); ok {
		mapping.Close = closer.Close
	}
	return compose.Map(source, mapping)
}
