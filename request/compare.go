package request

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Compare shows how the rows of each target differ from the source's.
type Compare struct {
	Extraction
	Destination
	Options schemasync.Options `options:"compare"`
	Logging
}

// Describe implements [Operation].
func (Compare) Describe() Description {
	return Description{
		Name: "compare", Effect: Reports,
		Summary: "Show the rows that differ between two locations",
		Details: `Compare reads the rows of two workbooks or databases, of any engines, and compares them by
value as a load would convert them. It shows counts and the first differing cells, and exits
with 1 if there is any difference. It needs only the right to read.

Between two servers of one kind, equal rows are found by checksums and are not sent.`,
		Examples: []string{"env:PRODUCTION env:REPLICA", "shop.xlsx shop.sqlite --changes differences.xlsx",
			"old.csv new.csv --key old=sku"},
	}
}

// Validate implements [Operation].
func (c Compare) Validate() error {
	return errors.Join(c.Extraction.check(c.Options), c.Destination.check(), c.Logging.check(c.Destination))
}

// Run implements [Operation].
func (c Compare) Run(ctx context.Context, s *Session) error {
	ctx = dialect.WithJobs(ctx, c.Options.Jobs)
	targets, err := c.resolve(ctx, s)
	if err != nil {
		return err
	}
	defer s.unread(func(string) bool { return true })
	var differs atomic.Bool
	err = c.withRows(ctx, s, c.Options, func(_ dialect.Source, prepared *pipeline.Prepared) error {
		free, err := shareAmong(ctx, targets, prepared, true)
		if err != nil {
			return err
		}
		defer free()
		return c.each(ctx, s, targets, func(target location.Place, outcome *TargetResult) error {
			return c.logged(s, c.Extraction, targets, prepared.Options, func(options schemasync.Options) error {
				compared, err := c.compare(ctx, s, prepared.Source, target, options)
				if err != nil {
					return err
				}
				if s.inPipeline() || c.IsSeveral() {
					compared.Target = outcome.Target
				}
				outcome.Output = compared
				differs.CompareAndSwap(false, !compared.Equal)
				return nil
			})
		})
	})
	if err == nil && differs.Load() {
		return &Found{Summary: "the rows differ"}
	}
	return err
}

func (c Compare) compare(ctx context.Context, s *Session, source dialect.Source, p location.Place, options schemasync.Options) (
	*Compared, error) {
	target, err := p.OpenSource(ctx, c.optionsForOthers(s))
	if err != nil {
		return nil, err
	}
	defer closeSources(target)
	if !c.IsSeveral() {
		options.Progress = s.Progress
	}
	comparison, err := schemasync.Compare(ctx, source, target, options)
	if err != nil {
		return nil, err
	}
	return &Compared{Target: compose.Name(target), Equal: comparison.Equal(), Comparison: comparison}, nil
}

// Compared is the [Output] of a [Compare] for one target.
type Compared struct {
	Target string `json:"target"`
	Equal  bool   `json:"equal"`
	*schemasync.Comparison
}

// Print implements [Output].
func (c *Compared) Print(to Console) error {
	return to.prose(to.Out, func(w io.Writer) error { return review.Comparison(w, c.Comparison, c.Target, to.Style) })
}
