package job

import (
	"cmp"
	"context"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// frozen is a source whose rows are in spools.
type frozen struct {
	schema   *schema.Schema
	contents dialect.Contents
	tables   []*frozenTable
}

type frozenTable struct {
	name    schema.Name
	columns []string
	counter int64
	spool   row.Spool
}

// freezeAll keeps a database's rows as they are now.
func freezeAll(ctx context.Context, prepared *pipeline.Prepared) (*frozen, error) {
	source, end, err := dialect.Snapshot(ctx, prepared.Source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = end() }() // it only read
	f := new(frozen)
	if f.schema, err = source.Inspect(ctx); err != nil {
		return nil, err
	}
	want, _ := schemasync.Select(source, prepared.Options.Include, prepared.Options.Exclude).Inspect(ctx) // the load reports bad globs
	want = cmp.Or(want, f.schema)
	return f, f.fill(ctx, source, want, want.TablesInOrder(), func(*frozenTable, *row.Batch) {})
}

// fill spools the tables in order, and shows each batch to see.
func (f *frozen) fill(ctx context.Context, source dialect.Source, want *schema.Schema, order []*schema.Table, see func(*frozenTable, *row.Batch)) error {
	contents, err := source.Rows(ctx, want)
	if err != nil {
		return err
	}
	f.contents = *contents
	for _, wanted := range order {
		rows := contents.Tables[wanted.ID()]
		if rows == nil {
			continue
		}
		table := &frozenTable{name: wanted.ID(), columns: rows.Columns, counter: rows.Counter}
		f.tables = append(f.tables, table)
		err := readRows(ctx, rows, func(batch *row.Batch) error {
			see(table, batch)
			return cmp.Or(ctx.Err(), table.spool.Write(batch))
		})
		if err != nil {
			f.close()
			return err
		}
	}
	return nil
}

func (f *frozen) close() {
	for _, table := range f.tables {
		_ = table.spool.Close() // the rows are no longer needed
	}
}

func (f *frozen) Inspect(context.Context) (*schema.Schema, error) { return f.schema.Clone(), nil }

func (f *frozen) Rows(_ context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents := f.contents
	contents.Tables = map[schema.Name]*dialect.Rows{}
	for _, table := range f.tables {
		wanted := names.FindTable(want, table.name.String())
		if wanted == nil {
			continue
		}
		columns := slices.Clone(table.columns)
		for i, name := range columns {
			if column := names.FindColumn(wanted, name); column != nil {
				columns[i] = column.Name
			}
		}
		contents.Tables[wanted.ID()] = &dialect.Rows{
			Columns: columns, Size: table.spool.Len(), Counter: table.counter,
			Open: func(context.Context) (row.Reader, error) { return table.spool.Reader(), nil },
		}
	}
	return &contents, nil
}
