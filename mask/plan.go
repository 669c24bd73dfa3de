package mask

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// plan says how each column of a source is masked.
type plan struct {
	own     *schema.Schema
	lexicon *sqltext.Lexicon
	// tables has the virtual ones too, and columns has the columns of them all.
	tables  []*schema.Table
	columns []*column
	byTable map[*schema.Table][]*column
}

type column struct {
	*schema.Column
	table *schema.Table
	// parents and children are the columns that this one refers to, and that refer to it.
	parents, children []*column
	// rule and kept are what the options say of this very column.
	rule Rule
	kept bool
	// group is nil if the column is not masked.
	group *group
}

func (c *column) String() string { return c.table.ID().String() + "." + c.Name }

// group is columns whose equal values must get equal masks. Its first member is one that the others refer to.
type group struct {
	rule    Rule
	members []*column
	// implied is set if no option names the columns, and they are masked for being text.
	implied bool
	// fault says why the rule cannot serve.
	fault error
	// maskers holds one for each set of bounds that the targets have had.
	maskers map[string]*masker
}

func newPlan(own *schema.Schema, shapes []schema.Table, options Options) (*plan, error) {
	p := &plan{own: own, lexicon: sqltext.For(own.Engine), byTable: map[*schema.Table][]*column{}}
	for _, tables := range [][]schema.Table{own.Tables, shapes} {
		for i := range tables {
			p.add(&tables[i])
		}
	}
	p.link()
	if err := p.match(options); err != nil {
		return nil, err
	}
	p.passToHeirs()
	for _, c := range p.columns {
		if c.rule == Null && c.Generated == "" {
			p.blank(c, false)
		}
	}
	var problems []error
	seen := map[*column]bool{}
	for _, c := range p.columns {
		if !seen[c] && c.Generated == "" {
			problems = append(problems, p.decide(linkedTo(c, seen), options.AllText))
		}
	}
	return p, errors.Join(append(problems, p.followGenerated())...)
}

func (p *plan) add(table *schema.Table) {
	p.tables = append(p.tables, table)
	for i := range table.Columns {
		c := &column{Column: &table.Columns[i], table: table}
		p.columns = append(p.columns, c)
		p.byTable[table] = append(p.byTable[table], c)
	}
}

// table finds one by its name as a sheet's is matched, or returns nil.
func (p *plan) table(name schema.Name) *schema.Table {
	if found := names.Find(p.tables, name.String(), func(t *schema.Table) string { return t.ID().String() }); found != nil {
		return *found
	}
	return nil
}

func (p *plan) columnOf(table *schema.Table, name string) *column {
	if found := names.Find(p.byTable[table], name, func(c *column) string { return c.Name }); found != nil {
		return *found
	}
	return nil
}

func (p *plan) find(table schema.Name, name string) *column { return p.columnOf(p.table(table), name) }

func (p *plan) link() {
	tables := p.own.TablesByName()
	for _, table := range p.tables {
		for _, key := range table.ForeignKeys {
			for i := range min(len(key.Columns), len(key.ParentColumns)) {
				child, parent := p.columnOf(table, key.Columns[i]), p.columnOf(tables[key.Parent], key.ParentColumns[i])
				if child != nil && parent != nil && child != parent {
					child.parents = append(child.parents, parent)
					parent.children = append(parent.children, child)
				}
			}
		}
	}
}

// globText lets * match a slash too, and ignores case.
func globText(text string) string { return strings.ReplaceAll(names.Fold(text), "/", "\x00") }

func checkGlob(glob string) error {
	if _, err := path.Match(globText(glob), ""); err != nil {
		return errors.New("it is not a valid pattern")
	}
	return nil
}

func matches(glob, name string) bool {
	matched, _ := path.Match(globText(glob), globText(name))
	return matched || globText(glob) == globText(name)
}

// match gives each column what the options say of it.
func (p *plan) match(options Options) error {
	var problems []error
	each := func(flag, glob string, do func(*column)) {
		matched := false
		for _, c := range p.columns {
			if matches(glob, c.String()) || flag == "--keep" && matches(glob, c.table.ID().String()) {
				matched = true
				do(c)
			}
		}
		if !matched {
			problems = append(problems, fmt.Errorf("%s %s matches no table.column%s", flag, glob, p.hint(glob)))
		}
	}
	for _, m := range options.Masks {
		each("--mask", m.Glob, func(c *column) { c.rule = cmp.Or(m.Rule, Null) })
	}
	for _, glob := range options.Keep {
		each("--keep", glob, func(c *column) { c.kept = true })
	}
	return errors.Join(problems...)
}

// passToHeirs gives a column's rule to the tables that inherit the column, since their rows are the parent's too.
func (p *plan) passToHeirs() {
	for changed := true; changed; {
		changed = false
		for _, heir := range p.columns {
			if heir.table.Options.Inherits == "" || heir.rule != "" {
				continue
			}
			for _, c := range p.columns {
				if c.rule != "" && c.Name == heir.Name && p.lexicon.Mentions(heir.table.Options.Inherits, c.table.Name) {
					heir.rule = c.rule
					changed = true
				}
			}
		}
	}
}

