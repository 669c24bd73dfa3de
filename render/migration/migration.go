// Package migration writes a plan as the next up and down files in a folder of
// versioned migrations, for goose or golang-migrate.
package migration

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	schemasync "github.com/schemactl/schemactl/sync"
)

// The styles, named after the tools that run them.
const (
	Goose         = "goose"
	GolangMigrate = "golang-migrate"
)

// Options say how the files are written.
type Options struct {
	// Style is [Goose], the default, or [GolangMigrate].
	Style string
	// Name follows the version in a file's name. The default is from the changes.
	Name string
}

// Prepare returns the options for a diff whose plan goes to [Write]. It plans the
// way down too, and leaves out the table in which the tool keeps its history.
func (o Options) Prepare(diff schemasync.Options) schemasync.Options {
	history := "goose_db_version"
	if o.Style == GolangMigrate {
		history = "schema_migrations"
	}
	diff.Reversible = true
	diff.Ignore = append(slices.Clip(diff.Ignore), history)
	return diff
}

// file is what follows the version and the name, and the contents. An online change may need several versions, and
// later counts those before this file's.
type file struct {
	suffix, text string
	later        int
}

// Write adds the files for a plan that was made with [Options.Prepare], and
// returns their paths. For a plan with no changes it writes none.
func Write(dir string, plan *schemasync.Plan, options Options) (paths []string, err error) {
	if len(plan.Changes) == 0 {
		return nil, nil
	}
	files, err := compose(plan, cmp.Or(options.Style, Goose))
	if err != nil {
		return nil, err
	}
	existing, err := readVersions(dir)
	if err != nil {
		return nil, err
	}
	if err := refuseRepeat(dir, existing, files); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	now := time.Now()
	name := slug(cmp.Or(options.Name, title(plan)))
	for _, f := range files {
		path := filepath.Join(dir, nextVersion(existing, now, f.later)+"_"+name+f.suffix)
		if err := create(path, f.text); err != nil {
			for _, written := range paths {
				err = errors.Join(err, os.Remove(written))
			}
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func compose(plan *schemasync.Plan, style string) ([]file, error) {
	if plan.Down == nil {
		return nil, errors.New("the plan has no way down")
	}
	write, ok := map[string]func(up, down direction) ([]file, error){Goose: gooseFiles, GolangMigrate: migrateFiles}[style]
	if !ok {
		return nil, fmt.Errorf("unknown style %q: the styles are %s and %s", style, Goose, GolangMigrate)
	}
	up, down, err := directions(plan)
	if err != nil {
		return nil, err
	}
	return write(up, down)
}

func create(path, text string) error {
	f, err := atomicfile.Create(path, false)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write([]byte(text)); err != nil {
		return err
	}
	return f.Commit()
}

// version is a migration file that exists.
type version struct {
	number       uint64
	digits, name string
}

// readVersions lists the migrations, the newest last. goose also runs Go files.
func readVersions(dir string) (versions []version, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), "_")
		if number, err := strconv.ParseUint(digits, 10, 64); err == nil {
			versions = append(versions, version{number, digits, entry.Name()})
		}
	}
	slices.SortStableFunc(versions, func(a, b version) int { return cmp.Compare(a.number, b.number) })
	return versions, nil
}

// refuseRepeat catches a second diff against a target that the first one's files
// have not reached yet.
func refuseRepeat(dir string, versions []version, files []file) error {
	numbers := slices.Compact(spell.Each(versions, func(v version) uint64 { return v.number }))
	first := len(numbers) - 1 - files[len(files)-1].later
	for _, v := range versions {
		if first < 0 || v.number != numbers[first] {
			continue
		}
		path := filepath.Join(dir, v.name)
		if written, err := os.ReadFile(path); err == nil && string(written) == files[0].text {
			return fmt.Errorf("%s already makes these changes; apply it to the target first", path)
		}
	}
	return nil
}

// nextVersion counts on as the folder does: by one, or by the clock.
func nextVersion(versions []version, now time.Time, later int) string {
	if len(versions) == 0 {
		return fmt.Sprintf("%05d", 1+later)
	}
	const stamp = "20060102150405"
	last := versions[len(versions)-1]
	if written, err := time.Parse(stamp, last.digits); err == nil {
		seconds := max(now.Unix(), written.Unix()+1) + int64(later)
		return time.Unix(seconds, 0).UTC().Format(stamp)
	}
	return fmt.Sprintf("%0*d", len(last.digits), last.number+1+uint64(later))
}

func title(plan *schemasync.Plan) string {
	first := plan.Changes[0]
	if len(plan.Changes) == 1 {
		what, _, _ := strings.Cut(first.String(), ":")
		return what
	}
	for _, change := range plan.Changes {
		if change.Subject() != first.Subject() {
			return "sync"
		}
	}
	return "change " + first.Subject().String()
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func slug(name string) string {
	name = notInNames.ReplaceAllString(strings.ToLower(name), "_")
	return cmp.Or(strings.Trim(name[:min(len(name), 60)], "_"), "sync")
}
