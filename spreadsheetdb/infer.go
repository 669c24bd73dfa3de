package spreadsheetdb

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// Infer returns the table that the rows of one table's sheet imply, whatever
// `__schema` declares, or nil if it has no sheet or an empty one.
func (w *Workbook) Infer(ctx context.Context, table schema.Name) (*schema.Table, error) {
	s, hints, escapes, err := w.firstSheet(ctx, table)
	if s == nil {
		return nil, err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	inferred, err := s.infer(ctx, hints, escapes, &w.store)
	if inferred != nil {
		inferred.Namespace, inferred.Name = table.Namespace, table.Name
	}
	return inferred, err
}

// Headers returns the column names in a table's sheet, or nil if it has no
// sheet. It reads only the first rows.
func (w *Workbook) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	s, hints, escapes, err := w.firstSheet(ctx, table)
	if s == nil {
		return nil, err
	}
	h, err := s.findHeader(ctx, hints, escapes)
	if err != nil {
		return nil, err
	}
	found := []string{}
	for _, name := range h.names {
		if name != "" && !isReserved(name) {
			found = append(found, tidy(name))
		}
	}
	return found, nil
}

// firstSheet returns a table's sheet, and what `__schema` says of its header.
func (w *Workbook) firstSheet(ctx context.Context, table schema.Name) (_ *sheet, hints []string, escapes bool, _ error) {
	book, err := w.load(ctx)
	if err != nil {
		return nil, nil, false, err
	}
	sheets, err := book.sheetsOf(table, indexOf(nil))
	if len(sheets) == 0 {
		return nil, nil, false, err
	}
	if book.declared != nil {
		if declared := book.declared.Schema.Table(table); declared != nil {
			hints = declared.ColumnNames()
		}
	}
	return sheets[0], hints, book.layout(table).Escapes, nil
}

func tidy(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

func (w *Workbook) inferSchema(ctx context.Context, book *loaded) (*schema.Schema, error) {
	result := &schema.Schema{Unstated: schema.Everything}
	var problems row.Problems
	for i, s := range book.data {
		if isReserved(s.Name) {
			continue
		}
		if first := book.index.find(s.table); len(first) > 0 && first[0] != i {
			_ = collect(&problems, s.twin(book.data[first[0]]))
			continue
		}
		table, err := s.infer(ctx, nil, false, &w.store)
		if err := collect(&problems, err); err != nil {
			return nil, err
		} else if table != nil {
			result.Tables = append(result.Tables, *table)
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	if len(result.Tables) == 0 {
		return nil, fmt.Errorf("%s: %w: it has no header row and no __schema", w.name, input.ErrEmpty)
	}
	return result, nil
}

func (s *sheet) twin(other *sheet) error {
	return s.problem(0, -1, "the sheet is for the same table as %s; rename one of them, or choose with --sheet", other.place(0, -1))
}

// infer returns the sheet's table, or nil if it has no columns.
func (s *sheet) infer(ctx context.Context, hints []string, escapes bool, store *grid.Store) (*schema.Table, error) {
	v, err := s.surveyToInfer(ctx, hints, escapes, store)
	if v == nil {
		return nil, err
	}
	table := &schema.Table{Name: tidy(s.table), Unstated: schema.Everything}
	for at, name := range v.header.names {
		if name == "" || isReserved(name) {
			continue
		}
		column := schema.Column{Name: tidy(name), Type: schema.Type{Kind: v.kind(at)}, Nullable: true, Unstated: schema.Everything}
		keyable := column.Type.Kind == schema.BigInt || column.Type.Kind == schema.Text || column.Type.Kind == schema.UUID
		if keys := v.columns[at].keys; keyable && keys != nil && v.rows > 0 && keys.count == v.rows && keys.distinct() {
			table.PrimaryKey, column.Nullable = []string{column.Name}, false
		}
		table.Columns = append(table.Columns, column)
	}
	if table.Columns == nil {
		return nil, nil
	}
	return table, nil
}

func (s *sheet) surveyToInfer(ctx context.Context, hints []string, escapes bool, store *grid.Store) (*survey, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.guessed != nil {
		return s.surveyed, nil
	}
	h, rows, err := s.readHeader(ctx, hints, escapes)
	if err != nil || h.empty {
		return nil, err
	}
	// Data frames are saved with no name over their row labels.
	if len(h.unnamed) > 0 && h.unnamed[0] == 0 && len(h.gaps) == 1 {
		h.names[0], h.unnamed, h.gaps = positionalName(0), h.unnamed[1:], nil
	}
	if err := s.checkGuess(h, rows); err != nil {
		return nil, err
	}
	v := newSurvey(s, h)
	index := indexOf(h.names)
	var problems row.Problems
	for at, name := range h.names {
		if same := index.find(name); len(same) > 1 && same[0] != at {
			_ = collect(&problems, s.repeatedHeader(h, same[0], at))
		} else if names.Fold(name) == "id" {
			v.columns[at].keys = &keySet{seed: maphash.MakeSeed()}
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	if s.Costly {
		v.stored = store.NewSheet()
	}
	if err := v.run(ctx, math.MaxInt64); err != nil {
		return nil, err
	}
	if v.totalsLine > 0 {
		return nil, s.problem(v.totalsLine, -1, "the row is a total of the rows above it; delete it or, if it is data, declare the table in __schema or with --schema")
	}
	s.guessed, s.surveyed = h, v
	return v, nil
}

func (s *sheet) repeatedHeader(h *header, first, second int) error {
	where := s.place(h.line, first).Cell
	if where != "" {
		where = " in " + where
	}
	return s.problem(h.line, second, "the header %q names the same column as %q%s; rename one of them", h.names[second], h.names[first], where)
}

// kind returns the narrowest kind that holds all of a column without loss.
func (v *survey) kind(column int) schema.Kind {
	c := &v.columns[column]
	has := func(t traits) bool { return c.traits&t != 0 }
	seen := c.traits & sorts
	only := func(t traits) bool { return seen != 0 && seen&^t == 0 }
	switch {
	case has(code | shortYear), has(spelled) && !v.sheet.hasGrid(), // JSON and YAML have numbers of their own
		c.proven&local.AnyMark == local.AnyMark, c.proven&local.AnyOrder == local.AnyOrder,
		has(eitherPoint|eitherComma) && v.mark(column) == 0, has(eitherOrder) && v.order(column) == 0,
		has(doubtful) && !has(decimals):
		return schema.Text
	case only(numeric):
		return v.numberKind(column)
	case only(day):
		return schema.Date
	case only(day | dayAndClock):
		return schema.DateTime
	case only(nested) && !v.sheet.hasGrid():
		return schema.JSON
	case only(truth):
		return schema.Boolean
	case only(clock):
		return schema.Time
	case only(instant):
		return schema.DateTimeTZ
	case only(identifier):
		return schema.UUID
	case only(binary):
		return schema.Blob
	default:
		return schema.Text
	}
}

func (v *survey) numberKind(column int) schema.Kind {
	t, mark := v.columns[column].traits, v.mark(column)
	// Data frames write whole numbers as 12.0. Of an id, no fraction is expected.
	if t&pointZero != 0 && v.columns[column].keys == nil {
		t |= fraction
	}
	switch {
	case t&fraction == 0 && (t&eitherPoint == 0 || mark != local.Point) && (t&eitherComma == 0 || mark != local.Comma):
		return schema.BigInt
	case t&beyondDouble != 0:
		return schema.Decimal
	default:
		return schema.Float
	}
}