func (p *plan) hint(glob string) string {
	var known []string
	for _, c := range p.columns {
		if matches(glob, c.Name) {
			return fmt.Sprintf("; did you mean %q?", "*."+glob)
		}
		known = append(known, c.String())
	}
	return names.Hint(glob, known)
}

// blank gives the rule null to a column, and to those that refer to it.
func (p *plan) blank(c *column, implied bool) {
	if c.group != nil {
		return
	}
	c.group = p.newGroup(Null, []*column{c}, implied)
	for _, child := range c.children {
		p.blank(child, implied)
	}
}

// linkedTo returns a column and all that foreign keys tie it to, those that refer to none first.
func linkedTo(start *column, seen map[*column]bool) []*column {
	seen[start] = true
	linked := []*column{start}
	for i := 0; i < len(linked); i++ {
		for _, next := range slices.Concat(linked[i].parents, linked[i].children) {
			if !seen[next] {
				seen[next] = true
				linked = append(linked, next)
			}
		}
	}
	slices.SortStableFunc(linked, func(a, b *column) int { return min(len(a.parents), 1) - min(len(b.parents), 1) })
	return linked
}

// decide gives one rule to linked columns, but for those that are blank already.
func (p *plan) decide(linked []*column, allText bool) error {
	linked = slices.DeleteFunc(linked, func(c *column) bool { return c.group != nil })
	if len(linked) == 0 {
		return nil
	}
	var named *column
	for _, c := range linked {
		switch {
		case c.rule == "":
		case named == nil:
			named = c
		case named.rule != c.rule:
			return fmt.Errorf("foreign keys tie %s to %s, so they cannot have the rules %s and %s; mask one, and the other follows",
				named, c, named.rule, c.rule)
		}
	}
	var g *group
	switch {
	case named != nil:
		g = p.newGroup(named.rule, linked, false)
	case !allText || !mayHoldText(linked[0].Type) || slices.ContainsFunc(linked, func(c *column) bool { return c.kept }):
		return nil
	case p.isOpaque(linked[0].Type):
		for _, c := range linked {
			p.blank(c, true)
		}
		return nil
	default:
		g = p.newGroup(Hash, linked, true)
	}
	for _, c := range linked {
		c.group = g
	}
	return nil
}

// hasFewValues reports whether a type takes only some values of its kind, too few for a hash to hide anything.
func hasFewValues(t schema.Type) bool {
	name, _, _ := strings.Cut(t.Native, "(")
	return t.Kind == schema.Boolean || t.Kind == schema.Enum || name == "set" || name == "year" || name == "bit"
}

func mayHoldText(t schema.Type) bool {
	if hasFewValues(t) {
		return false
	}
	return t.Kind.IsText() || t.Kind.IsBytes() || t.Kind == schema.JSON || t.Kind == schema.JSONB || t.Kind == schema.Other
}

// isLoose reports whether a type takes values of any kind.
func (p *plan) isLoose(t schema.Type) bool {
	return p.own.Engine == schema.SQLite && (t.Kind == schema.Other || t.Kind == schema.Blob)
}

// isOpaque reports whether only the engine knows what the values of a type look like.
func (p *plan) isOpaque(t schema.Type) bool { return t.Kind == schema.Other && !p.isLoose(t) }

// followGenerated masks each column that is computed from masked ones. The target computes
// it anew, so that mask serves only where the target stores it as a plain column.
func (p *plan) followGenerated() error {
	for changed := true; changed; {
		changed = false
		for _, c := range p.columns {
			if c.group == nil && c.Generated != "" && p.maskedIn(c.table, c.Generated) != nil {
				c.group = p.newGroup(Hash, []*column{c}, true)
				changed = true
			}
		}
	}
	var problems []error
	for _, c := range p.columns {
		switch {
		case c.Generated == "":
		case c.rule != "" && c.group == nil:
			problems = append(problems, fmt.Errorf("%s is computed as %s, so the target would compute it again; "+
				"mask the columns that it is made of, and it follows", c, c.Generated))
		case c.group != nil && len(c.parents)+len(c.children) > 0:
			c.group.fault = fmt.Errorf("%s is computed from a masked column and is in a foreign key, which would break; "+
				"leave that key out with --exclude, or do not mask what it is made of", c)
		}
	}
	return errors.Join(problems...)
}

// maskedIn returns a masked column that some SQL of a table mentions, or nil.
func (p *plan) maskedIn(table *schema.Table, sql string) *column {
	for _, c := range p.byTable[table] {
		if c.group != nil && p.lexicon.Mentions(sql, c.Name) {
			return c
		}
	}
	return nil
}
