package book

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/parallel"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// Locate binds the tables of want to their sheets, and names what is left over.
func (b *Book) Locate(ctx context.Context, want *schema.Schema) (_ map[schema.Name][]*Binding, skipped []string, _ error) {
	c, err := b.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	// What a partial schema leaves out has to be known, to tell a column that is not wanted from a slip.
	if c.declared != nil && c.declared.IsPartial() && len(want.Tables) > 0 {
		if _, err := b.Inspect(ctx); err != nil {
			return nil, nil, err
		}
	}
	b.mutex.Lock()
	m := matcher{contents: c, inferred: b.inferred != nil, skipped: slices.Clone(c.Skipped)}
	b.mutex.Unlock()
	if c.declared != nil {
		m.own = c.declared.Schema.TablesByName()
	}
	wanted := indexOfTables(want.Tables)
	located := make(map[schema.Name][]*Binding)
	used := make(map[*Sheet]bool)
	var problems row.Problems
	for i, found := range m.matchAll(ctx, want.Tables, wanted) {
		if err := grid.Collect(&problems, found.err); err != nil {
			return nil, nil, err
		}
		m.skipped = append(m.skipped, found.skipped...)
		for _, binding := range found.bindings {
			located[want.Tables[i].ID()] = found.bindings
			used[binding.Sheet] = true
		}
	}
	if err := problems.Err(); err != nil {
		return nil, nil, err
	}
	for _, s := range c.data {
		if !used[s] && !reserved.Is(s.Name) {
			m.skip(s, "")
		}
	}
	return located, m.skipped, nil
}

func (c *contents) layout(table schema.Name) schemasheet.Layout {
	if c.declared == nil {
		return schemasheet.Layout{}
	}
	return c.declared.Layouts[table]
}

// sheetsOf returns the sheets that hold a table's rows, in order.
func (c *contents) sheetsOf(table schema.Name, wanted *nameIndex) ([]*Sheet, error) {
	var sheets []*Sheet
	var missing []string
	add := func(name string, found []int) error {
		switch len(found) {
		case 0:
			missing = append(missing, name)
		case 1:
			sheets = append(sheets, c.data[found[0]])
		default:
			return c.data[found[1]].twin(c.data[found[0]])
		}
		return nil
	}
	for _, name := range c.layout(table).Sheets {
		if err := add(name, c.index.claim(name, c.index)); err != nil {
			return nil, err
		}
	}
	if sheets == nil {
		// A sheet that __schema gives to another table is not this one's.
		isAssigned := func(i int) bool { return c.assigned[c.data[i].table.String()] }
		err := add(table.String(), slices.DeleteFunc(slices.Clone(c.index.claim(table.String(), wanted)), isAssigned))
		return sheets, err
	}
	if missing != nil {
		return nil, sheets[0].Problem(0, -1, "table %s continues on sheet %q, which is missing", table, missing[0])
	}
	return sheets, nil
}

type matcher struct {
	*contents
	// own and inferred say which headers the workbook's own schema knows.
	own      map[schema.Name]*schema.Table
	inferred bool
	skipped  []string
}

func (m *matcher) skip(s *Sheet, what string) { m.skipped = append(m.skipped, s.Title+what) }

// A match is the outcome for one table.
type match struct {
	bindings []*Binding
	skipped  []string
	err      error
}

// matchAll looks at several sheets at once, since there may be thousands.
func (m *matcher) matchAll(ctx context.Context, tables []schema.Table, wanted *nameIndex) []match {
	matches := make([]match, len(tables))
	_ = parallel.Each(len(tables), func(_, i int) error { // each match has its own error
		one := matcher{contents: m.contents, own: m.own, inferred: m.inferred}
		bindings, err := one.bindAll(ctx, &tables[i], wanted)
		matches[i] = match{bindings, one.skipped, err}
		return grid.Collect(new(row.Problems), err)
	})
	return matches
}

