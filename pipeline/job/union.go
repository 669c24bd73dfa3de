package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/internal/formula"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// union is several sources as one. The rows of a table that is in several of
// them follow each other, and must have the same columns.
type union struct {
	parts []dialect.Source
	// files names each part, and taken holds the names of those whose rows were wanted.
	files []string
	taken sync.Map
}

// leftOut lists the files that had no table of those that were taken from the others.
func (u *union) leftOut() []string {
	left := slices.DeleteFunc(slices.Clone(u.files), func(file string) bool {
		_, taken := u.taken.Load(file)
		return taken
	})
	if len(left) == len(u.files) { // an earlier attempt took the rows
		return nil
	}
	return left
}

func (u *union) String() string { return fmt.Sprintf("%v and %d more", u.parts[0], len(u.parts)-1) }

func (u *union) Close() error {
	for _, part := range u.parts {
		release(part)
	}
	return nil
}

// Declared returns the tables that any part declares, each as the first does, or nil.
func (u *union) Declared(ctx context.Context) (all *schema.Schema, _ error) {
	for _, part := range u.parts {
		inspect := part.Inspect
		if workbook, ok := part.(interface {
			Declared(context.Context) (*schema.Schema, error)
		}); ok {
			inspect = workbook.Declared
		}
		declared, err := inspect(ctx)
		if err != nil {
			return nil, err
		} else if declared == nil || declared.Unstated == schema.Everything {
			continue
		}
		all = cmp.Or(all, declared)
		for _, table := range declared.Tables {
			if all.Table(table.ID()) == nil {
				all.Tables = append(all.Tables, table)
			}
		}
	}
	return all, nil
}

func (u *union) Inspect(ctx context.Context) (*schema.Schema, error) {
	if declared, err := u.Declared(ctx); declared != nil || err != nil {
		return declared, err
	}
	all, seen := &schema.Schema{Unstated: schema.Everything}, map[string]bool{}
	for _, part := range u.parts {
		inferred, err := part.Inspect(ctx)
		if err != nil {
			return nil, err
		}
		for _, table := range inferred.Tables {
			if name := names.Fold(table.Name); !seen[name] {
				merged, err := u.Infer(ctx, table.ID())
				if err != nil {
					return nil, err
				}
				seen[name], all.Tables = true, append(all.Tables, *cmp.Or(merged, &table))
			}
		}
	}
	return all, nil
}

// Headers implements [step.Sheets].
func (u *union) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	for _, part := range u.parts {
		if headers, err := step.SheetsOf(part).Headers(ctx, table); headers != nil || err != nil {
			return headers, err
		}
	}
	return nil, nil
}

// Infer gives each column a type that holds its values in every part.
func (u *union) Infer(ctx context.Context, name schema.Name) (*schema.Table, error) {
	var merged *schema.Table
	types := map[string]schema.Type{}
	for _, part := range u.parts {
		table, err := step.SheetsOf(part).Infer(ctx, name)
		if err != nil {
			return nil, err
		} else if table == nil {
			continue
		}
		blank, err := blankColumns(ctx, part, table)
		if err != nil {
			return nil, err
		} else if len(blank) == len(table.Columns) && merged != nil {
			continue
		}
		if len(types) == 0 {
			merged = table
		} else if len(table.PrimaryKey) == 0 {
			merged.PrimaryKey = nil
		}
		for _, column := range table.Columns {
			key := names.Fold(column.Name)
			if !slices.Contains(blank, column.Name) {
				types[key] = holdingBoth(types[key], column.Type)
			}
		}
	}
	for i := 0; merged != nil && i < len(merged.Columns); i++ {
		column := &merged.Columns[i]
		if held, ok := types[names.Fold(column.Name)]; ok {
			column.Type = held
		}
		column.Nullable = !slices.Contains(merged.PrimaryKey, column.Name)
	}
	return merged, nil
}

func holdingBoth(a, b schema.Type) schema.Type {
	switch common := formula.Common(a, b); {
	case a.Kind == "" || a.Equal(b):
		return b
	case common.Kind.IsNumber() && (a.Kind == schema.Decimal || b.Kind == schema.Decimal):
		return schema.Type{Kind: schema.Decimal}
	case common.Kind == "" || common.Kind == schema.DateTimeTZ:
		return schema.Type{Kind: schema.Text}
	default:
		return common
	}
}

