package request

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/infer"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Infer proposes a schema, with keys, for plain sheets.
type Infer struct {
	Extraction
	Options schemasync.Options `options:"infer"`
	Saving
}

// Describe implements [Operation].
func (Infer) Describe() Description {
	return Description{
		Name: "infer", Effect: Reports,
		Summary: "Propose a schema with keys for plain sheets",
		Details: `Infer writes the schema that a person would: types, required columns, and primary, unique
and foreign keys. Names suggest each key, and every row is checked against it. The evidence
is in comments. Review the file, and then load with --schema.`,
		Examples: []string{"shop/ -o schema.yaml", "shop.xlsx"},
	}
}

// Validate implements [Operation].
func (i Infer) Validate() error { return errors.Join(i.check(i.Options), i.checkFile()) }

// Run implements [Operation].
func (i Infer) Run(ctx context.Context, s *Session) error {
	if err := i.refuseSource(s, i.Extraction); err != nil {
		return err
	}
	defer s.unread(func(string) bool { return true }) // nothing has been loaded from the files
	return i.withRows(ctx, s, i.Options, func(_ dialect.Source, prepared *pipeline.Prepared) error {
		source, err := schemasync.Described(ctx, prepared.Source, prepared.Options)
		if err != nil {
			return err
		}
		options := infer.Options{Progress: func(doing string, rows int64) { s.progress(schemasync.Progress{Doing: doing, Rows: rows}) }}
		proposal, err := infer.Propose(ctx, schemasync.Select(source, i.Options.Include, i.Options.Exclude), options)
		if err != nil {
			return err
		}
		return s.showOrSave(&Inferred{proposal}, i.To, i.Force)
	})
}

// Inferred is the [Output] of an [Infer].
type Inferred struct{ *infer.Proposal }

// MarshalJSON implements json.Marshaler.
func (i *Inferred) MarshalJSON() ([]byte, error) {
	return marshalled(func(to io.Writer) error { return WriteJSON(to, i.Schema) })
}

// Print implements [Output].
func (i *Inferred) Print(to Console) error {
	return spreadsheetdb.WriteSchema(to.Out, i.Schema, i.Remark)
}
