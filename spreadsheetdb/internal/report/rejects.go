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
	sheets []*dialect.Sheet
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
	at := slices.IndexFunc(r.sheets, func(s *dialect.Sheet) bool { return s.Table == table })
	if at < 0 {
		if at = len(r.sheets); at > 0 && r.out.HoldsOneTable() {
			return fmt.Errorf("%s holds one table, and both %s and %s have rejected rows; name an .xlsx file or a folder",
				r.out.Path, r.sheets[0].Table, table)
		}
		columns = slices.Concat(columns, []string{reserved.Reason, reserved.Source})
		r.sheets = append(r.sheets, &dialect.Sheet{Table: table, Columns: columns})
	}
	reasons := make([]string, len(problems))
	for i, problem := range problems {
		reasons[i] = strings.TrimPrefix(problem.Column+": "+problem.Message, ": ")
	}
	cells := slices.Concat(values, []row.Value{row.NewText(strings.Join(reasons, "; ")), row.NewText(place.String())})
	for i, v := range cells {
		if v.Kind() == row.Invalid {
			cells[i] = row.NewText(v.String())
		} else {
			cells[i], _ = row.Converter(row.Unchanged).Convert(v) // without any mark that it was stored
		}
	}
	r.sheets[at].Rows = append(r.sheets[at].Rows, cells)
	return nil
}

// Len is the number of rows.
func (r *Rejects) Len() (rows int) {
	for _, s := range r.sheets {
		rows += len(s.Rows)
	}
	return rows
}

// Save writes the workbook or, if there are no rows, removes an earlier one. The
// schema, which may be nil, gives the columns their formats.
func (r *Rejects) Save(ctx context.Context, declared *schema.Schema) error {
	if r.sheets == nil {
		return r.removeOld(ctx)
	}
	source := dialect.Static{Schema: &schema.Schema{Unstated: schema.Tables | schema.Objects}}
	for _, s := range r.sheets {
		source.Sheets = append(source.Sheets, *s)
		source.Schema.Tables = append(source.Schema.Tables, unstatedTable(s, declared))
	}
	return export.Static(ctx, source, r.out)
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

func unstatedTable(s *dialect.Sheet, declared *schema.Schema) schema.Table {
	const (
		ofColumn = schema.DataType | schema.Nullability | schema.DefaultValue | schema.AutoIncrement | schema.Generation |
			schema.Collation | schema.Comment | schema.EngineOptions | schema.Spelling
		ofTable = schema.Comment | schema.EngineOptions | schema.Spelling | schema.Columns | schema.PrimaryKey |
			schema.Indexes | schema.ForeignKeys | schema.Checks
	)
	table := schema.Table{Namespace: s.Table.Namespace, Name: s.Table.Name, Unstated: ofTable}
	known := new(schema.Table)
	if declared != nil && declared.Table(s.Table) != nil {
		known = declared.Table(s.Table)
	}
	for _, name := range slices.DeleteFunc(slices.Clone(s.Columns), reserved.Is) {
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
func (r *Rejects) Close() error {
	r.out.Discard()
	return nil
}
