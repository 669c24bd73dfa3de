// Package nested spreads the JSON inside a source's cells over columns and tables.
//
// An object becomes a column for each of its keys: customer_name. A list becomes a
// child table, such as orders_lines, whose rows have their parent's key and their
// position. Whatever has no one shape stays JSON.
package nested

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Tables returns the source with its nested values spread out. A column that the
// source declares stays as it is. Closing the result closes the source.
func Tables(source dialect.Source) dialect.Source {
	s := &spreader{source: source}
	mapping := compose.Mapping{Schema: s.inspect, Want: s.want, Contents: s.contents, Changes: "with nested tables"}
	if closer, ok := source.(io.Closer); ok {
		mapping.Close = closer.Close
	}
	return compose.Map(source, mapping)
}

type spreader struct {
	source dialect.Source

	mutex sync.Mutex
	// schema is nil until the source has been surveyed.
	schema   *schema.Schema
	families []*family
}

// survey reads the nested values, once, to find their shapes.
func (s *spreader) survey(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.schema != nil {
		return nil
	}
	spread, err := s.source.Inspect(ctx)
	if err != nil {
		return err
	}
	var families []*family
	var children []schema.Table
	tableNames := namer{}
	for i := range spread.Tables {
		if spread.Tables[i].Unstated.Has(schema.Columns) {
			tableNames.take(spread.Tables[i].Name)
		}
	}
	for i := range spread.Tables {
		table := &spread.Tables[i]
		f, err := findFamily(ctx, s.source, table, tableNames)
		if err != nil {
			return err
		}
		if f == nil {
			continue
		}
		families = append(families, f)
		if !table.Unstated.Has(schema.Columns) {
			continue // the schema is written out, with the tables and columns that it wants
		}
		*table = f.members[0].table.Clone()
		for _, child := range f.members[1:] {
			children = append(children, child.table.Clone())
		}
	}
	spread.Tables = append(spread.Tables, children...)
	s.schema = spread
	s.families = families
	return nil
}

func (s *spreader) inspect(ctx context.Context, _ dialect.Source) (*schema.Schema, error) {
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	return s.schema.Clone(), nil
}

// want asks for a family's sheet in place of any of its tables.
func (s *spreader) want(ctx context.Context, want *schema.Schema) (*schema.Schema, error) {
	if len(want.Tables) == 0 {
		return want, nil
	}
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	request := want.Clone()
	for _, f := range s.families {
		before := len(request.Tables)
		request.Tables = slices.DeleteFunc(request.Tables, func(t schema.Table) bool {
			return slices.ContainsFunc(f.members,
				func(m *member) bool { return m.wantedIn(want) != nil && m.wantedIn(want).ID() == t.ID() })
		})
		if len(request.Tables) < before {
			request.Tables = append(request.Tables, f.request(f.members[0].wantedIn(want)))
		}
	}
	return request, nil
}

func (m *member) wantedIn(want *schema.Schema) *schema.Table {
	return names.FindTable(want, m.table.ID().String())
}

func (s *spreader) contents(_ context.Context, want *schema.Schema, contents *dialect.Contents) error {
	if len(want.Tables) == 0 {
		return nil
	}
	for _, f := range s.families {
		sheet := contents.Tables[f.sheet.ID()]
		if sheet == nil {
			continue
		}
		delete(contents.Tables, f.sheet.ID())
		for _, m := range f.members {
			wanted := m.wantedIn(want)
			if wanted == nil {
				contents.Skipped = append(contents.Skipped, m.table.ID().String())
				continue
			}
			rows := f.rows(m, sheet)
			var kept []string
			for i, name := range rows.Columns {
				if column := names.FindColumn(wanted, name); column != nil {
					rows.Columns[i] = column.Name
					kept = append(kept, column.Name)
				} else {
					contents.Skipped = append(contents.Skipped, m.table.ID().String()+"."+name)
				}
			}
			compose.Arrange(rows, kept)
			contents.Tables[wanted.ID()] = rows
		}
	}
	return nil
}
