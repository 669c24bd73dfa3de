package spreadsheetdb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// A binding ties the columns of a table to those of one of its sheets.
type binding struct {
	sheet  *sheet
	header *header
	// columns names the table's columns that the sheet fills, in the table's
	// order, and cells holds the sheet's column for each, from 1.
	columns []string
	cells   []int
	// untyped lists the columns, from 0, that were written with grid.MarkUntyped.
	untyped []int
}

func (b *binding) origin() *row.Origin {
	origin := &row.Origin{File: b.sheet.File, Sheet: b.sheet.Name}
	if b.sheet.hasGrid() {
		origin.Cells = b.cells
	}
	return origin
}

// Rows matches sheets to the tables of want, and headers to their columns,
// whatever their case, surrounding spaces and Unicode form. Serial numbers and
// local ways to write numbers and dates are settled for the wanted types; other
// values come as they are stored, for [row.To] to convert.
func (w *Workbook) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	located, skipped, err := w.locate(ctx, want)
	if err != nil {
		return nil, err
	}
	book, err := w.load(ctx)
	if err != nil {
		return nil, err
	}
	contents := &dialect.Contents{Tables: make(map[schema.Name]*dialect.Rows, len(located)), Skipped: skipped}
	if book.declared != nil {
		contents.Sequences = maps.Clone(book.declared.Sequences)
	}
	for i := range want.Tables {
		table := &want.Tables[i]
		bindings := located[table.ID()]
		if bindings == nil {
			continue
		}
		rows := &dialect.Rows{Columns: bindings[0].columns, Counter: book.layout(table.ID()).Counter}
		kinds := make([]schema.Kind, 0, len(rows.Columns))
		for c := range table.Columns {
			if column := &table.Columns[c]; len(kinds) < len(rows.Columns) && column.Name == rows.Columns[len(kinds)] {
				kinds = append(kinds, column.Type.Kind)
			}
		}
		for _, b := range bindings {
			rows.Size += b.sheet.Size
			contents.Notes = append(contents.Notes, b.notes(table.ID(), kinds)...)
		}
		rows.Open = func(ctx context.Context) (row.Reader, error) { return newRowReader(ctx, bindings, kinds), nil }
		contents.Tables[table.ID()] = rows
	}
	return contents, nil
}

// locate binds the tables of want to their sheets, and names what is left over.
func (w *Workbook) locate(ctx context.Context, want *schema.Schema) (map[schema.Name][]*binding, []string, error) {
	book, err := w.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	w.mutex.Lock()
	m := matcher{inferred: w.inferred != nil, skipped: slices.Clone(book.Skipped)}
	w.mutex.Unlock()
	if book.declared != nil {
		m.declared = book.declared.Schema.TablesByName()
	}
	wanted := indexOfTables(want.Tables)
	located, used := make(map[schema.Name][]*binding), make(map[*sheet]bool)
	for i := range want.Tables {
		table := &want.Tables[i]
		sheets, err := book.sheetsOf(table.ID(), wanted)
		var bindings []*binding
		if err == nil {
			bindings, err = m.bindAll(ctx, table, sheets, book.layout(table.ID()).Escapes)
		}
		if err := collect(&m.problems, err); err != nil {
			return nil, nil, err
		}
		for _, b := range bindings {
			located[table.ID()], used[b.sheet] = bindings, true
		}
	}
	if err := m.problems.Err(); err != nil {
		return nil, nil, err
	}
	for _, s := range book.data {
		if !used[s] && !isReserved(s.Name) {
			m.skipped = append(m.skipped, s.Name)
		}
	}
	return located, m.skipped, nil
}

func (b *loaded) layout(table schema.Name) schemasheet.Layout {
	if b.declared == nil {
		return schemasheet.Layout{}
	}
	return b.declared.Layouts[table]
}

// sheetsOf returns the sheets that hold a table's rows, in order.
func (b *loaded) sheetsOf(table schema.Name, wanted *nameIndex) ([]*sheet, error) {
	var sheets []*sheet
	var missing []string
	add := func(name string, found []int) error {
		switch len(found) {
		case 0:
			missing = append(missing, name)
		case 1:
			sheets = append(sheets, b.data[found[0]])
		default:
			return b.data[found[1]].twin(b.data[found[0]])
		}
		return nil
	}
	for _, name := range b.layout(table).Sheets {
		if err := add(name, b.index.claim(name, b.index)); err != nil {
			return nil, err
		}
	}
	if sheets == nil {
		// A sheet that __schema gives to another table is not this one's.
		found := slices.DeleteFunc(slices.Clone(b.index.claim(table.String(), wanted)), func(i int) bool { return b.assigned[b.data[i].table] })
		err := add(table.String(), found)
		return sheets, err
	}
	if missing != nil {
		return nil, sheets[0].problem(0, -1, "table %s continues on sheet %q, which is missing", table, missing[0])
	}
	return sheets, nil
}

