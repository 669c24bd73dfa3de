package location

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Glob returns the places that match, in order of their names within each
// pattern. What is no pattern matches itself, whether it exists or not.
func Glob(ctx context.Context, patterns []string, dir string, options Options) ([]Place, error) {
	var places []Place
	for _, pattern := range patterns {
		p, err := Parse(pattern, dir, options)
		matches := []Place{p}
		switch {
		case err != nil:
		case p.Remote != nil:
			matches, err = p.globRemote(ctx)
		case p.isPattern():
			matches, err = p.globLocal(dir)
		}
		if err != nil {
			return nil, err
		}
		places = append(places, matches...)
	}
	return Distinct(places), nil
}

// Distinct leaves out each place that is written as an earlier one.
func Distinct(places []Place) []Place {
	seen := map[string]bool{}
	return slices.DeleteFunc(places, func(p Place) bool {
		address := p.address
		if p.Path != "" {
			address = filepath.Clean(p.Path)
		}
		repeated := seen[address]
		seen[address] = true
		return repeated
	})
}

// Check finds the faults of locations or patterns that need no look at the files or the environment.
func Check(patterns ...string) error {
	var problems []error
	for _, pattern := range patterns {
		if pattern == "" || InEnvironment(pattern) {
			continue
		}
		_, err := Parse(pattern, "", Options{})
		problems = append(problems, err)
		if path, _, _ := strings.Cut(pattern, "?"); slices.Contains(strings.Split(path, "/"), "**") {
			problems = append(problems, errors.New("a glob has no **; list a pattern for each depth, such as [in/*.csv, in/*/*.csv]"))
		}
	}
	return errors.Join(problems...)
}

func (p Place) isPattern() bool {
	return p.Path != "" && strings.ContainsAny(p.Name, "*?[") && !exists(p.Path)
}

// isLitter reports whether a glob matched a hidden file, an upload under way or
// the lock of an open workbook.
func isLitter(name, pattern string) bool {
	return (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")) && !strings.HasPrefix(pattern, name[:1])
}

func (p Place) globRemote(ctx context.Context) ([]Place, error) {
	files, err := p.Remote.Glob(ctx)
	var places []Place
	for _, file := range files {
		if !isLitter(file.Name(), p.Remote.Name()) {
			match := AtRemote(file)
			match.listed = p.Remote.IsGlob()
			places = append(places, match)
		}
	}
	return places, err
}

func (p Place) globLocal(dir string) ([]Place, error) {
	pattern := p.FileName()
	prefix := strings.TrimSuffix(p.Name, pattern)
	if filepath.IsAbs(pattern) {
		dir = ""
	}
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(dir)
	paths, err := filepath.Glob(filepath.Join(literal, pattern))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	var places []Place
	for _, path := range slices.Sorted(slices.Values(paths)) {
		name := path
		if relative, err := filepath.Rel(dir, path); err == nil && dir != "" {
			name = relative
		}
		if !isLitter(filepath.Base(path), filepath.Base(pattern)) {
			places = append(places, Place{Name: prefix + name, Path: path, address: path, sqlite: p.sqlite})
		}
	}
	return places, nil
}

// Covers reports whether another place is this one, or a file that this one's glob matches.
func (p Place) Covers(other Place) bool {
	if !p.isPattern() || other.Path == "" {
		return p.Same(other)
	}
	pattern, _ := filepath.Abs(p.Path) // without a working folder, nothing relative can be opened either
	path, _ := filepath.Abs(other.Path)
	matches, _ := filepath.Match(pattern, path) // Glob reports a bad pattern
	return matches && !isLitter(filepath.Base(path), filepath.Base(pattern))
}
