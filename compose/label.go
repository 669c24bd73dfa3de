package compose

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Labelled is a source with one more column in every table, which holds one text.
type Labelled struct {
	*Mapped
	column string
}

// Label adds a text column with the same value in every row, such as the name of
// the file. Closing the result closes the source.
func Label(source dialect.Source, column, text string) *Labelled {
	l := &Labelled{column: column}
	isLabel := func(c schema.Column) bool { return names.Fold(c.Name) == names.Fold(column) }
	l.Mapped = Map(source, Mapping{
		Changes: "with a column for its name",
		Close:   func() error { return closeSource(source) },
		Schema: func(ctx context.Context, inner dialect.Source) (*schema.Schema, error) {
			s, err := inner.Inspect(ctx)
			if err != nil {
				return nil, err
			}
			return s, l.addToSchema(s)
		},
		Want: func(_ context.Context, want *schema.Schema) (*schema.Schema, error) {
			request := want.Clone()
			for i := range request.Tables {
				table := &request.Tables[i]
				table.Columns = slices.DeleteFunc(table.Columns, isLabel)
			}
			return request, nil
		},
		Contents: func(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
			for i := range want.Tables {
				rows := contents.Tables[want.Tables[i].ID()]
				if rows == nil {
					continue
				}
				if wanted := names.FindColumn(&want.Tables[i], column); wanted != nil {
					addConstant(rows, wanted.Name, row.NewText(text))
				} else {
					contents.Skipped = append(contents.Skipped, want.Tables[i].ID().String()+"."+column)
				}
			}
			return nil
		},
	})
	l.sheets = labelledSheets{SheetsOf(source), l}
	return l
}

func addConstant(rows *dialect.Rows, column string, value row.Value) {
	Arrange(rows, append(slices.Clone(rows.Columns), column))
	MapBatches(rows, func() func(*row.Batch) error {
		return func(batch *row.Batch) error {
			for i := range batch.Len() {
				batch.Row(i)[batch.Width-1] = value
			}
			return nil
		}
	})
}

// Declared implements [dialect.Declarer], without inferring a schema.
func (l *Labelled) Declared(ctx context.Context) (*schema.Schema, error) {
	declared, err := Declared(ctx, l.inner)
	if declared == nil {
		return nil, err
	}
	return declared, l.addToSchema(declared)
}

func (l *Labelled) addToSchema(s *schema.Schema) error {
	for i := range s.Tables {
		if err := l.addToTable(&s.Tables[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *Labelled) addToTable(table *schema.Table) error {
	if names.FindColumn(table, l.column) != nil {
		return fmt.Errorf("%s: %s already has a column %q; give --source-column another name", l, table.ID(), l.column)
	}
	column := schema.Column{Name: l.column, Type: schema.Type{Kind: schema.Text}, Nullable: true, Unstated: schema.Everything}
	table.Columns = append(table.Columns, column)
	return nil
}

type labelledSheets struct {
	inner dialect.Sheets
	label *Labelled
}

func (s labelledSheets) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	headers, err := s.inner.Headers(ctx, table)
	if headers == nil {
		return nil, err
	}
	return append(slices.Clone(headers), s.label.column), nil
}

func (s labelledSheets) Infer(ctx context.Context, name schema.Name) (*schema.Table, error) {
	table, err := s.inner.Infer(ctx, name)
	if table == nil {
		return nil, err
	}
	labelled := table.Clone()
	return &labelled, s.label.addToTable(&labelled)
}
