package sqlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
)

// listFolder finds the files to run, and their order.
func (s *Script) listFolder() error {
	s.order = byNeed
	if err := s.openRoot(); err != nil {
		return err
	}
	var all, programs []string
	err := walk(s.root.FS(), func(name string) error {
		if IsFile(name) {
			all = append(all, name)
		} else if strings.HasSuffix(name, ".go") && versionOf(name) != nil && !strings.HasSuffix(name, "_test.go") {
			programs = append(programs, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	included, marked, err := s.survey(all)
	if err != nil {
		return err
	}
	s.paths = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return included[name] })
	if len(s.paths) == 0 && len(all) > 0 {
		return errors.New("every file of SQL here is included by another, in a cycle")
	}
	unnumbered := func(name string) bool { return versionOf(name) == nil }
	switch at := slices.IndexFunc(marked, unnumbered); {
	case at >= 0:
		return fmt.Errorf("%s is a migration, but has no version or is in a folder further down; name the folder that holds the migrations",
			marked[at])
	case len(marked) == 0 && slices.ContainsFunc(s.paths, unnumbered):
		return nil
	case len(programs) > 0:
		return fmt.Errorf("%s is a migration in Go, which cannot be run; apply the migrations to a database, and name that", programs[0])
	default:
		return s.orderMigrations(len(marked) > 0)
	}
}

// survey returns the files that others include, and those that are marked as the migrations of some tool.
func (s *Script) survey(all []string) (included map[string]bool, marked []string, err error) {
	included = map[string]bool{}
	for _, name := range all {
		base := path.Base(name)
		isMarked := flywayName.MatchString(base) || isStep(base, "up")
		err := s.eachLine(name, func(line []byte) {
			line = bytes.TrimLeft(line, " \t\ufeff")
			if bytes.HasPrefix(line, []byte("--")) {
				isMarked = isMarked || directionOf(string(line)) == "up"
			} else if other, ok := includedBy(name, string(line[:min(len(line), longestInclude)])); ok {
				included[other] = true
			}
		})
		if err != nil {
			return nil, nil, err
		}
		if isMarked {
			marked = append(marked, name)
		}
	}
	return included, marked, nil
}

var (
	flywayName = regexp.MustCompile(`^V(\d+(?:[._]\d+)*)(?:__|\.sql)`)
	// numberedName starts a file, or a folder for one migration, at the top.
	numberedName = regexp.MustCompile(`^(\d+(?:-\d+)*)(?:[_.-][^/]*$|[^/]*/(?:up|down|migration)\.sql$)`)
	// dashedTime is Diesel's other way to write a version such as 20310304100000.
	dashedTime = regexp.MustCompile(`^(\d{4})-(\d\d)-(\d\d)-(\d{6})`)
	stepMark   = regexp.MustCompile(`(?i)^\s*--\s*(?:\+goose\s+|\+migrate\s+|migrate:)(up|down)\b`)
)

// versionOf returns the numbers of a migration's version, without their leading zeros, or nil.
func versionOf(name string) (version []string) {
	found := flywayName.FindStringSubmatch(path.Base(name))
	if found == nil {
		found = numberedName.FindStringSubmatch(name)
	}
	if found == nil {
		return nil
	}
	numbers := dashedTime.ReplaceAllString(found[1], "$1$2$3$4")
	for number := range strings.FieldsFuncSeq(numbers, func(r rune) bool { return r < '0' || r > '9' }) {
		version = append(version, strings.TrimLeft(number, "0"))
	}
	return version
}

func compareVersions(a, b []string) int {
	return slices.CompareFunc(a, b, func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
}

// isStep reports whether a file holds only the step of a migration in one direction.
func isStep(base, direction string) bool {
	return strings.HasSuffix("."+strings.TrimSuffix(base, ".gz"), "."+direction+".sql")
}

// orderMigrations leaves out what the tools do: the down steps, and files with no version. Flyway's repeatable ones come last.
func (s *Script) orderMigrations(forTool bool) error {
	s.order = byVersion
	var numbered, repeatable []string
	versions := map[string][]string{}
	for _, name := range s.paths {
		versions[name] = versionOf(name)
		switch base := path.Base(name); {
		case strings.HasPrefix(base, "R__"):
			repeatable = append(repeatable, name)
		case versions[name] != nil && !isStep(base, "down"):
			numbered = append(numbered, name)
		}
	}
	slices.SortStableFunc(numbered, func(a, b string) int { return compareVersions(versions[a], versions[b]) })
	for i := 1; i < len(numbered) && forTool; i++ {
		if slices.Equal(versions[numbered[i-1]], versions[numbered[i]]) {
			return fmt.Errorf("%s and %s have the same version", numbered[i-1], numbered[i])
		}
	}
	slices.SortStableFunc(repeatable, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	s.paths = slices.Concat(numbered, repeatable)
	return nil
}

// directionOf returns "up" or "down" for the comment that starts such a step, and otherwise nothing.
func directionOf(line string) string {
	if found := stepMark.FindStringSubmatch(strings.TrimPrefix(line, "\ufeff")); found != nil {
		return strings.ToLower(found[1])
	}
	return ""
}

// upStep returns a migration with the lines of its down step left empty, so that the others keep their numbers.
func upStep(file io.ReadCloser) (io.ReadCloser, error) {
	text, err := io.ReadAll(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	var up strings.Builder
	direction := "up"
	for line := range strings.Lines(string(text)) {
		direction = cmp.Or(directionOf(line), direction)
		if direction == "down" {
			line = "\n"
		}
		up.WriteString(line)
	}
	return io.NopCloser(strings.NewReader(up.String())), nil
}

const longestInclude = 1000

// includedBy returns the file that a line of another includes, as a path in the folder. \ir is relative to the file that has it, and
// the others to the folder.
func includedBy(file, line string) (included string, ok bool) {
	command, name, _ := strings.Cut(strings.TrimSpace(line), " ")
	name = strings.Trim(name, " \t'\";")
	switch command {
	case `\ir`, `\include_relative`:
		if !path.IsAbs(name) {
			name = path.Join(path.Dir(file), name)
		}
	case `\i`, `\include`, ".read":
	default:
		return "", false
	}
	return path.Clean(name), true
}