func (m *matcher) bindAll(ctx context.Context, table *schema.Table, wanted *nameIndex) ([]*Binding, error) {
	sheets, err := m.sheetsOf(table.ID(), wanted)
	if err != nil {
		return nil, err
	}
	layout := m.layout(table.ID())
	h := hints{columns: table.ColumnNames(), declared: m.own[table.ID()] != nil && m.book.options.Describer == nil, escapes: layout.Escapes}
	var bindings []*Binding
	for _, s := range sheets {
		v, err := s.view(ctx, h.withAliases(s, layout))
		if err != nil {
			return nil, err
		}
		// A program that has no rows may print nothing, but an empty file is what a failed export leaves.
		if v.Empty && s.Shape == grid.Fields && !s.Source.IsStream() && !v.Settings.NoHeader {
			return nil, s.Problem(0, -1, "the file is empty; if the table has no rows, give the file just its header")
		}
		b, err := m.bind(table, &Binding{Sheet: s, view: v, own: m.own[table.ID()]})
		if err != nil {
			return nil, err
		}
		if bindings != nil && !v.Empty && !slices.Equal(b.Columns, bindings[0].Columns) {
			return nil, s.Problem(v.Header.Last, -1, "the sheet continues %s, but has other columns", bindings[0].Sheet.Name)
		}
		if bindings == nil || !v.Empty {
			bindings = append(bindings, b)
		}
	}
	return bindings, nil
}

func (m *matcher) bind(table *schema.Table, b *Binding) (*Binding, error) {
	s := b.Sheet
	v := b.view
	headers := newHeaderIndex(v, table)
	matched := make([]bool, len(v.Names))
	var absent []string
	for i := range table.Columns {
		column := &table.Columns[i]
		found := headers.find(column.Name, m.layout(table.ID()).Columns[column.Name].Aliases)
		for _, at := range found {
			matched[at] = true
		}
		switch {
		case column.Generated != "":
			if len(found) > 0 && !v.Escapes { // an export shows them for reference
				m.skip(s, "."+column.Name+" (generated)")
			}
		case v.Empty: // no row lacks the column
			b.add(column.Name, len(b.Cells)+1)
		case len(found) > 1:
			return nil, b.repeatedHeader(found[0], found[1])
		case len(found) == 1:
			b.add(column.Name, found[0]+1)
		case !reserved.Is(column.Name):
			absent = append(absent, column.Name)
		}
	}
	if b.Columns == nil && !slices.Contains(matched, true) && !v.Empty {
		return nil, s.Problem(v.Header.Last, -1,
			"no header names a column of %s (%s); check the names, --header-row and --delimiter, or use "+
				"--no-header", table.ID(), abridge(absent))
	}
	return b, m.leaveOut(table, b, matched, absent)
}

func (b *Binding) repeatedHeader(first, second int) error {
	line := b.view.Header.Last
	headers := b.view.Written
	where := b.Sheet.Place(line, first).Cell
	if where != "" {
		where = " in " + where
	}
	return b.Sheet.Problem(line, second, "the header %q names the same column as %q%s; rename one of them",
		headers[second], headers[first], where)
}

// leaveOut names what the sheet has besides the table, and refuses the headers that are probably slips.
func (m *matcher) leaveOut(table *schema.Table, b *Binding, matched []bool, absent []string) error {
	s := b.Sheet
	v := b.view
	for _, what := range v.LeftOut {
		m.skip(s, " "+what)
	}
	var problems row.Problems
	for at, name := range v.Names {
		spare := absent == nil || m.inferred || b.own != nil && names.FindColumn(b.own, name) != nil
		var err error
		switch {
		case name == "" || matched[at] || reserved.Is(name):
		case spare && v.Written[at] == "":
			m.skip(s, " column "+row.ColumnLetters(at+1)+" (no header)")
		case spare:
			m.skip(s, "."+strings.TrimSpace(name))
		case v.Written[at] == "":
			err = s.Problem(v.Header.Last, at, "column %s has values but no header, and the sheet has no header for %s; name it, or "+
				"leave it out with --range", row.ColumnLetters(at+1), abridge(absent))
		default:
			advice := cmp.Or(names.Hint(name, absent), "; rename it, list it among the column's aliases in __schema, "+
				"or add the missing header to have this one skipped")
			err = s.Problem(v.Header.Last, at, "%s has no column %q, and the sheet has no header for %s%s",
				table.ID(), name, abridge(absent), advice)
		}
		_ = grid.Collect(&problems, err)
	}
	return problems.Err()
}

func abridge(list []string) string {
	const most = 6
	if len(list) > most {
		list = append(list[:most:most], "...")
	}
	return strings.Join(list, ", ")
}
