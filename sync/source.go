package sync

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Select returns the part of a source that [Options.Include] and
// [Options.Exclude] would choose. For a database, wrap its [dialect.Snapshot].
func Select(source dialect.Source, include, exclude []string) dialect.Source {
	if len(include)+len(exclude) == 0 {
		return source
	}
	return &selection{wrapper{source}, Options{Include: include, Exclude: exclude}}
}

// wrapper passes on the name and the identity of the source that it wraps.
type wrapper struct{ dialect.Source }

func (w wrapper) String() string {
	if named, ok := w.Source.(fmt.Stringer); ok {
		return named.String()
	}
	return "the source"
}

// Identity is empty if the source has none.
func (w wrapper) Identity(ctx context.Context) ([]string, error) {
	if identifier, ok := w.Source.(dialect.Identifier); ok {
		return identifier.Identity(ctx)
	}
	return nil, nil
}

type selection struct {
	wrapper
	options Options
}

func (s *selection) Inspect(ctx context.Context) (*schema.Schema, error) {
	if err := s.options.Validate(); err != nil {
		return nil, err
	}
	whole, err := s.Source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	c := newComparison(&s.options, nil, whole)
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
func Typed(source dialect.Source) dialect.Source { return &typed{wrapper{source}} }

type typed struct{ wrapper }

func (t *typed) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents, err := t.Source.Rows(ctx, want)
	if err != nil || contents.Engine != "" {
		return contents, err
	}
	tables, options := want.TablesByName(), &Options{}
	for name, rows := range contents.Tables {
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
	return contents, nil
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
