package job

import (
	"cmp"
	"context"
	"errors"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/docs"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Docs is the stage that writes documentation with diagrams.
type Docs struct {
	Extraction
	To        string            `setting:"required" help:"The folder to write."`
	Format    docs.Format       `enum:"markdown,html"`
	Title     string            `help:"What heads the overview."`
	Detail    diagram.Detail    `enum:"full,keys,names" help:"How much of each table the diagrams show."`
	Direction diagram.Direction `enum:"right,down,left,up"`
	Theme     diagram.Theme     `enum:"auto,light,dark"`
}

// Validate implements the optional method of a [Stage].
func (d Docs) Validate() error { return errors.Join(d.validate(), checkLocal(d.To)) }

// Run implements [Stage].
func (d Docs) Run(ctx context.Context, s *Session) error {
	return d.with(ctx, s, schemasync.Options{}, func(_ dialect.Source, prepared *pipeline.Prepared) error {
		described, err := schemasync.Select(cmp.Or(prepared.Options.Schema, prepared.Source), d.Include, d.Exclude).Inspect(ctx)
		if err != nil {
			return err
		}
		look := diagram.Options{Detail: d.Detail, Direction: d.Direction, Theme: d.Theme}
		result, err := docs.Write(ctx, s.Path(d.To), described, docs.Options{Format: d.Format, Title: d.Title, Diagram: look})
		if err != nil {
			return err
		}
		s.forget(func(e step.Event) bool { return e.Name == pipeline.FileRead }) // only its schema was
		s.Notef("%s: %s written, %d removed, %d unchanged", s.Path(d.To), names.Count(len(result.Written), "file"), len(result.Removed), result.Unchanged)
		s.Send(step.Event{Name: pipeline.FileWritten, File: d.To})
		return nil
	})
}
