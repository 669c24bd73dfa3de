package request

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Load syncs the schema and loads the rows, into each target all or nothing unless CommitEvery is set.
type Load struct {
	Extraction
	Part

	// These are the fields of a [Destination], which a struct literal could not name if it were embedded.
	Target  string   `arg:"[TARGET]" flag:"target" group:"targets" help:"The target's <LOCATION>, in place of the last argument."`
	Targets []string `group:"targets" help:"One of several targets: a <LOCATION>, or a glob of files."`
	Fleet

	Options schemasync.Options `options:"load"`
	BadRows
	Logging
	CommitEvery int64 `flag:"-" help:"Commit after so many rows, with the position, so that the load can be resumed."`
}

// Describe implements [Operation].
func (Load) Describe() Description {
	return Description{
		Name: "load", Effect: ChangesTarget,
		Summary: "Sync the schema and load the rows, all or nothing",
		Details: `Load gives the target the source's tables and rows in one transaction. If any row is
bad, all the bad ones are listed with their cells, and the target stays as it was.

TARGET defaults to the source's name with .sqlite. A missing SQLite file or workbook is created.
Several sources, or a glob in quotes, are combined by the names of their tables and columns.

Modes:
  upsert   insert new keys, update changed rows, leave equal rows unwritten
  append   only insert, and fail on a known key
  skip     insert only new keys
  mirror   upsert, then delete the rows that the source lacks
  replace  put the source's rows in the place of all the stored ones`,
		Examples: []string{
			"shop.xlsx",
			"shop.xlsx postgres://app@localhost/shop --dry-run",
			"prices.csv shop.sqlite --key prices=sku --mode mirror",
			"'in/*.csv' shop.sqlite --sheet orders --source-column file",
			"shop.sqlite env:DATABASE_URL",
		},
	}
}

// Where implements [Targeted].
func (l Load) Where() Destination { return Destination{l.Target, l.Targets, l.Fleet} }

// Complete gives a command with no target its default one.
func (l *Load) Complete() (err error) {
	if files, ok := l.Source.(Files); ok && l.Target == "" && !l.Where().ListsTargets() {
		l.Target, err = location.DefaultTarget(files.Path[0])
	}
	return err
}

// Validate implements [Operation].
func (l Load) Validate() error {
	problems := []error{l.Extraction.check(l.Options), l.Where().check(), l.BadRows.check(), l.CheckMode(l.Options.Mode)}
	problems = append(problems, l.checkPart(l.Extraction, l.Report))
	problems = append(problems, l.Logging.check(l.Where()))
	if l.Changes != "" && l.CommitEvery > 0 {
		problems = append(problems, errors.New("--changes is complete before one commit, so it cannot go with commit_every"))
	}
	if l.CommitEvery < 0 {
		problems = append(problems, errors.New("commit_every cannot be negative"))
	}
	if l.Rejects+l.Report != "" && l.Where().IsSeveral() {
		problems = append(problems, errors.New("--rejects and --report are about one target, so they cannot go with several"))
	}
	if l.Rejects != "" && l.CommitEvery > 0 {
		problems = append(problems, errors.New("--rejects is saved after the last commit, so it cannot go with commit_every"))
	}
	return errors.Join(problems...)
}

// CheckMode refuses a mode that the load's other settings rule out.
func (l Load) CheckMode(mode dialect.Mode) error {
	if l.CommitEvery > 0 && deletesRows(mode) {
		return errMirrorInParts
	}
	return nil
}

// Run implements [Operation].
func (l Load) Run(ctx context.Context, s *Session) error {
	ctx = dialect.WithJobs(ctx, l.Options.Jobs)
	targets, err := l.Where().resolveApart(ctx, s, l.Extraction)
	if err != nil {
		return err
	}
	if err := l.checkFiles(ctx, s, l.Extraction, targets); err != nil {
		return err
	}
	l.part = l.Part
	options := l.choose(l.Options)
	if s.inPipeline() {
		options.Mode = s.Stage.Mode // a stage's own mode yields to those of its steps
	}
	return l.withRows(ctx, s, options, func(source dialect.Source, prepared *pipeline.Prepared) error {
		prepared.Options.Mode = cmp.Or(prepared.Options.Mode, l.Options.Mode)
		if err := s.overrideKeys(ctx, prepared); err != nil {
			return err
		}
		if err := prepared.Spool(ctx); err != nil {
			return err
		}
		free, err := shareAmong(ctx, targets, prepared, true)
		if err != nil {
			return err
		}
		defer free()
		if l.Options.DryRun {
			s.unread(func(string) bool { return true })
		}
		return l.Where().changeEach(ctx, s, targets, prepared.Options,
			func(target location.Target, outcome TargetResult, options schemasync.Options) (*schemasync.Result, error) {
				return l.keep(ctx, s, source, options, func(options schemasync.Options) (*schemasync.Result, error) {
					if l.CommitEvery > 0 && !options.DryRun {
						return loadInParts(ctx, s, prepared.Source, target, options, l.CommitEvery)
					}
					var result *schemasync.Result
					err := l.logged(s, l.Extraction, targets, options, func(options schemasync.Options) (err error) {
						result, err = loadOnce(ctx, s, prepared.Source, target, outcome, options)
						return err
					})
					return result, err
				})
			})
	})
}

// overrideKeys applies the run's keys. Where the pipeline has several loads, each
// takes the keys of the tables that it has.
func (s *Session) overrideKeys(ctx context.Context, prepared *pipeline.Prepared) error {
	if len(s.Stage.Keys) == 0 {
		return nil
	}
	declared, err := cmp.Or(prepared.Options.Schema, prepared.Source).Inspect(ctx)
	if err != nil {
		return err
	}
	keys := map[string][]string{}
	maps.Copy(keys, prepared.Options.Keys)
	for table, key := range s.Stage.Keys {
		same := func(name string) bool { return names.Fold(name) == names.Fold(table) }
		if s.Stage.OtherLoads && !slices.ContainsFunc(declared.Tables, func(t schema.Table) bool { return same(t.ID().String()) }) {
			s.Notef("--key %s does not apply: this load has no such table", table)
			continue
		}
		maps.DeleteFunc(keys, func(name string, _ []string) bool { return same(name) })
		keys[table] = key
	}
	prepared.Options.Keys = keys
	return nil
}
