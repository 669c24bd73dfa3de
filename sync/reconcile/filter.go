package reconcile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

const (
	// ProgressTable is where a pipeline that commits in parts keeps its position.
	ProgressTable = "schemactl_progress"
	// MaskedTable says which databases the masked rows of this one came from.
	MaskedTable = "schemactl_masked"
)

// IsBookkeeping reports whether a table is one of those, which are never drift and never pruned.
func IsBookkeeping(table string) bool { return table == ProgressTable || table == MaskedTable }

// Filter is --include and --exclude. It remembers which patterns have matched,
// so it serves one run. A nil one selects everything.
type Filter struct{ include, exclude []*pattern }

type pattern struct {
	text, glob string
	used       bool
}

// globText lets * match a slash too, and ignores case.
func globText(text string) string { return strings.ReplaceAll(names.Fold(text), "/", "\x00") }

func newPattern(text string) (*pattern, error) {
	if _, err := path.Match(globText(text), ""); err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern", text)
	}
	return &pattern{text: text, glob: globText(text)}, nil
}

// NewFilter compiles the globs. Those to ignore exclude too, and need match nothing.
func NewFilter(include, exclude, ignore []string) (*Filter, error) {
	var all []*pattern
	for i, text := range slices.Concat(include, exclude, ignore) {
		p, err := newPattern(text)
		if err != nil {
			return nil, err
		}
		p.used = i >= len(include)+len(exclude)
		all = append(all, p)
	}
	if all == nil {
		return nil, nil
	}
	return &Filter{include: all[:len(include)], exclude: all[len(include):]}, nil
}

// Include adds a table to those that are included, if only some are.
func (f *Filter) Include(table string) {
	if f != nil && len(f.include) > 0 {
		f.include = append(slices.Clip(f.include), &pattern{text: table, glob: globText(table), used: true})
	}
}

func globMatches(glob, name string) bool {
	matched, _ := path.Match(glob, globText(name))
	return matched || glob == globText(name)
}

func (p *pattern) matchesTable(table schema.Name) bool {
	matched := globMatches(p.glob, table.String())
	p.used = p.used || matched
	return matched
}

// partGlobs are what follows the table's name. Any dot may be the one between.
func (p *pattern) partGlobs(table schema.Name) (globs []string) {
	for at, c := range p.glob {
		if c == '.' && globMatches(p.glob[:at], table.String()) {
			globs = append(globs, p.glob[at+1:])
		}
	}
	return globs
}

func (p *pattern) matchesPart(table schema.Name, part string) bool {
	matched := slices.ContainsFunc(p.partGlobs(table), func(glob string) bool { return globMatches(glob, part) })
	p.used = p.used || matched
	return matched
}

// anyMatches tries every pattern, so that each one that matches is marked used.
func anyMatches(patterns []*pattern, matches func(*pattern) bool) (matched bool) {
	for _, p := range patterns {
		matched = matches(p) || matched
	}
	return matched
}

// HasTable reports whether a table, or some part of it, is selected.
func (f *Filter) HasTable(table schema.Name) bool {
	if f == nil || dialect.IsMemo(table) {
		return !dialect.IsMemo(table)
	}
	included := anyMatches(f.include, func(p *pattern) bool { return p.matchesTable(table) || p.partGlobs(table) != nil })
	excluded := anyMatches(f.exclude, func(p *pattern) bool { return p.matchesTable(table) })
	return (included || len(f.include) == 0) && !excluded
}

func (f *Filter) excludesPart(table schema.Name, part string) bool {
	return f != nil && anyMatches(f.exclude, func(p *pattern) bool { return p.matchesPart(table, part) })
}

func (f *Filter) hasPart(table schema.Name, part string) bool {
	if f == nil {
		return true
	}
	included := anyMatches(f.include, func(p *pattern) bool { return p.matchesTable(table) || p.matchesPart(table, part) })
	return !f.excludesPart(table, part) && (included || len(f.include) == 0)
}

// HasColumn reports whether a column is selected. The primary key comes along
// with any other part of its table.
func (f *Filter) HasColumn(table *schema.Table, name string) bool {
	return f.hasPart(table.ID(), name) || slices.Contains(table.PrimaryKey, name) && !f.excludesPart(table.ID(), name)
}

// HasObject reports whether an object is selected.
func (f *Filter) HasObject(object *schema.Object) bool {
	on := object.GrantedOn()
	if object.IsPrivilege() && f != nil {
		return on.Name == "" && len(f.include) == 0 || on.Name != "" && f.HasTable(on)
	}
	if object.Table == "" || f == nil {
		return f.HasTable(object.ID().Name)
	}
	table := schema.Name{Namespace: object.Namespace, Name: object.Table}
	return !anyMatches(f.exclude, func(p *pattern) bool { return p.matchesTable(object.ID().Name) }) &&
		f.HasTable(table) && f.hasPart(table, object.Name)
}

// HasUnmanaged reports whether something unmanaged is selected. One of no table
// is, unless only some tables are included.
func (f *Filter) HasUnmanaged(unmanaged schema.Unmanaged) bool {
	if unmanaged.Table.Name == "" {
		return f == nil || len(f.include) == 0
	}
	return f.HasTable(unmanaged.Table)
}

// Unused tells of the patterns that have matched nothing. For --include that is an error.
func (f *Filter) Unused() (notes schema.Notes, err error) {
	if f == nil {
		return nil, nil
	}
	for _, p := range f.include {
		if !p.used {
			return nil, fmt.Errorf("--include %s matches nothing", p.text)
		}
	}
	for _, p := range f.exclude {
		if !p.used {
			notes = append(notes, schema.UnusedOption.Note("--exclude %s matches nothing", p.text))
		}
	}
	return notes, nil
}

// ColumnGlob compiles a glob over `table.column`.
func ColumnGlob(glob string) (matches func(table schema.Name, column string) bool, _ error) {
	p, err := newPattern(glob)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(glob, ".") {
		return nil, fmt.Errorf("it needs a table and a column, as in %q", "*."+glob)
	}
	return p.matchesPart, nil
}

// ExactGlob returns the glob for one column.
func ExactGlob(column Part) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(column.Table.String() + "." + column.Name)
}
