package request

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/mask"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/subset"
	schemasync "github.com/schemactl/schemactl/sync"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Part says which of a source's rows are taken, and which of their values are hidden.
type Part struct {
	Subset  subset.Options `options:"part"`
	Masking mask.Options   `options:"part"`
}

// masks reports whether the part, or a step of its source, masks anything.
func (p Part) masks(source Extraction) bool {
	for _, table := range source.Tables {
		if slices.ContainsFunc(table.PreCommitPipeline, step.IsMask) {
			return true
		}
	}
	return p.Masking.Any()
}

func (p Part) checkPart(source Extraction, report string) error {
	problems := []error{p.Subset.Validate(), p.Masking.Validate()}
	masks := p.masks(source)
	if masks && report != "" {
		problems = append(problems, errors.New("--report copies the source unmasked, so it cannot go with masks; use --rejects"))
	}
	if !masks && len(p.Masking.Keep) > 0 {
		problems = append(problems, errors.New("--keep needs --mask-all-text or --mask, and does nothing without them"))
	}
	return errors.Join(problems...)
}

// choose returns the options with the part's queries included. Alone, queries are all that is taken.
func (p Part) choose(options schemasync.Options) schemasync.Options {
	if len(options.Include) > 0 || len(p.Subset.Where) == 0 {
		for _, query := range p.Subset.Queries {
			options.Include = append(slices.Clip(options.Include), query.Table)
		}
	}
	return options
}

// subsetOf returns the subset of a source, which the caller closes, or nil if that is all of it.
func (e Extraction) subsetOf(ctx context.Context, source dialect.Source, options schemasync.Options) (dialect.Source, error) {
	p := e.part
	_, isDatabase := source.(dialect.Transactor)
	if len(p.Subset.Where)+len(p.Subset.Queries) == 0 && (p.Subset.Views == nil || !isDatabase) {
		return nil, nil
	}
	filter, err := reconcile.NewFilter(nil, options.Exclude, options.Ignore)
	if err != nil {
		return nil, err
	}
	p.Subset.Excluded = func(table schema.Name) bool { return !filter.HasTable(table) }
	if p.masks(e) {
		p.Subset.Scrub = mask.Scrub
	}
	chosen, err := subset.Open(ctx, source, p.Subset)
	if err != nil {
		return nil, err
	}
	return chosen, nil
}

// viewsFor returns the [subset.Options.Views] of an export: the view that a table's file is named
// after, and those that are included without all that they read, whose definitions would be of no use.
func viewsFor(path string, options schemasync.Options) func(*schema.Schema) []schema.Name {
	name := filepath.Base(spreadsheetdb.Uncompressed(path))
	extension := strings.ToLower(filepath.Ext(name))
	holdsOneTable := slices.ContainsFunc(spreadsheetdb.Formats(), func(f spreadsheetdb.Format) bool {
		return f.InFolder && "."+f.Name == extension
	})
	if extension == ".sql" || !holdsOneTable && len(options.Include) == 0 {
		return nil
	}
	stem := names.Fold(strings.TrimSuffix(name, filepath.Ext(name)))
	return func(stored *schema.Schema) (views []schema.Name) {
		filter, _ := reconcile.NewFilter(options.Include, options.Exclude, nil) // they have been validated
		isLeftOut := func(name schema.Name) bool { return !filter.HasTable(name) }
		for i := range stored.Objects {
			view := &stored.Objects[i]
			isNamed := holdsOneTable && names.Fold(view.ID().Name.String()) == stem
			isIncluded := slices.ContainsFunc(options.Include, func(glob string) bool {
				return names.Fold(glob) == names.Fold(view.ID().Name.String())
			})
			needsRows := view.DependsOn == nil || slices.ContainsFunc(view.DependsOn, isLeftOut)
			if subset.IsView(view) && (isNamed || isIncluded && needsRows) {
				views = append(views, view.ID().Name)
			}
		}
		return views
	}
}
