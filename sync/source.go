package sync

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Select returns the part of a source that [Options.Include] and
// [Options.Exclude] would choose.
func Select(source dialect.Source, include, exclude []string) dialect.Source {
	if len(include)+len(exclude) == 0 {
		return source
	}
	options := &Options{Include: include, Exclude: exclude}
	return compose.Map(source, compose.Mapping{Schema: options.selected})
}

func (o *Options) selected(ctx context.Context, source dialect.Source) (*schema.Schema, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	whole, err := source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	c := newComparison(o, nil, whole)
	c.filter.apply(whole)
	c.declaredTables = len(whole.Tables)
	c.dropUnselectedReferences()
	// What was left out is not thereby said to be absent.
	whole.Unstated |= schema.Tables | schema.Objects
	_, err = c.filter.unused()
	return whole, err
}

// Typed returns a source whose values have the types that Rows is asked for. A
// reader fails at its end with every cell that does not fit, as [*row.Problems].
// A database's values are exact, and pass as they are.
func Typed(source dialect.Source) dialect.Source {
	return compose.Map(source, compose.Mapping{Contents: convertContents})
}

func convertContents(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
	if contents.Engine != "" {
		return nil
	}
	tables, options := want.TablesByName(), &Options{}
	for name, rows := range contents.Tables {
		if rows.Virtual != nil {
			continue
		}
		source := *rows
		table := &tableFeed{load: dialect.TableLoad{Table: tables[name]}, rows: &source}
		for position, column := range rows.Columns {
			table.cells = append(table.cells, newCellRule(position, tables[name], tables[name].Column(column), false, options, nil))
		}
		rows.Open = func(ctx context.Context) (row.Reader, error) {
			p := &pass{feed: &feed{options: options}, lenient: true}
			reader, err := p.open(ctx, table)
			return checkedReader{reader, &p.problems}, err
		}
	}
	return nil
}

type checkedReader struct {
	row.Reader
	problems *row.Problems
}

func (r checkedReader) Read(batch *row.Batch) error {
	err := r.Reader.Read(batch)
	if errors.Is(err, io.EOF) && r.problems.Total > 0 {
		return r.problems.Err()
	}
	return err
}
