package command

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
)

// extract starts a pipeline that runs the steps in the source's schema.
func (a *App) extract(source dialect.Source) *pipeline.Pipeline {
	return pipeline.Extract(source).With(step.Options{Registry: a.registry().Steps})
}

func (a *App) registry() *job.Registry {
	if a.Registry == nil {
		return job.Builtin()
	}
	return a.Registry
}

// afterSteps calls a function of the sync package on the source as the steps in
// its schema leave it, so that every command agrees with load.
func afterSteps[T any](ctx context.Context, p *pipeline.Pipeline, target dialect.Backend, options schemasync.Options,
	operation func(context.Context, dialect.Source, dialect.Backend, schemasync.Options) (*T, error)) (*T, error) {
	prepared, err := p.Prepare(ctx, options)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	return operation(ctx, prepared.Source, target, prepared.Options)
}
