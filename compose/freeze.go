package compose

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Frozen is a source whose rows are on disk. Any number of runs may read it at once.
type Frozen struct {
	name     string
	schema   *schema.Schema
	contents *dialect.Contents
	identity []string
	// order lists the tables as they were read, and counts has the rows of each.
	order  []schema.Name
	counts map[schema.Name]int64
	spools []*row.Spool
}

var _ dialect.Identifier = (*Frozen)(nil)

// FreezeOptions adjust [Freeze].
type FreezeOptions struct {
	// Schema is the schema of the result; it is the source's if nil.
	Schema *schema.Schema
	// Want is what the source is asked for; it is Schema if nil.
	Want *schema.Schema
	// See, if set, is shown each batch. It may raise the Counter of the rows.
	See func(table schema.Name, rows *dialect.Rows, batch *row.Batch)
}

// Freeze reads a snapshot of the source to disk: parents first, and virtual tables
// last. The source may then be closed, unless it is an export that is loaded back.
func Freeze(ctx context.Context, live dialect.Source, options FreezeOptions) (*Frozen, error) {
	source, release, err := dialect.Snapshot(ctx, live)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read
	f := &Frozen{name: Name(live), schema: options.Schema, counts: map[schema.Name]int64{}}
	if f.schema == nil {
		if f.schema, err = source.Inspect(ctx); err != nil {
			return nil, err
		}
	}
	if f.identity, err = Identity(ctx, source); err != nil {
		return nil, err
	}
	want := options.Want
	if want == nil {
		want = f.schema
	}
	contents, err := source.Rows(ctx, want)
	if err != nil {
		return nil, err
	}
	f.contents = contents.Clone()
	f.order = readingOrder(want, f.contents)
	for _, name := range f.order {
		if err := f.spool(ctx, name, options); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

func readingOrder(want *schema.Schema, contents *dialect.Contents) []schema.Name {
	var order []schema.Name
	left := maps.Clone(contents.Tables)
	for _, table := range want.TablesInOrder() {
		if left[table.ID()] != nil {
			order = append(order, table.ID())
			delete(left, table.ID())
		}
	}
	return append(order, slices.SortedFunc(maps.Keys(left), schema.Name.Compare)...)
}

func (f *Frozen) spool(ctx context.Context, name schema.Name, options FreezeOptions) error {
	rows := f.contents.Tables[name]
	for _, field := range rows.Openers() {
		if *field == nil {
			continue
		}
		spool := new(row.Spool)
		f.spools = append(f.spools, spool)
		err := Each(ctx, *field, func(batch *row.Batch) error {
			if field == &rows.Open {
				f.counts[name] += int64(batch.Len())
				if options.See != nil {
					options.See(name, rows, batch)
				}
			}
			return spool.Write(batch)
		})
		if err != nil {
			return err
		}
		*field = func(context.Context) (row.Reader, error) { return spool.Reader(), nil }
	}
	if rows.Dropped != nil {
		dropped := rows.Dropped()
		rows.Dropped = func() int64 { return dropped }
	}
	return nil
}

// Tables lists the tables that have rows, in the order in which they were read.
func (f *Frozen) Tables() []schema.Name { return slices.Clone(f.order) }

// Len counts the rows of one of [Frozen.Tables].
func (f *Frozen) Len(table schema.Name) int64 { return f.counts[table] }

// Inspect implements [dialect.Source].
func (f *Frozen) Inspect(context.Context) (*schema.Schema, error) { return f.schema.Clone(), nil }

// Rows implements [dialect.Source]. Names match as a sheet's do.
func (f *Frozen) Rows(_ context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents := f.contents.Clone()
	frozen := contents.Tables
	contents.Tables = map[schema.Name]*dialect.Rows{}
	objects := want.ObjectsByID()
	tables := want.TablesByName()
	for _, name := range f.order {
		rows := frozen[name]
		if rows.Virtual != nil {
			if objects[schema.ObjectID{Kind: schema.VirtualTable, Name: name}] != nil {
				contents.Tables[name] = rows
			}
			continue
		}
		wanted := tables[name]
		if wanted == nil {
			wanted = names.FindTable(want, name.String())
			if wanted == nil || frozen[wanted.ID()] != nil {
				continue
			}
		}
		keepWantedColumns(rows, wanted)
		contents.Tables[wanted.ID()] = rows
	}
	return contents, nil
}

// keepWantedColumns leaves the rows with the columns of the table, in its spelling.
func keepWantedColumns(rows *dialect.Rows, wanted *schema.Table) {
	var kept []string
	for i, name := range rows.Columns {
		column := names.FindColumn(wanted, name)
		if column != nil && (column.Name == name || !slices.Contains(rows.Columns, column.Name)) {
			rows.Columns[i] = column.Name
			kept = append(kept, column.Name)
		}
	}
	Arrange(rows, kept)
}

// Identity implements [dialect.Identifier].
func (f *Frozen) Identity(context.Context) ([]string, error) { return slices.Clone(f.identity), nil }

// String names the source that was frozen.
func (f *Frozen) String() string { return f.name }

// Close deletes the rows.
func (f *Frozen) Close() (err error) {
	for _, spool := range f.spools {
		err = errors.Join(err, spool.Close())
	}
	return err
}
