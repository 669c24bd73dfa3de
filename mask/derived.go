package mask

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// groupsOf returns the group of each column of a table's rows, or nil for one that is not masked.
// What the plan does not know is refused, since it may be a masked column under another name.
func (p *plan) groupsOf(name schema.Name, rows *dialect.Rows) ([]*group, error) {
	table := p.table(name)
	originals := p.maskedOriginals(name, rows)
	explicit := slices.IndexFunc(originals, func(c *column) bool { return !c.group.implied })
	groups := make([]*group, len(rows.Columns))
	var problems []error
	var undecided []string
	for i, columnName := range rows.Columns {
		c := p.columnOf(table, columnName)
		if c == nil {
			return nil, fmt.Errorf("%s.%s is not in the source's own schema, so it is not known whether to mask it; "+
				"give the schema that it is in with --schema", name, columnName)
		}
		groups[i] = c.group
		namesake := slices.IndexFunc(originals, func(original *column) bool { return strings.EqualFold(original.Name, c.Name) })
		switch {
		case c.rule != "" || c.kept || slices.Contains(table.PrimaryKey, c.Name):
		case namesake >= 0:
			groups[i] = originals[namesake].group
		case explicit >= 0 && c.group == nil:
			undecided = append(undecided, c.String())
		}
		if groups[i] != nil && groups[i].fault != nil {
			problems = append(problems, groups[i].fault)
			groups[i] = nil
		}
	}
	if undecided != nil {
		problems = append(problems, fmt.Errorf("%s may hold copies of masked values, such as those of %s; "+
			"name each of these with --mask or --keep, or leave it all out with --exclude: %s",
			name, originals[explicit], strings.Join(undecided, ", ")))
	}
	for _, c := range p.byTable[table] {
		if c.Generated != "" && c.group != nil && len(c.parents)+len(c.children) > 0 {
			problems = append(problems, c.group.fault)
		}
	}
	return groups, errors.Join(problems...)
}

// maskedOriginals returns the masked columns of other tables that the rows may be made of.
func (p *plan) maskedOriginals(name schema.Name, rows *dialect.Rows) (found []*column) {
	// Nothing says where the text of a full-text table came from.
	isTextIndex := rows.Virtual != nil && slices.ContainsFunc(p.own.Objects, func(o schema.Object) bool {
		return o.ID().Name == name && strings.Contains(strings.ToLower(o.Definition), "fts")
	})
	if !isTextIndex && rows.ComputedFrom == nil {
		return nil
	}
	for _, c := range p.columns {
		if c.group != nil && c.table.ID() != name && (isTextIndex || slices.Contains(rows.ComputedFrom, c.table.ID())) {
			found = append(found, c)
		}
	}
	return found
}