type matcher struct {
	// declared and inferred say which headers the workbook's own schema knows.
	declared map[schema.Name]*schema.Table
	inferred bool
	skipped  []string
	problems row.Problems
}

func (m *matcher) bindAll(ctx context.Context, table *schema.Table, sheets []*sheet, escapes bool) ([]*binding, error) {
	var bindings []*binding
	for _, s := range sheets {
		h, err := s.findHeader(ctx, table.ColumnNames(), escapes)
		if err != nil {
			return nil, err
		}
		// A program that has no rows may print nothing, but an empty file is what
		// a failed export leaves.
		if h.empty && s.Shape == grid.Fields && !s.streamed && !s.settings.NoHeader {
			return nil, s.problem(0, -1, "the file is empty; if the table has no rows, give the file just its header")
		}
		b, err := m.bind(table, s, h)
		if err != nil {
			return nil, err
		}
		if bindings != nil && !h.empty && !slices.Equal(b.columns, bindings[0].columns) {
			return nil, s.problem(h.line, -1, "the sheet continues %s, but has other columns", bindings[0].sheet.Name)
		}
		if bindings == nil || !h.empty {
			bindings = append(bindings, b)
		}
	}
	return bindings, nil
}

func (m *matcher) bind(table *schema.Table, s *sheet, h *header) (*binding, error) {
	b := &binding{sheet: s, header: h}
	headers := indexOf(h.names)
	wanted := indexOf(table.ColumnNames())
	matched := make([]bool, len(h.names))
	var absent []string
	for i := range table.Columns {
		column := &table.Columns[i]
		found := headers.claim(column.Name, wanted)
		for _, at := range found {
			matched[at] = true
		}
		switch {
		case column.Generated != "":
			if len(found) > 0 && !h.escapes { // an export shows them for reference
				m.skip(s, "."+column.Name+" (generated)")
			}
		case h.empty: // no row lacks the column
			b.columns, b.cells = append(b.columns, column.Name), append(b.cells, len(b.cells)+1)
		case len(found) > 1:
			return nil, s.repeatedHeader(h, found[0], found[1])
		case len(found) == 1:
			b.columns, b.cells = append(b.columns, column.Name), append(b.cells, found[0]+1)
			if own := m.declared[table.ID()]; h.escapes && s.hasGrid() && own != nil {
				if declared := own.Column(column.Name); declared != nil && declared.Type.Kind == schema.Other {
					b.untyped = append(b.untyped, found[0])
				}
			}
		case !isReserved(column.Name):
			absent = append(absent, column.Name)
		}
	}
	if b.columns == nil && !slices.Contains(matched, true) && !h.empty {
		return nil, s.problem(h.line, -1, "no header names a column of %s (%s); check the names, --header-row and --delimiter, or use --no-header",
			table.ID(), abridge(absent))
	}
	return b, m.leaveOut(table, b, matched, absent)
}

// leaveOut names the sheet's columns that the table lacks, or refuses those that
// are probably typos.
func (m *matcher) leaveOut(table *schema.Table, b *binding, matched []bool, absent []string) error {
	s, h := b.sheet, b.header
	if title := h.title(); title != "" {
		m.skip(s, " "+title)
	}
	var problems row.Problems
	for at, name := range h.names {
		switch {
		case name == "" || matched[at] || isReserved(name):
		case absent == nil || m.knows(table.ID(), name):
			m.skip(s, "."+strings.TrimSpace(name))
		default:
			advice := names.Hint(name, absent)
			if advice == "" {
				advice = "; rename it, or add the missing header to have this one skipped"
			}
			_ = collect(&problems, s.problem(h.line, at, "%s has no column %q, and the sheet has no header for %s%s", table.ID(), name, abridge(absent), advice))
		}
	}
	// Beyond the fields of a header, a value is the rest of a split field.
	h.tolerated = make(map[int]bool)
	for _, at := range h.unnamed {
		if !m.inferred && absent == nil && (s.Shape != grid.Fields || at < len(h.names)) {
			h.tolerated[at] = true
			m.skip(s, fmt.Sprintf(" column %s (no header)", row.ColumnLetters(at+1)))
		}
	}
	return problems.Err()
}

func (m *matcher) skip(s *sheet, what string) { m.skipped = append(m.skipped, s.Name+what) }

// knows reports whether the workbook's own schema has a column, which was then
// left out of the wanted one on purpose.
func (m *matcher) knows(table schema.Name, header string) bool {
	own := m.declared[table]
	return m.inferred || own != nil && slices.ContainsFunc(own.Columns, func(c schema.Column) bool { return names.Fold(c.Name) == names.Fold(header) })
}

func abridge(list []string) string {
	const most = 6
	if len(list) > most {
		list = append(list[:most:most], "...")
	}
	return strings.Join(list, ", ")
}