// blankColumns lists the columns that are text only for want of any value.
func blankColumns(ctx context.Context, source dialect.Source, table *schema.Table) (blank []string, _ error) {
	contents, err := source.Rows(ctx, &schema.Schema{Tables: []schema.Table{*table}})
	if err != nil || contents.Tables[table.ID()] == nil {
		return nil, err
	}
	rows := contents.Tables[table.ID()]
	blank = slices.DeleteFunc(slices.Clone(rows.Columns), func(name string) bool { return table.Column(name).Type.Kind != schema.Text })
	err = readRows(ctx, rows, func(batch *row.Batch) error {
		blank = slices.DeleteFunc(blank, func(name string) bool {
			for at := slices.Index(rows.Columns, name); at < len(batch.Values); at += batch.Width {
				if !batch.Values[at].IsNull() {
					return true
				}
			}
			return false
		})
		if len(blank) == 0 {
			return io.EOF
		}
		return nil
	})
	if len(blank) == 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return blank, err
}

func readRows(ctx context.Context, rows *dialect.Rows, do func(*row.Batch) error) error {
	reader, err := rows.Open(ctx)
	if err != nil {
		return err
	}
	return row.Each(reader, do)
}

func (u *union) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	all := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}}
	pieces, firsts := map[schema.Name][]*dialect.Rows{}, map[schema.Name]dialect.Source{}
	for i, part := range u.parts {
		contents, err := part.Rows(ctx, want)
		if err != nil {
			return nil, err
		}
		if len(contents.Tables) > 0 {
			u.taken.Store(u.files[i], true)
		}
		all.Skipped, all.Notes = append(all.Skipped, contents.Skipped...), append(all.Notes, contents.Notes...)
		for name, rows := range contents.Tables {
			if all.Tables[name] == nil {
				all.Tables[name], firsts[name] = &dialect.Rows{Columns: rows.Columns}, part
			}
			joined := all.Tables[name]
			// A missing column cannot be NULL here: that would erase stored values.
			if !slices.Equal(joined.Columns, rows.Columns) {
				return nil, fmt.Errorf("%s has the columns %s in %v, but %s in %v; load them in separate stages",
					name, strings.Join(joined.Columns, ", "), firsts[name], strings.Join(rows.Columns, ", "), part)
			}
			pieces[name], joined.Size, joined.Counter = append(pieces[name], rows), joined.Size+rows.Size, max(joined.Counter, rows.Counter)
		}
	}
	for name, joined := range all.Tables {
		joined.Open = func(ctx context.Context) (row.Reader, error) { return &chain{ctx: ctx, pieces: pieces[name]}, nil }
	}
	slices.Sort(all.Skipped)
	all.Skipped = slices.Compact(all.Skipped)
	return all, nil
}

// MergeWith implements [dialect.Merger], to refuse what it cannot do.
func (u *union) MergeWith(ctx context.Context, merge dialect.Merge) (dialect.Source, error) {
	for _, part := range u.parts {
		if err := step.RefuseExport(ctx, part, merge, "among other files"); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// chain reads pieces one after another, and opens each only when it is due.
type chain struct {
	ctx     context.Context
	pieces  []*dialect.Rows
	done    int
	current row.Reader
}

func (c *chain) Read(batch *row.Batch) (err error) {
	for ; c.done < len(c.pieces); c.done++ {
		if c.current == nil {
			if c.current, err = c.pieces[c.done].Open(c.ctx); err != nil {
				return err
			}
		}
		if err := c.current.Read(batch); !errors.Is(err, io.EOF) {
			batch.Progress = (float64(c.done) + batch.Progress) / float64(len(c.pieces))
			return err
		}
		if err := c.Close(); err != nil {
			return err
		}
	}
	return io.EOF
}

func (c *chain) Close() error {
	if c.current == nil {
		return nil
	}
	defer func() { c.current = nil }()
	return c.current.Close()
}
