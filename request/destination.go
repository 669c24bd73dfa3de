package request

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/location"
)

// Destination is the target of a request, or several, each of which is worked on by itself.
type Destination struct {
	Target  string   `arg:"TARGET" flag:"target" group:"targets" help:"The target's <LOCATION>, in place of the last argument."`
	Targets []string `group:"targets" help:"One of several targets: a <LOCATION>, or a glob of files."`
	Fleet
}

// Fleet says where else targets come from, and how several are worked through.
type Fleet struct {
	TargetsFrom string `group:"targets" help:"Take the targets from the lines of the file at this <LOCATION>."`

	TargetsQuery string `group:"targets" needs:"targets_from" help:"That location is a database, and this <SQL> gives the targets."`

	TargetTemplate string `group:"targets" needs:"targets_from" help:"Those are names, each to stand for {} in this <LOCATION>."`

	Schemas []string `group:"targets" help:"The targets are those schemas of the PostgreSQL target that match this <GLOB>."`

	Parallel int `group:"targets" help:"Work on <N> targets at once; 4 if omitted."`

	Waves []Wave `flag:"wave" group:"targets" help:"The <SIZE> of the next wave, such as 1 or 10%; the rest are the last one."`

	AskBetweenWaves bool `group:"targets" needs:"waves" help:"Ask before each wave but the first."`

	MaxFailures *int `group:"targets" help:"Start no more targets once over <N> have failed; 0 with waves, or else no limit."`
}

// Targeted is a request that has targets.
type Targeted interface{ Where() Destination }

// Where implements [Targeted].
func (d Destination) Where() Destination { return d }

// ListsTargets reports whether the targets are given by other means than Target.
func (d Destination) ListsTargets() bool { return len(d.Targets) > 0 || d.TargetsFrom != "" }

// IsSeveral reports whether there may be more than one target.
func (d Destination) IsSeveral() bool { return d.ListsTargets() || len(d.Schemas) > 0 }

func (d Destination) check() error {
	var problems []error
	refuse := func(condition bool, message string) {
		if condition {
			problems = append(problems, errors.New(message))
		}
	}
	refuse((d.Target == "") != d.ListsTargets(), "give either --target, or --targets or --targets-from")
	refuse(d.Parallel < 0 || d.MaxFailures != nil && *d.MaxFailures < 0, "--parallel and --max-failures cannot be negative")
	refuse(!d.IsSeveral() && (len(d.Waves) > 0 || d.MaxFailures != nil), "--wave and --max-failures are for several targets")
	refuse(d.TargetTemplate != "" && !location.InEnvironment(d.TargetTemplate) && !strings.Contains(d.TargetTemplate, "{}"),
		"--target-template needs {} where each name goes")
	return errors.Join(problems...)
}

// CheckTargets refuses the targets that are plainly none. A name with no extension
// may be a folder that an earlier stage makes.
func CheckTargets(targets []string, dir string) error {
	var problems []error
	for _, target := range targets {
		extension := filepath.Ext(target)
		if strings.Contains(target, "://") || extension != "" && !strings.ContainsAny(extension, "*?]") {
			p, err := location.Parse(target, dir, location.Options{})
			if err == nil {
				err = p.CheckTarget()
			}
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// List returns the targets, in the order in which they are worked on. None is there twice.
func (d Destination) List(ctx context.Context, s *Session) (targets []location.Place, err error) {
	if s.Stage.Target != nil {
		return []location.Place{*s.Stage.Target}, nil
	}
	if d.Target != "" {
		targets = make([]location.Place, 1)
		targets[0], err = s.Parse(d.Target, location.Options{})
	} else {
		targets, err = d.listed(ctx, s)
	}
	if err != nil || len(d.Schemas) == 0 {
		return targets, err
	}
	var tenants []location.Place
	for _, database := range targets {
		own, err := database.Tenants(ctx, d.Schemas)
		if err != nil {
			return nil, err
		}
		tenants = append(tenants, own...)
	}
	if len(tenants) == 0 {
		return nil, fmt.Errorf("no schema matches %s", strings.Join(d.Schemas, " or "))
	}
	return tenants, nil
}

func (d Destination) listed(ctx context.Context, s *Session) ([]location.Place, error) {
	targets, err := s.Glob(ctx, d.Targets, location.Options{})
	if err == nil && d.TargetsFrom != "" {
		var more []location.Place
		if more, err = d.readList(ctx, s); err != nil {
			return nil, fmt.Errorf("--targets-from: %w", err)
		}
		targets = location.Distinct(append(targets, more...))
	}
	if err == nil && len(targets) == 0 {
		err = fmt.Errorf("no target matches %s", strings.Join(d.Targets, " or "))
	}
	return targets, err
}

func (d Destination) readList(ctx context.Context, s *Session) ([]location.Place, error) {
	list, err := s.Parse(d.TargetsFrom, location.Options{})
	if err != nil {
		return nil, err
	}
	var entries []string
	if d.TargetsQuery != "" {
		entries, err = list.Query(ctx, d.TargetsQuery)
	} else {
		entries, err = readLines(ctx, list)
	}
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s lists no target", list)
	}
	s.uses(d.TargetTemplate)
	targets := make([]location.Place, len(entries))
	for i, entry := range entries {
		if targets[i], err = d.listedTarget(s, entry); err != nil {
			return nil, fmt.Errorf("%s: target %d: %w", list, i+1, err)
		}
	}
	return targets, nil
}

// listedTarget refuses what cannot be a target now, before any other has been changed.
func (d Destination) listedTarget(s *Session, entry string) (location.Place, error) {
	var p location.Place
	var err error
	if d.TargetTemplate != "" {
		p, err = location.ParseTemplate(d.TargetTemplate, entry, s.Dir)
	} else {
		p, err = location.Parse(entry, s.Dir, location.Options{})
	}
	if err != nil {
		return p, err
	}
	return p, p.CheckTarget()
}

// readLines leaves out blank lines, and those that begin with #.
func readLines(ctx context.Context, file location.Place) ([]string, error) {
	if file.Dialect() != "" {
		return nil, fmt.Errorf("%s is a database; say how it lists the targets with --targets-query", file)
	}
	var text strings.Builder
	if err := file.CopyTo(ctx, &text); err != nil {
		return nil, err
	}
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text.String(), "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// resolve returns the targets, and tells the session what its source is headed for.
func (d Destination) resolve(ctx context.Context, s *Session) ([]location.Place, error) {
	targets, err := d.List(ctx, s)
	s.forServer = slices.ContainsFunc(targets, location.Place.IsServer)
	s.severalTargets = d.IsSeveral()
	if s.forServer {
		s.otherDialect = location.CommonDialect(targets)
	}
	return targets, err
}

// resolveApart is resolve for a request that writes to its targets, which therefore cannot be its source.
func (d Destination) resolveApart(ctx context.Context, s *Session, source Extraction) ([]location.Place, error) {
	targets, err := d.resolve(ctx, s)
	sources := source.places(s)
	for _, target := range targets {
		if slices.ContainsFunc(sources, func(p location.Place) bool { return p.Covers(target) }) {
			return nil, errors.New("the source and the target are the same")
		}
	}
	return targets, err
}
