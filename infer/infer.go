// Package infer proposes the schema that a person would write for plain sheets.
//
// Names suggest a key, and only the rows confirm it: each is checked against every
// row, in a fixed amount of memory. A column is never taken for a key from its
// values alone, since small numbers fit into any table's ids.
package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/hashset"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Options adjust [Propose].
type Options struct {
	// Progress, if set, is told the table that is being read and the rows so far.
	Progress func(doing string, rows int64)
}

// Proposal is a schema, with the evidence for it.
type Proposal struct {
	Schema  *schema.Schema
	remarks map[subject]string
}

type subject struct {
	table schema.Name
	part  string
}

// Remark returns the evidence for a column by its name, for an index or a foreign
// key by its label, or with an empty part for a table. It may be empty.
func (p *Proposal) Remark(table schema.Name, part string) string {
	return p.remarks[subject{table, part}]
}

func (p *Proposal) remark(table *table, part, format string, args ...any) {
	id := subject{table.ID(), part}
	if p.remarks[id] != "" {
		p.remarks[id] += " "
	}
	p.remarks[id] += fmt.Sprintf(format, args...)
}

// study is the state of one proposal.
type study struct {
	*Proposal
	options Options
	tables  []*table
	store   hashset.Store
	// read counts the rows of all passes.
	read int64
}

// Propose reads a source, and returns its schema with types, required columns and
// keys. Whatever the source states itself stays as it is.
func Propose(ctx context.Context, live dialect.Source, options Options) (_ *Proposal, err error) {
	source, release, err := dialect.Snapshot(ctx, live)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read
	s := &study{Proposal: &Proposal{remarks: map[subject]string{}}, options: options}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if s.Schema, err = source.Inspect(ctx); err != nil {
		return nil, err
	}
	contents, err := schemasync.Typed(source).Rows(ctx, s.Schema.Clone())
	if err != nil {
		return nil, err
	}
	for i := range s.Schema.Tables {
		if rows := contents.Tables[s.Schema.Tables[i].ID()]; rows != nil && len(rows.Columns) > 0 {
			s.tables = append(s.tables, newTable(&s.Schema.Tables[i], rows))
		}
	}
	for _, stage := range []func(context.Context, *table) error{
		s.survey, s.findPrimaryKey, s.findForeignKeys, s.findOtherPrimaryKey, s.findCompositeForeignKeys, s.findUniqueKeys,
	} {
		for _, t := range s.tables {
			if err := stage(ctx, t); err != nil {
				return nil, err
			}
		}
	}
	for _, t := range s.tables {
		s.stateColumns(t)
	}
	s.Schema.Unstated = 0
	return s.Proposal, nil
}

// A decimal with more places than this is a measurement, whose next value may have more still.
const mostPlaces = 6

// stateColumns turns what the rows showed of each column into its definition.
func (s *study) stateColumns(t *table) {
	if len(t.PrimaryKey) == 0 {
		s.remark(t, "", "%s, and nothing that is both named like a key and unique.", names.Count(t.count, "row"))
	}
	for _, c := range t.columns {
		if c.Unstated.Has(schema.Nullability) {
			c.Nullable = !t.inPrimaryKey(c.Name) && (c.blanks > 0 || t.count == 0)
		}
		switch {
		case t.count > 0 && c.blanks == t.count:
			s.remark(t, c.Name, "Blank in every row.")
		case c.blanks > 0:
			s.remark(t, c.Name, "Blank in %s of %s.", names.Number(c.blanks), names.Count(t.count, "row"))
		}
		isMoney := c.Type.Kind == schema.Float && slices.Contains(moneyWords, last(c.words))
		if c.Unstated.Has(schema.DataType) && (isMoney || c.Type.Kind == schema.Decimal && c.places > 0) && c.places <= mostPlaces {
			// There is room for cents, and for values a hundred times as large.
			scale := max(c.places, 2)
			c.Type = schema.Type{Kind: schema.Decimal, Precision: max(12, c.wholeDigits+2+scale), Scale: scale}
		}
		c.Unstated &^= schema.DataType | schema.Nullability
	}
	t.Unstated &= schema.Spelling | schema.Comment | schema.EngineOptions
}
