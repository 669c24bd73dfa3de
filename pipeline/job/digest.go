package job

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// freeze spools the rows as the load would ask for them, and takes their digest.
func (p *parts) freeze(ctx context.Context, live dialect.Source) error {
	source, end, err := dialect.Snapshot(ctx, live)
	if err != nil {
		return err
	}
	defer func() { _ = end() }() // it only read
	p.rows = &frozen{schema: p.stored.Clone()}
	if !p.options.NoSync {
		if p.rows.schema, err = cmp.Or(p.options.Schema, source).Inspect(ctx); err != nil {
			return err
		}
	}
	p.rows.schema.Tables = slices.DeleteFunc(p.rows.schema.Tables, func(t schema.Table) bool { return t.Name == schemasync.ProgressTable })
	trial, empty := p.options, &probe{Source: source}
	trial.DryRun, trial.Progress = true, nil
	outline, err := schemasync.Load(ctx, empty, p.target, trial)
	if err != nil {
		return err
	}
	p.result = &schemasync.Result{Skipped: outline.Skipped}
	var order []*schema.Table
	for _, table := range outline.Tables {
		wanted := names.FindTable(empty.want, table.Name)
		if wanted == nil {
			return fmt.Errorf("the source calls %s by another name, which commit_every cannot follow; rename it in a step", table.Name)
		}
		if wanted.Name != schemasync.ProgressTable {
			order, p.result.Tables = append(order, wanted), append(p.result.Tables, schemasync.TableResult{Name: table.Name})
		}
	}
	d := digest{hash: xxhash.New(), schemas: []*schema.Schema{empty.want, p.stored}}
	d.steps, _ = source.(*step.Source)
	p.at = position{Version: positionVersion, Run: p.session.run.state.ID}
	err = p.rows.fill(ctx, source, empty.want, order, func(table *frozenTable, batch *row.Batch) {
		d.add(table, batch)
		p.at.Total += int64(batch.Len())
		if p.options.Progress != nil {
			p.options.Progress(schemasync.Progress{Doing: "reading " + table.name.String(), Rows: p.at.Total})
		}
	})
	p.at.Digest = fmt.Sprintf("%016x", d.hash.Sum64())
	return err
}

// probe is a source with no rows. A dry run of it tells which tables a load takes,
// in which order and in which types.
type probe struct {
	dialect.Source
	want *schema.Schema
}

func (p *probe) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents, err := p.Source.Rows(ctx, want)
	p.want = want.Clone()
	if err != nil {
		return nil, err
	}
	emptied := *contents
	emptied.Tables = map[schema.Name]*dialect.Rows{}
	for name, rows := range contents.Tables {
		emptied.Tables[name] = &dialect.Rows{Columns: rows.Columns, Open: func(context.Context) (row.Reader, error) { return row.FromRows(nil), nil }}
	}
	return &emptied, nil
}

// MergeWith implements [dialect.Merger], to refuse what it cannot do.
func (p *probe) MergeWith(ctx context.Context, merge dialect.Merge) (dialect.Source, error) {
	return p, step.RefuseExport(ctx, p.Source, merge, "with commit_every")
}

// digest stands for the rows of a load, so that a position is only ever applied
// to the rows that it counted.
type digest struct {
	hash    *xxhash.Digest
	steps   *step.Source
	schemas []*schema.Schema

	// table is the one being read. Of its columns, steady lists those that count,
	// and auto is the one that auto-increments, or -1.
	table  *frozenTable
	steady []int
	auto   int
	buffer []byte
}

func (d *digest) add(table *frozenTable, batch *row.Batch) {
	d.buffer = d.buffer[:0]
	if table != d.table {
		d.begin(table)
	}
	toInteger := row.To(schema.Type{Kind: schema.BigInt})
	for i, line := range batch.Lines {
		values := batch.Row(i)
		d.buffer = binary.AppendVarint(d.buffer, line)
		for _, column := range d.steady {
			start := len(d.buffer)
			d.buffer = values[column].Append(d.buffer)
			d.buffer = append(binary.AppendUvarint(d.buffer, uint64(len(d.buffer)-start)), byte(min(values[column].Kind(), 1)))
		}
		// An id that is handed out in one part must be above those of the later parts.
		if d.auto >= 0 {
			if id, err := toInteger.Convert(values[d.auto]); err == nil {
				table.counter = max(table.counter, id.Int())
			}
		}
	}
	_, _ = d.hash.Write(d.buffer) // it never fails
}

func (d *digest) begin(table *frozenTable) {
	d.table, d.steady, d.auto = table, nil, -1
	for i, name := range table.columns {
		if d.steps == nil || d.steps.Repeats(table.name, name) {
			d.steady = append(d.steady, i)
		}
		for _, s := range d.schemas {
			if defined := names.FindTable(s, table.name.String()); defined != nil && cmp.Or(names.FindColumn(defined, name), new(schema.Column)).AutoIncrement {
				d.auto = i
			}
		}
	}
	d.buffer = fmt.Append(d.buffer, table.name, table.columns)
}
