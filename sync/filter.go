package sync

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// ProgressTable is where a pipeline that commits in parts keeps its position.
// It is never drift, and never pruned.
const ProgressTable = "schemactl_progress"

// filter is --include and --exclude.
type filter struct{ include, exclude []*pattern }

type pattern struct {
	text, glob string
	used       bool
}

// globText lets * match a slash too, and ignores case.
func globText(text string) string { return strings.ReplaceAll(names.Fold(text), "/", "\x00") }

func newFilter(o *Options) (f *filter, err error) {
	compile := func(texts []string, optional bool) (patterns []*pattern) {
		for _, text := range texts {
			if _, bad := path.Match(globText(text), ""); bad != nil {
				err = fmt.Errorf("%q is not a valid pattern", text)
			}
			patterns = append(patterns, &pattern{text: text, glob: globText(text), used: optional})
		}
		return patterns
	}
	f = &filter{compile(o.Include, false), append(compile(o.Exclude, false), compile(o.Ignore, true)...)}
	return f, err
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

// childGlobs are what follows the table's name. Any dot may be the one between.
func (p *pattern) childGlobs(table schema.Name) (globs []string) {
	for at, c := range p.glob {
		if c == '.' && globMatches(p.glob[:at], table.String()) {
			globs = append(globs, p.glob[at+1:])
		}
	}
	return globs
}

func (p *pattern) matchesChild(table schema.Name, child string) bool {
	matched := slices.ContainsFunc(p.childGlobs(table), func(glob string) bool { return globMatches(glob, child) })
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

func (f *filter) isEmpty() bool { return len(f.include)+len(f.exclude) == 0 }

func (f *filter) hasTable(table schema.Name) bool {
	included := anyMatches(f.include, func(p *pattern) bool { return p.matchesTable(table) || p.childGlobs(table) != nil })
	excluded := anyMatches(f.exclude, func(p *pattern) bool { return p.matchesTable(table) })
	return (included || len(f.include) == 0) && !excluded && !dialect.IsMemo(table)
}

func (f *filter) excludesChild(table schema.Name, child string) bool {
	return anyMatches(f.exclude, func(p *pattern) bool { return p.matchesChild(table, child) })
}

func (f *filter) hasChild(table schema.Name, child string) bool {
	included := anyMatches(f.include, func(p *pattern) bool { return p.matchesTable(table) || p.matchesChild(table, child) })
	return !f.excludesChild(table, child) && (included || len(f.include) == 0)
}

// hasColumn takes the primary key along with any other part of a table.
func (f *filter) hasColumn(table *schema.Table, name string) bool {
	return f.hasChild(table.ID(), name) || slices.Contains(table.PrimaryKey, name) && !f.excludesChild(table.ID(), name)
}

func (f *filter) hasObject(object *schema.Object) bool {
	if object.Table == "" {
		return f.hasTable(object.ID().Name)
	}
	table := schema.Name{Namespace: object.Namespace, Name: object.Table}
	return !anyMatches(f.exclude, func(p *pattern) bool { return p.matchesTable(object.ID().Name) }) &&
		f.hasTable(table) && f.hasChild(table, object.Name)
}

// childName is how a pattern names an index or constraint: by its name or,
// without one, as check1, check2 and so on.
func childName(name, kind string, position int) string {
	if name != "" {
		return name
	}
	return fmt.Sprint(kind, position+1)
}

// apply removes from s what the filter leaves out, and what needs that.
func (f *filter) apply(s *schema.Schema) {
	s.Tables = slices.DeleteFunc(s.Tables, func(t schema.Table) bool { return !f.hasTable(t.ID()) })
	if f.isEmpty() {
		return
	}
	for i := range s.Tables {
		f.applyToTable(&s.Tables[i], s.Engine)
	}
	s.Objects = slices.DeleteFunc(s.Objects, func(o schema.Object) bool { return !f.hasObject(&o) })
	s.Unmanaged = slices.DeleteFunc(s.Unmanaged, func(u schema.Unmanaged) bool { return u.Table.Name != "" && !f.hasTable(u.Table) })
}

func (f *filter) applyToTable(t *schema.Table, engine string) {
	gone := slices.DeleteFunc(t.ColumnNames(), func(name string) bool { return f.hasColumn(t, name) })
	t.Columns = slices.DeleteFunc(t.Columns, func(c schema.Column) bool { return slices.Contains(gone, c.Name) })
	if overlaps(t.PrimaryKey, gone) {
		t.SetPrimaryKey(schema.Index{})
		t.Unstated |= schema.PrimaryKey
	}
	t.Indexes = filterParts(f, t, indexes, engine, gone)
	t.ForeignKeys = filterParts(f, t, foreignKeys, engine, gone)
	t.Checks = filterParts(f, t, checks, engine, gone)
}

func filterParts[T any](f *filter, t *schema.Table, kind partKind[T], engine string, gone []string) (kept []T) {
	for i, part := range *kind.of(t) {
		if f.hasChild(t.ID(), childName(*kind.name(&part), kind.noun, i)) && !kind.uses(&part, engine, gone) {
			kept = append(kept, part)
		}
	}
	return kept
}

// unused tells of patterns that matched nothing. For --include that is an error.
func (f *filter) unused() (notes schema.Notes, err error) {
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

func overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func mentionsAny(engine, sql string, columns []string) bool {
	return sql != "" && slices.ContainsFunc(columns, func(name string) bool { return sqltext.Mentions(engine, sql, name) })
}
