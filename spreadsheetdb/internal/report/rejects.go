package report

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/export"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

// Rejects gathers the rows that a load leaves out, for a workbook in which they
// can be mended and loaded. That workbook states nothing about the schema, so it
// changes nothing in the target's.
type Rejects struct {
	out    *output.Output
	sheets []*rejected
	rows   int
}

// rejected holds the rows of one table: the last few in memory, and the others on disk.
type rejected struct {
	table   schema.Name
	columns []string
	spool   row.Spool
	last    row.Batch
}

func (s *rejected) flush() error {
	err := s.spool.Write(&s.last)
	s.last.Reset(s.last.Width, s.last.Origin)
	return err
}

// NewRejects stages the workbook. It replaces only earlier rejects.
func NewRejects(ctx context.Context, path string) (*Rejects, error) {
	err := book.CheckReplaceable(ctx, path, "a file of rejected rows", func(s *grid.Sheet) bool { return hasReasons(ctx, s) })
	if err != nil {
		return nil, err
	}
	out, err := output.Create(path, "", true)
	if err != nil {
		return nil, err
	}
	return &Rejects{out: out}, nil
}

func hasReasons(ctx context.Context, s *grid.Sheet) bool {
	cursor, err := s.Open(ctx, grid.Pass{})
	if err != nil {
		return false
	}
	defer cursor.Close()
	_, header, _ := cursor.Next()
	return slices.Contains(s.Keys, reserved.Reason) || slices.Contains(header, row.NewText(reserved.Reason))
}

// Add takes a row, with its values as the source gave them.
func (r *Rejects) Add(table schema.Name, columns []string, values []row.Value, place row.Place, problems []row.Problem) error {
	at := slices.IndexFunc(r.sheets, func(s *rejected) bool { return s.table == table })
	if at < 0 {
		at = len(r.sheets)
		if at > 0 && r.out.HoldsOneTable() {
			return fmt.Errorf("%s holds one table, and both %s and %s have rejected rows; name an .xlsx file or a folder",
				r.out.Path, r.sheets[0].table, table)
		}
		sheet := &rejected{table: table, columns: slices.Concat(columns, []string{reserved.Reason, reserved.Source})}
		sheet.last.Reset(len(sheet.columns), &row.Origin{Sheet: table.String()})
		r.sheets = append(r.sheets, sheet)
	}
	sheet := r.sheets[at]
	reasons := make([]string, len(problems))
	for i, problem := range problems {
		reasons[i] = strings.TrimPrefix(problem.Column+": "+problem.Message, ": ")
	}
	r.rows++
	cells := sheet.last.Add(sheet.spool.Len() + int64(sheet.last.Len()) + 1)
	cells[len(cells)-2] = row.NewText(strings.Join(reasons, "; "))
	cells[len(cells)-1] = row.NewText(place.String())
	for i, v := range values {
		if v.Kind() == row.Invalid {
			cells[i] = row.NewText(v.String())
		} else {
			cells[i], _ = row.Converter(row.Unchanged).Convert(v) // without any mark that it was stored
		}
	}
	if sheet.last.Full() {
		return sheet.flush()
	}
	return nil
}

// Len is the number of rows.
func (r *Rejects) Len() int { return r.rows }

// Save writes the workbook or, if there are no rows, removes an earlier one. The
// schema, which may be nil, gives the columns their formats.
func (r *Rejects) Save(ctx context.Context, declared *schema.Schema) error {
	if r.sheets == nil {
		return r.removeOld(ctx)
	}
	tables := &schema.Schema{Unstated: schema.Tables | schema.Objects}
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}}
	for _, s := range r.sheets {
		if err := s.flush(); err != nil {
			return err
		}
		tables.Tables = append(tables.Tables, unstatedTable(s, declared))
		open := func(context.Context) (row.Reader, error) { return s.spool.Reader(), nil }
		contents.Tables[s.table] = &dialect.Rows{Columns: s.columns, Size: s.spool.Len(), Open: open}
	}
	return export.Contents(ctx, tables, contents, r.out)
}

func (r *Rejects) removeOld(ctx context.Context) (err error) {
	if _, missing := os.Stat(r.out.Path); missing != nil {
		return nil //nolint:nilerr // there is nothing to remove
	}
	if r.out.IsFolder() {
		return export.Commit(ctx, r.out)
	}
	for _, path := range []string{r.out.Path, files.Sidecar(r.out.Path, reserved.Schema)} {
		if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	return err
}

func unstatedTable(s *rejected, declared *schema.Schema) schema.Table {
	const (
		ofColumn = schema.DataType | schema.Nullability | schema.DefaultValue | schema.AutoIncrement | schema.Generation |
			schema.Collation | schema.Comment | schema.EngineOptions | schema.Spelling
		ofTable = schema.Comment | schema.EngineOptions | schema.Spelling | schema.Columns | schema.PrimaryKey |
			schema.Indexes | schema.ForeignKeys | schema.Checks
	)
	table := schema.Table{Namespace: s.table.Namespace, Name: s.table.Name, Unstated: ofTable}
	known := new(schema.Table)
	if declared != nil && declared.Table(s.table) != nil {
		known = declared.Table(s.table)
	}
	for _, name := range slices.DeleteFunc(slices.Clone(s.columns), reserved.Is) {
		column := schema.Column{Name: name, Type: schema.Type{Kind: schema.Text}, Nullable: true, Unstated: ofColumn}
		if original := known.Column(name); original != nil && original.Type.Kind != schema.Other {
			column.Type = original.Type
			column.Type.Native = ""
		}
		table.Columns = append(table.Columns, column)
	}
	return table
}

// Close discards whatever has not been saved.
func (r *Rejects) Close() (err error) {
	r.out.Discard()
	for _, s := range r.sheets {
		err = errors.Join(err, s.spool.Close())
	}
	return err
}
