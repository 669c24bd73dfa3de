package job

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schemactl/schemactl/location/remote"
)

// glob returns the places that match, in order of their names within each
// pattern. What is no pattern matches itself, whether it exists or not.
func (s *Session) glob(ctx context.Context, patterns []string, stall time.Duration) (places []place, _ error) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		p, err := s.place(pattern, stall)
		matches := []place{p}
		switch {
		case err == nil && p.remote != nil:
			matches, err = globRemote(ctx, *p.remote)
		case err == nil && p.path != "" && strings.ContainsAny(pattern, "*?[") && !exists(p.path):
			matches, err = s.globLocal(pattern)
		}
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if !seen[match.location] {
				seen[match.location], places = true, append(places, match)
			}
		}
	}
	return places, nil
}

// inputFiles is like glob, but with optional it leaves out the named files that
// are not there, and without it some place must match.
func (s *Session) inputFiles(ctx context.Context, patterns []string, stall time.Duration, optional bool) ([]place, error) {
	places, err := s.glob(ctx, patterns, stall)
	if optional {
		places = slices.DeleteFunc(places, func(p place) bool { return !p.listed && p.isMissing(ctx) })
	} else if err == nil && len(places) == 0 {
		err = fmt.Errorf("no file matches %s; set `optional: true` if that may be", s.describe(patterns))
	}
	return places, err
}

// checkPatterns finds the faults that need no look at the files.
func checkPatterns(patterns ...string) error {
	problems := []error{checkRemotes(patterns...)}
	for _, pattern := range patterns {
		if path, _, _ := strings.Cut(pattern, "?"); slices.Contains(strings.Split(path, "/"), "**") {
			problems = append(problems, errors.New("a glob has no **; list a pattern for each depth, such as [in/*.csv, in/*/*.csv]"))
		}
	}
	return errors.Join(problems...)
}

// isLitter reports whether a glob matched a hidden file, an upload under way or
// the lock of an open workbook.
func isLitter(name, pattern string) bool {
	return (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")) && !strings.HasPrefix(pattern, name[:1])
}

func globRemote(ctx context.Context, pattern remote.File) (places []place, _ error) {
	files, err := pattern.Glob(ctx)
	for _, file := range files {
		if !isLitter(file.Name(), pattern.Name()) {
			p := remotePlace(file)
			p.listed = pattern.IsGlob()
			places = append(places, p)
		}
	}
	return places, err
}

func (s *Session) globLocal(pattern string) (places []place, _ error) {
	prefix, folder := "", ""
	if rest, ok := strings.CutPrefix(pattern, "sqlite:"); ok {
		prefix, pattern = "sqlite:", rest
	}
	if !filepath.IsAbs(pattern) {
		folder = s.run.pipeline.Dir
	}
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(folder)
	paths, err := filepath.Glob(filepath.Join(literal, pattern))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		name := path
		if relative, err := filepath.Rel(folder, path); err == nil && folder != "" {
			name = relative
		}
		if !isLitter(filepath.Base(path), filepath.Base(pattern)) {
			places = append(places, place{name: prefix + name, location: prefix + path, path: path})
		}
	}
	return places, nil
}

func (s *Session) describe(patterns []string) string {
	shown := make([]string, len(patterns))
	for i, pattern := range patterns {
		p, _ := s.place(pattern, 0) // it has been parsed before
		shown[i] = p.name
	}
	return strings.Join(shown, " or ")
}
