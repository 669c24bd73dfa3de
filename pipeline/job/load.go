package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Load is the stage that syncs the schema and loads the rows, into each target all
// or nothing unless CommitEvery is set.
type Load struct {
	Extraction
	Target   string   `help:"The location to load into."`
	Targets  []string `help:"Several locations, or globs of files, each loaded on its own."`
	Parallel int      `help:"How many targets are loaded at once; 4 if omitted."`

	Mode        dialect.Mode        `enum:"upsert,append,skip,mirror" help:"For the tables whose steps set none."`
	Keys        map[string][]string `help:"For each table, the columns that its rows are matched on."`
	Rename      map[string]string   `help:"The new name of each table, or table.column, that the target still has."`
	NoSync      bool                `help:"Load into the target's schema as it is."`
	Prune       bool                `help:"Also drop what only the target has."`
	Widen       bool                `help:"Let an inferred source widen a column that its values do not fit."`
	AllowEmpty  bool                `help:"Let a mirror delete every row of a table."`
	Overwrite   bool                `help:"Let an export win over what its database has changed since."`
	CommitEvery int64               `help:"Commit after so many rows, with the position, so that the load can be resumed."`
}

// Validate implements the optional method of a [Stage].
func (l Load) Validate() error {
	options, err := l.options()
	options.Include, options.Exclude = l.Include, l.Exclude
	if l.Schema != "" {
		options.Schema = dialect.Static{}
	}
	problems := []error{err, l.validate(), options.Validate()}
	if (l.Target == "") == (len(l.Targets) == 0) {
		problems = append(problems, errors.New("give either target or targets"))
	}
	if l.Parallel < 0 || l.CommitEvery < 0 {
		problems = append(problems, errors.New("parallel and commit_every cannot be negative"))
	}
	if l.CommitEvery > 0 && l.Mode == dialect.Mirror {
		problems = append(problems, errMirrorInParts)
	}
	return errors.Join(problems...)
}

func (l Load) options() (options schemasync.Options, problems error) {
	options = schemasync.Options{Keys: l.Keys, NoSync: l.NoSync, Prune: l.Prune, Widen: l.Widen, AllowEmpty: l.AllowEmpty, Overwrite: l.Overwrite}
	for _, old := range slices.Sorted(maps.Keys(l.Rename)) {
		rename, err := schemasync.ParseRename(old + "=" + l.Rename[old])
		options.Renames, problems = append(options.Renames, rename), errors.Join(problems, err)
	}
	return options, problems
}

// Run implements [Stage].
func (l Load) Run(ctx context.Context, s *Session) error { return l.run(ctx, s, false) }

func (l Load) run(ctx context.Context, s *Session, dryRun bool) error {
	options, err := l.options()
	if err != nil {
		return err
	}
	targets, err := l.targets(ctx, s)
	if err != nil {
		return err
	}
	options.Mode, options.DryRun = s.run.state.Mode, dryRun
	return l.with(ctx, s, options, func(source dialect.Source, prepared *pipeline.Prepared) error {
		prepared.Options.Mode = cmp.Or(prepared.Options.Mode, l.Mode)
		if err := s.overrideKeys(ctx, prepared); err != nil {
			return err
		}
		if err := prepared.Spool(ctx); err != nil {
			return err
		}
		// A database's snapshot serves one reader at a time, and every target must get the same rows.
		if _, live := source.(dialect.Transactor); live && len(targets) > 1 {
			frozen, err := freezeAll(ctx, prepared)
			if err != nil {
				return err
			}
			defer frozen.close()
			prepared.Source = frozen
		}
		return l.fanOut(ctx, s, prepared, targets)
	})
}

func (l Load) targets(ctx context.Context, s *Session) ([]place, error) {
	if l.Target != "" {
		target, err := s.place(l.Target, 0)
		return []place{target}, cmp.Or(err, l.refuseSame(s, target.location))
	}
	targets, err := s.glob(ctx, l.Targets, 0)
	if err == nil && len(targets) == 0 {
		err = fmt.Errorf("no target matches %s", strings.Join(l.Targets, " or "))
	}
	for _, target := range targets {
		err = cmp.Or(err, l.refuseSame(s, target.location))
	}
	return targets, err
}

// overrideKeys applies the run's keys. Where the pipeline has several loads, each
// takes the keys of the tables that it has.
func (s *Session) overrideKeys(ctx context.Context, prepared *pipeline.Prepared) error {
	if len(s.run.state.Keys) == 0 {
		return nil
	}
	declared, err := cmp.Or(prepared.Options.Schema, prepared.Source).Inspect(ctx)
	if err != nil {
		return err
	}
	loads := slices.DeleteFunc(slices.Clone(s.run.pipeline.Stages), func(e Entry) bool { _, ok := e.Stage.(Load); return !ok })
	keys := map[string][]string{}
	maps.Copy(keys, prepared.Options.Keys)
	for table, key := range s.run.state.Keys {
		same := func(name string) bool { return names.Fold(name) == names.Fold(table) }
		if len(loads) > 1 && !slices.ContainsFunc(declared.Tables, func(t schema.Table) bool { return same(t.ID().String()) }) {
			s.Notef("--key %s does not apply: this load has no such table", table)
			continue
		}
		maps.DeleteFunc(keys, func(name string, _ []string) bool { return same(name) })
		keys[table] = key
	}
	prepared.Options.Keys = keys
	return nil
}
