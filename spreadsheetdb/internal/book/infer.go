package book

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/survey"
)

// Infer returns the table that the rows of one table's sheet imply, whatever `__schema` declares, or nil if it has no
// sheet or an empty one.
func (b *Book) Infer(ctx context.Context, table schema.Name) (*schema.Table, error) {
	s, h, err := b.firstSheet(ctx, table)
	if s == nil {
		return nil, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	inferred, err := s.infer(ctx, h, &b.store)
	if inferred != nil {
		inferred.Namespace = table.Namespace
		inferred.Name = table.Name
	}
	return inferred, err
}

// InferPlain returns the tables of the sheets that plainly are one, and passes over the others.
func (b *Book) InferPlain(ctx context.Context) ([]schema.Table, error) {
	c, err := b.load(ctx)
	if err != nil {
		return nil, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	tables, _ := c.inferTables(ctx)
	plain := map[string]bool{}
	for _, s := range c.data {
		plain[survey.Tidy(s.Title)] = s.inferred != nil && s.inferred.IsPlain() && !s.IsArea() && s.Path == ""
	}
	tables = slices.DeleteFunc(tables, func(t schema.Table) bool { return !plain[t.Name] })
	b.inferred = &schema.Schema{Tables: tables, Unstated: schema.Everything}
	return b.inferred.Clone().Tables, ctx.Err()
}

// Headers returns the column names in a table's sheet, or nil if it has no sheet.
func (b *Book) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	s, h, err := b.firstSheet(ctx, table)
	if s == nil {
		return nil, err
	}
	v, err := s.view(ctx, h)
	if err != nil {
		return nil, err
	}
	found := []string{}
	for _, name := range v.Names {
		if name != "" && !reserved.Is(name) {
			found = append(found, survey.Tidy(name))
		}
	}
	return found, nil
}

// firstSheet returns a table's sheet, and what `__schema` says of it.
func (b *Book) firstSheet(ctx context.Context, table schema.Name) (*Sheet, hints, error) {
	c, err := b.load(ctx)
	if err != nil {
		return nil, hints{}, err
	}
	sheets, err := c.sheetsOf(table, indexOf(nil))
	if len(sheets) == 0 {
		return nil, hints{}, err
	}
	h := hints{escapes: c.layout(table).Escapes}
	if c.declared != nil && !c.declared.IsPartial() {
		if declared := c.declared.Schema.Table(table); declared != nil {
			h.columns = declared.ColumnNames()
			h.declared = true
		}
	}
	return sheets[0], h, nil
}

// inferSchema needs the book's mutex.
func (c *contents) inferSchema(ctx context.Context) (*schema.Schema, error) {
	tables, err := c.inferTables(ctx)
	switch {
	case err != nil:
		return nil, err
	case c.declared != nil:
		return c.declared.Complete(tables)
	case len(tables) == 0 && c.Skipped != nil && c.book.Files[0].Format.AsJSON != nil:
		return nil, fmt.Errorf("%s: %w: its lists have no rows; if it is one row itself, put it in a list", c.book.Name, input.ErrEmpty)
	case len(tables) == 0:
		return nil, fmt.Errorf("%s: %w: it has no header row and no __schema", c.book.Name, input.ErrEmpty)
	default:
		return &schema.Schema{Tables: tables, Unstated: schema.Everything}, nil
	}
}

// inferTables returns the tables that can be inferred, and all that stands in the way of the others.
func (c *contents) inferTables(ctx context.Context) ([]schema.Table, error) {
	var tables []schema.Table
	var problems row.Problems
	var failure error
	for i, s := range c.data {
		if reserved.Is(s.Name) {
			continue
		}
		if first := c.index.find(s.table.String()); len(first) > 0 && first[0] != i {
			_ = grid.Collect(&problems, s.twin(c.data[first[0]]))
			continue
		}
		name := c.tableOf(s)
		table, err := s.infer(ctx, hints{escapes: c.layout(name).Escapes}, &c.book.store)
		failure = cmp.Or(failure, grid.Collect(&problems, err))
		if table != nil {
			table.Namespace = name.Namespace
			table.Name = survey.Tidy(name.Name)
			tables = append(tables, *table)
		}
	}
	if len(problems.List) > 0 && len(c.data) > 1 {
		problems.List[0].Message += " (--for SHEET:OPTION=VALUE gives an option to one sheet, and --sheet reads only some)"
	}
	return tables, cmp.Or(failure, problems.Err())
}

// tableOf names the table of a sheet, which a partial `__schema` may have given another name.
func (c *contents) tableOf(s *Sheet) schema.Name {
	if c.assigned[s.table.String()] {
		for table, layout := range c.declared.Layouts {
			if len(layout.Sheets) > 0 && layout.Sheets[0] == s.table.String() {
				return table
			}
		}
	}
	return s.table
}

func (s *Sheet) twin(other *Sheet) error {
	return s.Problem(0, -1, "the sheet is for the same table as %s; rename one of them, or choose with --sheet", other.Place(0, -1))
}

// infer returns the sheet's table, with no name, or nil if it has no columns.
func (s *Sheet) infer(ctx context.Context, h hints, store *grid.Store) (*schema.Table, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.inferred == nil {
		t, err := s.find(ctx, h)
		if err != nil || t.Empty {
			return nil, err
		}
		whole, err := survey.ForInference(ctx, t, store)
		if err != nil {
			return nil, err
		}
		s.inferred = &view{Table: whole.Table, inference: whole}
		if whole.Columns != nil {
			s.inferred.glance = whole
			s.inferred.whole = whole
		}
	}
	return s.inferred.inference.Infer(), nil
}
