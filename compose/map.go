package compose

import (
	"cmp"
	"context"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Mapping is what [Map] changes. Each function may be nil, to change nothing.
type Mapping struct {
	// Schema returns the schema in place of the inner source's.
	Schema func(ctx context.Context, inner dialect.Source) (*schema.Schema, error)
	// Want returns what to ask the inner source for, if its tables or columns are
	// not those of the result.
	Want func(ctx context.Context, want *schema.Schema) (*schema.Schema, error)
	// Contents changes, in place, a copy of what the inner source gave.
	Contents func(ctx context.Context, want *schema.Schema, contents *dialect.Contents) error
	// Changes must be set if the rows get other values, or some go: "with steps".
	// They then no longer stand for a database, or for an export of one.
	Changes string
	// OnlyDrops is set if Changes only leaves rows out. The rest still stand for their database, so an export of them has its record.
	OnlyDrops bool
	// Close is what closing the result does. It alone may close the inner source.
	Close func() error
}

// Mapped is a source with a [Mapping] applied.
type Mapped struct {
	inner   dialect.Source
	mapping Mapping
	sheets  dialect.Sheets
}

var (
	_ dialect.Declarer    = (*Mapped)(nil)
	_ dialect.Sheets      = (*Mapped)(nil)
	_ dialect.Identifier  = (*Mapped)(nil)
	_ dialect.Snapshotter = (*Mapped)(nil)
)

// Map returns a source that is the inner one in all but what the mapping changes.
func Map(inner dialect.Source, mapping Mapping) *Mapped {
	m := &Mapped{inner: inner, mapping: mapping, sheets: SheetsOf(inner)}
	if mapping.Want != nil {
		m.sheets = &declaredSheets{source: m}
	}
	return m
}

// WithSchema returns the rows of one source under the schema of another.
func WithSchema(rows, described dialect.Source) *Mapped {
	return Map(rows, Mapping{Schema: func(ctx context.Context, _ dialect.Source) (*schema.Schema, error) {
		return described.Inspect(ctx)
	}})
}

// Inspect implements [dialect.Source].
func (m *Mapped) Inspect(ctx context.Context) (*schema.Schema, error) {
	if m.mapping.Schema != nil {
		return m.mapping.Schema(ctx, m.inner)
	}
	return m.inner.Inspect(ctx)
}

// Rows implements [dialect.Source].
func (m *Mapped) Rows(ctx context.Context, want *schema.Schema) (_ *dialect.Contents, err error) {
	request := want
	if m.mapping.Want != nil {
		if request, err = m.mapping.Want(ctx, want); err != nil {
			return nil, err
		}
	}
	contents, err := m.inner.Rows(ctx, request)
	if err != nil {
		return nil, err
	}
	contents = contents.Clone()
	contents.Mixed = cmp.Or(contents.Mixed, m.mapping.Changes)
	for i := range contents.Exports {
		m.mapExport(&contents.Exports[i])
	}
	if m.mapping.Contents != nil {
		if err := m.mapping.Contents(ctx, want, contents); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// mapExport applies the mapping to the export's edits too.
func (m *Mapped) mapExport(export *dialect.Export) {
	findEdits := export.Edits
	export.Edits = func(ctx context.Context, target dialect.Merge) (dialect.Source, error) {
		edits, err := findEdits(ctx, target)
		if edits == nil || err != nil {
			return nil, err
		}
		mapping := m.mapping
		mapping.Close = func() error { return closeSource(edits) }
		return Map(edits, mapping), nil
	}
}

// Declared implements [dialect.Declarer]. A mapping that changes the schema is
// asked for it, even if that takes inferring the inner one.
func (m *Mapped) Declared(ctx context.Context) (*schema.Schema, error) {
	if m.mapping.Schema == nil {
		return Declared(ctx, m.inner)
	}
	s, err := m.Inspect(ctx)
	if err != nil || isInferred(s) {
		return nil, err
	}
	return s, nil
}

// Headers implements [dialect.Sheets].
func (m *Mapped) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	return m.sheets.Headers(ctx, table)
}

// Infer implements [dialect.Sheets].
func (m *Mapped) Infer(ctx context.Context, table schema.Name) (*schema.Table, error) {
	return m.sheets.Infer(ctx, table)
}

// Identity implements [dialect.Identifier]. It is empty if the rows are not a database's own.
func (m *Mapped) Identity(ctx context.Context) ([]string, error) {
	if m.mapping.Changes != "" && !m.mapping.OnlyDrops {
		return nil, nil
	}
	return Identity(ctx, m.inner)
}

// Snapshot implements [dialect.Snapshotter].
func (m *Mapped) Snapshot(ctx context.Context) (dialect.Source, func() error, error) {
	inner, release, err := dialect.Snapshot(ctx, m.inner)
	if err != nil {
		return nil, nil, err
	}
	mapping := m.mapping
	mapping.Close = nil
	return Map(inner, mapping), release, nil
}

// String names the inner source.
func (m *Mapped) String() string { return Name(m.inner) }

// Close calls [Mapping.Close].
func (m *Mapped) Close() error {
	if m.mapping.Close == nil {
		return nil
	}
	return m.mapping.Close()
}

func closeSource(source dialect.Source) error {
	if closer, ok := source.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func isInferred(s *schema.Schema) bool { return s.Unstated == schema.Everything }
